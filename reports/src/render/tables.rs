//! Rows of cells, for a terminal and as Markdown.

/// A longer entry pushes the rest of its own row aside, and not of every row.
const MAX_WIDTH: usize = 200;

/// Lays out rows of cells, with each column padded to its widest entry.
pub fn table(rows: &[Vec<String>]) -> String {
    let width = |column: usize| rows.iter().filter_map(|row| row.get(column)).map(|text| text.chars().count()).max();
    let widths: Vec<usize> = (0..).map_while(width).map(|width| width.min(MAX_WIDTH)).collect();
    let line = |row: &Vec<String>| {
        let pad = |(text, width): (&String, &usize)| {
            text.clone() + &" ".repeat(width.saturating_sub(text.chars().count()) + 2)
        };
        let padded: String = row.iter().zip(&widths).map(pad).collect();
        format!("{}\n", padded.trim_end())
    };
    rows.iter().map(line).collect()
}

pub fn strings<const N: usize>(texts: [&str; N]) -> Vec<String> {
    texts.map(String::from).into()
}

pub fn markdown_row(cells: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    format!("| {} |\n", cells.into_iter().map(|cell| escape_markdown(cell.as_ref())).collect::<Vec<_>>().join(" | "))
}

pub fn escape_markdown(text: &str) -> String {
    let is_word = |c: Option<char>| c.is_some_and(char::is_alphanumeric);
    let escaped = |(index, c): (usize, char)| match c {
        // Within a word it has no meaning, and ops are full of them.
        '_' if is_word(text[..index].chars().next_back()) && is_word(text[index + 1..].chars().next()) => c.into(),
        '<' => "&lt;".into(),
        '\\' | '`' | '*' | '_' | '[' | ']' | '>' | '|' | '#' | '&' | '~' | '$' | '!' | '@' | ':' => format!("\\{c}"),
        _ => c.to_string(),
    };
    text.char_indices().map(escaped).collect()
}
