//! One line of text: its fields, and whether it could be a row of data.

use crate::number;

/// The first that a line has is the file's. Without any, it is white space.
pub const SEPARATORS: [u8; 4] = [b';', b'\t', b'|', b','];

/// What programs write for a value that they lack.
const MISSING: [&str; 7] = ["#N/A", "NA", "N/A", "<NA>", "null", "None", "missing"];

/// A line that is not blank, and its number.
pub type Line<'a> = (usize, &'a str);

/// Cuts lines into fields, with CSV's quoting.
pub struct Splitter {
    reader: Option<csv_core::Reader>,
}

impl Splitter {
    pub fn new(separator: Option<u8>) -> Self {
        Self { reader: separator.map(|separator| csv_core::ReaderBuilder::new().delimiter(separator).build()) }
    }

    pub fn fields(&mut self, line: &str) -> Vec<String> {
        let tidy = |field: &str| field.trim().trim_matches('"').trim().to_owned();
        let Some(reader) = &mut self.reader else { return line.split_whitespace().map(tidy).collect() };
        let (line, mut text, mut ends) = (format!("{line}\n"), vec![0; line.len() + 1], vec![0; line.len() + 1]);
        reader.reset();
        let (.., count) = reader.read_record(line.as_bytes(), &mut text, &mut ends);
        let spans = [0].iter().chain(&ends).zip(&ends[..count]);
        spans.map(|(&start, &end)| tidy(&String::from_utf8_lossy(&text[start..end]))).collect()
    }
}

/// The number of fields without the empty ones at the end, which a separator after each value leaves.
pub fn width(fields: &[String]) -> usize {
    fields.iter().rposition(|field| !field.is_empty()).map_or(0, |last| last + 1)
}

/// Such as `#DIV/0!` and `#NAME?`, in any language.
fn is_spreadsheet_error(field: &str) -> bool {
    let name = field.strip_prefix('#').and_then(|rest| rest.strip_suffix(['!', '?']));
    field == "#N/A" || name.is_some_and(|name| !name.contains(|c: char| c.is_lowercase() || c.is_whitespace()))
}

/// A row may begin with `#` too: with a spreadsheet's error, or with an id such as `#1` before numbers.
pub fn is_comment(line: &str) -> bool {
    let line = line.trim();
    if !line.starts_with('#') {
        return false;
    }
    let mut fields = line.split(|c| u8::try_from(c).is_ok_and(|byte| SEPARATORS.contains(&byte)));
    let first = fields.next().unwrap_or_default();
    let is_row = !first.contains(' ') && fields.any(|field| number::is_number(field.trim()));
    !is_row && !first.split(' ').next().is_some_and(is_spreadsheet_error)
}

/// The separators that a line has. A tab at its end counts if it follows a single value.
pub fn separators_of(line: &str) -> impl Iterator<Item = u8> {
    let text = if line.trim().contains(char::is_whitespace) { line.trim() } else { line.trim_start() };
    let inner = SEPARATORS.into_iter().filter(|separator| line.trim().as_bytes().contains(separator));
    inner.chain(text.ends_with('\t').then_some(b'\t'))
}

/// Where something else separates values, a comma is a decimal comma.
pub fn with_point(field: &str, separator: Option<u8>) -> String {
    if matches!(separator, None | Some(b',')) { field.into() } else { field.replacen(',', ".", 1) }
}

/// Whether it may be a count in thousands as well as a decimal.
pub fn may_be_grouped(field: &str) -> bool {
    let parts = field.trim_start_matches(['-', '+']).split_once(',');
    parts.is_some_and(|(whole, rest)| {
        (1..=3).contains(&whole.len())
            && !whole.starts_with('0')
            && rest.len() == 3
            && rest.bytes().all(|byte| byte.is_ascii_digit())
    })
}

/// pandas' header for columns without names, after its index.
pub fn is_numbering(fields: &[String]) -> bool {
    matches!(fields, [index, rest @ ..] if index.is_empty() && !rest.is_empty() && rest.iter().zip(0..).all(|(name, place)| *name == place.to_string()))
}

/// Whether each field is a unit in brackets, as in `[m],(s)`.
pub fn is_units(fields: &[String]) -> bool {
    let inside = |field: &'_ String| Some(field.strip_prefix(['[', '('])?.strip_suffix([']', ')'])?.to_owned());
    fields.iter().all(|field| field.is_empty() || inside(field).is_some_and(|unit| !number::is_number(&unit)))
}

/// Whether it is how some other program prints a value: `-nan(ind)`, `NaN32`, `∞`, `tensor(1.5)`, or a simulator's `xxxx`.
fn is_foreign_value(field: &str) -> bool {
    let text = field.trim_start_matches(['-', '+']).to_lowercase();
    let is_special = |word: &&str| {
        text.strip_prefix(word).is_some_and(|rest| rest.starts_with(|c: char| c == '(' || c.is_ascii_digit()))
    };
    let argument = text.split_once('(').and_then(|(_, rest)| rest.split([')', ',']).next());
    ["nan", "inf"].iter().any(is_special)
        || text == "∞"
        || argument.is_some_and(|argument| argument.contains('.') && number::is_number(argument))
        || text.len() >= 4 && text.bytes().all(|byte| byte == b'x')
}

/// Whether these fields could be data, however damaged: one is a value or stands for one, or they have digits and no word.
pub fn could_be_data(fields: &[String], separator: Option<u8>) -> bool {
    let is_value = |field: &String| {
        number::is_number(&with_point(field, separator))
            || MISSING.iter().any(|word| word.eq_ignore_ascii_case(field))
            || is_spreadsheet_error(field)
            || is_foreign_value(field)
    };
    let is_word = |field: &String| field.chars().find(|c| c.is_alphanumeric()).is_some_and(char::is_alphabetic);
    let has_digit = |field: &String| field.contains(|c: char| c.is_ascii_digit());
    fields == [""] || fields.iter().any(is_value) || fields.iter().any(has_digit) && !fields.iter().any(is_word)
}
