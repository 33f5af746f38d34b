//! Text made safe to show, and cut where a line may end.

/// Cuts text where a line may end without breaking a number: in a list, in a range, and before an imaginary part.
pub fn pieces(text: &str) -> Vec<String> {
    let is_cut = |&index: &usize| {
        let (before, after) = text.split_at(index);
        let is_imaginary = after.starts_with(['+', '-']) && before.ends_with(|c: char| c.is_ascii_digit());
        is_imaginary || before.ends_with(", ") || before.ends_with("..")
    };
    let inner = text.char_indices().map(|(index, _)| index).filter(is_cut);
    let cuts: Vec<usize> = [0].into_iter().chain(inner).chain([text.len()]).collect();
    cuts.windows(2).map(|ends| text[ends[0]..ends[1]].into()).collect()
}

/// Cuts a command where a line may end: between words, but not between a flag and its value.
pub fn command_pieces(command: &str) -> Vec<String> {
    let mut pieces: Vec<String> = Vec::new();
    for word in command.split(' ') {
        match pieces.last_mut() {
            Some(flag) if flag.starts_with("--") && !flag.contains(' ') => *flag += &format!(" {word}"),
            _ => pieces.push(word.into()),
        }
    }
    pieces
}

/// Names in a sentence, as in `a, b and c`. Those after the first `most` are only counted.
pub fn listed(names: &[String], most: usize) -> String {
    match names {
        [] => String::new(),
        [only] => only.clone(),
        _ if names.len() > most => format!("{} and {} more", names[..most].join(", "), names.len() - most),
        [others @ .., last] => format!("{} and {last}", others.join(", ")),
    }
}

/// Text from a user's file with its control characters spelt out, so that it cannot steer a terminal, end a row or spoil XML.
pub fn printable(text: &str) -> String {
    text.chars()
        .map(|c| {
            if c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}') {
                c.escape_default().to_string()
            } else {
                c.into()
            }
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_end_between_numbers() {
        assert_eq!(pieces("-1e-5+2e-7i, ≤ -3..4"), ["-1e-5", "+2e-7i, ", "≤ -3..", "4"]);
    }

    #[test]
    fn a_flag_keeps_its_value() {
        assert_eq!(command_pieces("ulplab a --dtype f32 --got -1"), ["ulplab", "a", "--dtype f32", "--got -1"]);
    }
}
