//! What a caller knows of a file beforehand, and which of its tensors or columns that points to.

use crate::error::{Refusal, Remedy};
use crate::number::{DType, Overflow};

const NAMES_SHOWN: usize = 12;
/// A name with one of these words is nobody's operand or result.
const OF_REFERENCES: [&str; 6] = ["ref", "reference", "expected", "exact", "want", "golden"];

/// Where numbers in text come from, which decides whether they need all their digits.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Origin {
    /// The text is the value.
    #[default]
    Typed,
    /// An operand of a result that was computed elsewhere. It may have been typed or printed.
    Operand,
    /// Printed from such a result.
    Result,
}

/// What a caller knows of a file beforehand.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Hints<'a> {
    /// The dtype of text, of raw bytes, and of elements that were saved as integers of the same width, 16 bits at most.
    /// Other files keep their own.
    pub dtype: Option<DType>,
    /// What a number in text becomes if it overflows `f8e4m3fn`.
    pub overflow: Overflow,
    /// Of several tensors or columns, the one that has one of these names, in any case, need not be picked.
    pub names: &'a [&'a str],
    /// Whether even a file's only tensor or column needs one of those names, if it has a name at all.
    pub needs_name: bool,
    /// For a result, the names that its operands may have.
    pub operands: &'a [&'a str],
    /// If one file was given for all operands, the place of this one and their number. They pick it from a tuple.
    pub place: Option<(usize, usize)>,
    /// Where its numbers come from.
    pub origin: Origin,
}

fn is_among(name: &str, names: &[&str]) -> bool {
    names.iter().any(|known| known.eq_ignore_ascii_case(name))
}

impl<'a> Hints<'a> {
    /// The first three fields, in order.
    pub fn new(dtype: Option<DType>, overflow: Overflow, names: &'a [&'a str]) -> Self {
        Self { dtype, overflow, names, ..Self::default() }
    }

    pub(super) fn needed_dtype(&self) -> Result<DType, Refusal> {
        self.dtype
            .ok_or_else(|| Refusal::with_remedy("it does not say what its dtype is", Remedy::NameDType("f32".into())))
    }

    /// Whether `other` could be meant as well as `usual`, as `out_triton` beside `out`.
    fn is_rival(&self, other: &str, usual: &str) -> bool {
        let words: Vec<&str> = other.split(|c: char| !c.is_alphabetic()).collect();
        match self.origin {
            _ if other == usual || is_among(other, self.operands) => false,
            // `y` is as often the expected value, or an operand.
            Origin::Result if usual.len() == 1 => true,
            _ if words.iter().any(|word| is_among(word, &OF_REFERENCES)) => false,
            Origin::Result => words.iter().any(|word| is_among(word, self.names)),
            _ => is_among(words[0], &[usual]),
        }
    }

    /// The place among `names` of the one that was picked, or else of the only one that fits.
    pub(super) fn choose(&self, names: &[&str], picked: Option<&str>, noun: &str) -> Result<usize, Refusal> {
        let only = |fits: &dyn Fn(&str) -> bool| {
            let mut places = (0..names.len()).filter(|&index| fits(names[index]));
            places.next().filter(|_| places.next().is_none())
        };
        let named = |wanted: &str| {
            only(&|name| name == wanted).or_else(|| only(&|name| name.to_lowercase() == wanted.to_lowercase()))
        };
        let has_no_rival = |&index: &usize| !names.iter().any(|other| self.is_rival(other, names[index]));
        let more = if names.len() > NAMES_SHOWN { " and more" } else { "" };
        let choice = format!("pick one as FILE:NAME from {:?}{more}", &names[..names.len().min(NAMES_SHOWN)]);
        let role = if self.origin == Origin::Result { "the result" } else { "the operand" };
        Ok(match picked {
            _ if names.is_empty() => return Err(format!("it holds no {noun}").into()),
            Some(picked) => named(picked).ok_or_else(|| format!("it has no single {noun} {picked:?}; {choice}"))?,
            None => only(&|name| !self.needs_name && (names.len() > 1 || !is_among(name, self.operands)))
                .or_else(|| only(&|name| is_among(name, self.names)).filter(has_no_rival))
                .ok_or_else(|| match names.len() {
                    1 => format!("its only {noun} is {:?}, which cannot be both the input and the result", names[0]),
                    count => format!("it holds {count} {noun}s, and which is {role} is ambiguous; {choice}"),
                })?,
        })
    }
}
