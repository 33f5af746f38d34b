//! Splits a formula into numbers, names and symbols.

/// What is wrong with a formula, and where.
#[derive(Debug)]
pub struct Mistake {
    /// In characters, from 0.
    pub offset: usize,
    pub reason: String,
}

pub type Parsed<T> = Result<T, Mistake>;

pub fn mistake<T>(offset: usize, reason: impl Into<String>) -> Parsed<T> {
    Err(Mistake { offset, reason: reason.into() })
}

#[derive(Clone, Debug, PartialEq)]
pub enum Token {
    Number(String),
    Name(String),
    /// An operator, a bracket or one of Python's keywords.
    Symbol(&'static str),
    End,
}

impl Token {
    pub fn describe(&self) -> String {
        match self {
            Self::Number(text) | Self::Name(text) => format!("`{text}`"),
            Self::Symbol(symbol) => format!("`{symbol}`"),
            Self::End => "the end".into(),
        }
    }
}

/// The longer ones come first.
const SYMBOLS: &[&str] =
    &["**", "<=", ">=", "==", "!=", "+", "-", "*", "/", "@", "<", ">", "&", "|", "~", "(", ")", ",", "=", ";", "."];
const KEYWORDS: &[&str] = &["if", "else", "and", "or", "not"];
/// The largest power of ten that a number may be written with.
const MAX_EXPONENT: u32 = 9999;

/// Each token with its offset. A line ends a step as `;` does, unless a bracket is open.
pub fn tokenise(text: &str) -> Parsed<Vec<(usize, Token)>> {
    let characters: Vec<char> = text.chars().collect();
    let (mut tokens, mut offset, mut open_brackets) = (Vec::new(), 0, 0);
    while let Some(&first) = characters.get(offset) {
        let rest = &characters[offset..];
        let starts_number = first.is_ascii_digit() || first == '.' && rest.get(1).is_some_and(char::is_ascii_digit);
        let (length, token) = match first {
            '\n' if open_brackets == 0 => (1, Some(Token::Symbol(";"))),
            '#' => (run(rest, |character| character != '\n'), None),
            _ if first.is_whitespace() => (1, None),
            _ if starts_number => number(rest, offset)?,
            _ if first.is_alphabetic() || first == '_' => word(rest),
            _ => symbol(rest, offset)?,
        };
        open_brackets += i32::from(first == '(') - i32::from(first == ')');
        tokens.extend(token.map(|token| (offset, token)));
        offset += length;
    }
    tokens.push((offset, Token::End));
    Ok(tokens)
}

fn run(characters: &[char], belongs: impl Fn(char) -> bool) -> usize {
    characters.iter().take_while(|&&character| belongs(character)).count()
}

fn word(rest: &[char]) -> (usize, Option<Token>) {
    let length = run(rest, |character| character.is_alphanumeric() || character == '_');
    let name: String = rest[..length].iter().collect();
    let keyword = KEYWORDS.iter().find(|&&keyword| keyword == name);
    (length, Some(keyword.map_or(Token::Name(name), |keyword| Token::Symbol(keyword))))
}

fn number(rest: &[char], offset: usize) -> Parsed<(usize, Option<Token>)> {
    let digits_from =
        |start: usize| start + run(&rest[start..], |character| character.is_ascii_digit() || character == '_');
    let text_of = |characters: &[char]| characters.iter().filter(|&&character| character != '_').collect::<String>();
    let mut length = digits_from(0);
    if rest.get(length) == Some(&'.') {
        length = digits_from(length + 1);
    }
    if matches!(rest.get(length), Some('e' | 'E')) {
        let start = length + 1 + usize::from(matches!(rest.get(length + 1), Some('+' | '-')));
        length = digits_from(start);
        if !text_of(&rest[start..length]).parse().is_ok_and(|exponent: u32| exponent <= MAX_EXPONENT) {
            return mistake(offset + start, format!("expected an exponent of at most {MAX_EXPONENT}"));
        }
    }
    Ok((length, Some(Token::Number(text_of(&rest[..length])))))
}

fn symbol(rest: &[char], offset: usize) -> Parsed<(usize, Option<Token>)> {
    let matches = |symbol: &&&str| symbol.chars().eq(rest.iter().copied().take(symbol.len()));
    let hint = match (rest, SYMBOLS.iter().find(matches)) {
        (['/', '/', ..], _) => "; write floor(a / b)",
        (_, Some(symbol)) => return Ok((symbol.len(), Some(Token::Symbol(symbol)))),
        (['^', ..], _) => "; a power is written **",
        (['[', ..], _) => "; write slice(x, start, stop, axis=…) or gather(x, index, axis)",
        _ => "",
    };
    mistake(offset, format!("unexpected {:?}{hint}", rest[0]))
}
