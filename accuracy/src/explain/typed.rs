//! Numbers and nested lists of them, as people type them.

use std::fmt;

use serde::Serialize;

use crate::array::{Array, MAX_RANK};
use crate::error::{Error, Result};
use crate::number::{DType, Format, Number};

/// An operand, after rounding to its dtype.
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub enum Typed {
    /// One number.
    Number(Number),
    /// A tensor, along its first axis.
    List(Vec<Typed>),
}

impl Typed {
    /// Reads `[[1, 2], [3, 4]]` as Python does, with `number` for each element.
    pub(super) fn read(text: &str, number: &mut impl FnMut(&str) -> Result<Number>) -> Result<Self> {
        let mut rest = text.trim();
        if !rest.starts_with('[') {
            return number(rest).map(Self::Number);
        }
        let refuse = |reason: &str| Error::text(text, "a list of numbers", reason);
        let mut open: Vec<Vec<Self>> = Vec::new();
        loop {
            while let Some(inside) = rest.strip_prefix('[') {
                open.push(Vec::new());
                rest = inside.trim_start();
                if open.len() > MAX_RANK {
                    return Err(refuse(&format!("it is nested past the limit of {MAX_RANK}")));
                }
            }
            let (element, after) = rest.split_at(rest.find([',', ']']).ok_or_else(|| refuse("a ] is missing"))?);
            if element.trim().is_empty() {
                return Err(refuse("an element is missing"));
            }
            let mut item = Self::Number(number(element)?);
            rest = after;
            loop {
                let Some(mut list) = open.pop() else {
                    return if rest.is_empty() { Ok(item) } else { Err(refuse("something follows its last ]")) };
                };
                if list.first().is_some_and(|first| first.shape() != item.shape()) {
                    return Err(refuse("its rows differ in shape"));
                }
                list.push(item);
                let after_comma = rest.strip_prefix(',').map(str::trim_start);
                match (after_comma.unwrap_or(rest).strip_prefix(']'), after_comma) {
                    (Some(after), _) => (item, rest) = (Self::List(list), after.trim_start()),
                    (None, Some(next)) => {
                        open.push(list);
                        rest = next;
                        break;
                    }
                    (None, None) => return Err(refuse("a comma or a ] is missing")),
                }
            }
        }
    }

    fn shape(&self) -> Vec<usize> {
        match self {
            Self::Number(_) => Vec::new(),
            Self::List(items) => [vec![items.len()], items[0].shape()].concat(),
        }
    }

    /// In row-major order.
    pub(super) fn numbers(&self) -> Vec<&Number> {
        match self {
            Self::Number(number) => vec![number],
            Self::List(items) => items.iter().flat_map(Self::numbers).collect(),
        }
    }

    pub(super) fn to_array(&self, dtype: DType) -> Result<Array<'static>> {
        let parts = self.numbers().into_iter().flat_map(|number| &number.parts);
        Array::from_bits(parts.copied(), dtype).reshaped(&self.shape())
    }

    /// As an operand of a result in this format.
    pub(super) fn beside(self, result: Format) -> Self {
        match self {
            Self::Number(number) => Self::Number(number.beside(result)),
            Self::List(items) => Self::List(items.into_iter().map(|item| item.beside(result)).collect()),
        }
    }
}

impl fmt::Display for Typed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::List(items) => write!(f, "[{}]", items.iter().map(Self::to_string).collect::<Vec<_>>().join(", ")),
        }
    }
}
