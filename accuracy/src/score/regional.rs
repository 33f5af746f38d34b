//! A record's `regions`: the figures of each part of its inputs, as text and back.

use std::fmt;

use rug::Float;

use crate::number::three_digits_up;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Figures {
    /// No error is larger. Zero if every result without a fault is right.
    pub error: f64,
    pub faults: u64,
}

/// The regions that have a wrong result, each after its name.
#[derive(Debug, Default)]
pub struct Regional(pub Vec<(String, Figures)>);

impl Figures {
    pub fn new(error: f64, faults: u64) -> Self {
        Self { error: three_digits_up(Float::with_val(53, error)), faults }
    }
}

impl Regional {
    /// None if it is damaged.
    pub fn parse(text: &str) -> Option<Self> {
        let entry = |entry: &str| {
            let (name, figures) = entry.split_once('=')?;
            let (error, faults) = figures.split_once('+').unwrap_or((figures, "0"));
            let error = error.parse().ok().filter(|error: &f64| error.is_finite())?;
            Some((name.into(), Figures { error, faults: faults.parse().ok()? }))
        };
        text.split_whitespace().map(entry).collect::<Option<_>>().map(Self)
    }
}

impl fmt::Display for Regional {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let entry = |(name, Figures { error, faults }): &(String, Figures)| {
            let error = if *error < 1e4 { error.to_string() } else { format!("{error:e}") };
            if *faults > 0 { format!("{name}={error}+{faults}") } else { format!("{name}={error}") }
        };
        f.write_str(&self.0.iter().map(entry).collect::<Vec<_>>().join(" "))
    }
}
