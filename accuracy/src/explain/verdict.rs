//! Puts an exact value and a result's error into words.

use super::explanation::{Neighbour, distance_text};
use crate::number::{Class, Enclosed, Format, Number, Target};
use crate::score::Score;

pub fn neighbours(exact: &Enclosed, target: &Target, format: Format, part: &str) -> Vec<Neighbour> {
    let neighbour = |side: &str, bits: u64| Neighbour {
        side: format!("{part}{side}"),
        value: Number::new(format, &[bits]),
        bits: format.hex(bits),
        error_ulp: format
            .value(bits)
            .is_finite()
            .then(|| if bits == target.rounded { target.offset.abs() } else { 1.0 - target.offset.abs() }),
    };
    match target.neighbours(format) {
        None => Vec::new(),
        Some(_) if exact.is_exact && target.offset == 0.0 => vec![neighbour("at", target.rounded)],
        Some([inner, outer]) if exact.value < 0 => vec![neighbour("below", outer), neighbour("above", inner)],
        Some([inner, outer]) => vec![neighbour("below", inner), neighbour("above", outer)],
    }
}

pub fn verdict(got: &Number, rounded: &Number, exact: &str, targets: &[Target], score: Score) -> String {
    let error = distance_text(score.error);
    let all = |classes: &[Class]| targets.iter().all(|target| classes.contains(&target.class));
    match score.fault {
        Some(fault) => {
            format!("{got} is wrong ({}): the exact value is {exact}, which gives {rounded}.", fault.describe())
        }
        None if score.error >= 1.0 => format!(
            "{got} is {error} ULP from {exact}, farther than any single rounding. The correctly rounded value is {rounded}."
        ),
        None if score.misrounded => format!(
            "{got} is next to {exact}, {error} ULP away, but on the wrong side: the correctly rounded value is {rounded}."
        ),
        None if targets[0].is_open => {
            format!("{got} will do: the dtype has nothing for {exact}, so any result may stand for it.")
        }
        None if all(&[Class::Tiny]) && targets[0].nearest == 1 && targets[0].offset == 0.0 => {
            format!("{got} is right: {exact} is below the dtype's smallest number, and it has no zero.")
        }
        None if all(&[Class::Overflow]) => format!("{got} is right: {exact} overflows the dtype."),
        None if all(&[Class::Nan, Class::Infinite, Class::Zero]) => format!("{got} is the right special value."),
        None => format!("{got} is the correctly rounded value of {exact}, {error} ULP away."),
    }
}
