//! The plans that a user can name for an elementwise function.

use std::fmt;
use std::str::FromStr;

use crate::error::{Error, Result};

/// A choice of inputs. It parses from and prints as `auto`, `all`, `edges`, `hard`, `spaced:N` or `random:N`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Plan {
    /// `All` up to 2^16 inputs, and otherwise the other four together.
    #[default]
    Auto,
    /// Every bit pattern.
    All,
    /// Special values, binade boundaries, and where results overflow, turn subnormal, vanish or change sign.
    Edges,
    /// Inputs whose results lie very near a tie.
    Hard,
    /// This many, spread evenly over the bit patterns.
    Spaced(u64),
    /// This many seeded random ones.
    Random(u64),
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Auto => f.write_str("auto"),
            Self::All => f.write_str("all"),
            Self::Edges => f.write_str("edges"),
            Self::Hard => f.write_str("hard"),
            Self::Spaced(count) => write!(f, "spaced:{count}"),
            Self::Random(count) => write!(f, "random:{count}"),
        }
    }
}

impl FromStr for Plan {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let refuse = |reason| Error::text(text, "an input plan", reason);
        let count =
            |text| ulplab_reports::parse_count(text).ok_or_else(|| refuse("N is a count such as 5000, 1e6 or 2^20"));
        let lower = text.trim().to_ascii_lowercase();
        match lower.split_once(':') {
            Some(("spaced", text)) => count(text).map(Self::Spaced),
            Some(("random", text)) => count(text).map(Self::Random),
            _ => [Self::Auto, Self::All, Self::Edges, Self::Hard]
                .into_iter()
                .find(|plan| plan.to_string() == lower)
                .ok_or_else(|| refuse("choose from auto, all, edges, hard, spaced:N, random:N")),
        }
    }
}
