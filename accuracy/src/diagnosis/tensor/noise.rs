//! Narrow steps that no replay has reproduced, since the kernel takes them in another order than the reference.
//!
//! Their errors still look like noise of a known size: they touch most results, lie on both sides, and are neither much
//! larger nor much smaller than such steps make them. A wrong formula's errors rarely do all of that.

use super::evidence::{Evidence, Excerpt, Ranked, expectations};
use super::narrow::{KIND, ids, precisions, sums};
use super::replay::Change;
use super::summation::Adder;
use crate::diagnosis::evidence::ENOUGH;
use crate::error::Result;
use crate::exact::{Precision, Step};
use crate::score::tensor::Options;

/// The least share of the wrong results on each side of the exact value, and on each side in magnitude.
const LEAST_ON_EACH_SIDE: f64 = 0.2;
/// The least share of all results that is wrong.
const LEAST_WRONG: f64 = 0.01;
/// Narrow steps give errors whose root mean square is at least this share of their allowance.
const LEAST_USE_OF_ALLOWANCE: f64 = 0.005;
/// An accumulator's errors are within this factor of those of one that adds in order, or smaller.
const ORDER_FACTOR: f64 = 2.0;
/// No error of noise is this many times the root mean square.
const LARGEST_OUTLIER: f64 = 12.0;

pub fn narrow_steps(evidence: &Evidence<'_>) -> Result<Option<Ranked>> {
    let excerpt = &evidence.excerpt;
    if !is_scattered(excerpt) {
        return Ok(None);
    }
    let mut precisions = precisions(evidence);
    precisions.sort_by_key(|precision| std::cmp::Reverse(precision.bits()));
    // The finest that would do, among those that the kernel is likeliest to have.
    let own = Precision::of(excerpt.dtype)?;
    precisions.retain(|precision| precision.bits() <= own.bits());
    for precision in precisions {
        let options = Options { steps: Some(precision), ..*evidence.contract.options };
        let (wide, gauge) = expectations(evidence.contract.formula, &excerpt.operands, excerpt.dtype, &options)?;
        let in_allowances = |error: &dyn Fn(usize) -> f64| -> Vec<f64> {
            excerpt.finite.iter().map(|&index| error(index).abs() / gauge.allowed(&wide[index])).collect()
        };
        let errors = in_allowances(&|index| excerpt.error(index));
        let (typical, largest) = (root_mean_square(&errors), errors.iter().copied().fold(0.0, f64::max));
        if typical < LEAST_USE_OF_ALLOWANCE || largest > LARGEST_OUTLIER * typical {
            continue;
        }
        let has_product = !ids(&excerpt.program, &|instruction| instruction.step == Step::Product).is_empty();
        let may_be_tf32 = has_product && precision.bits() == Precision::TF32.bits() && own == Precision::F32;
        let name = format!("{precision}{}", if may_be_tf32 { " or tf32" } else { "" });
        let serial = excerpt.replayed(&Change::Sums(sums(&excerpt.program), Adder::Blocks(1, precision)));
        let of_serial = root_mean_square(&in_allowances(&|index| excerpt.expected[index].error_of(serial[index])));
        let what = if largest <= 1.0 {
            format!("a step or an accumulator of {name}")
        } else if typical <= ORDER_FACTOR * of_serial {
            format!("a narrow accumulator, of {name}")
        } else {
            continue;
        };
        return Ok(Some(
            evidence
                .finding(KIND, format!("The errors are scattered like roundings, and as large as those of {what}.")),
        ));
    }
    Ok(None)
}

fn root_mean_square(values: &[f64]) -> f64 {
    (values.iter().map(|value| value * value).sum::<f64>() / values.len() as f64).sqrt()
}

fn is_scattered(excerpt: &Excerpt) -> bool {
    let wrong = &excerpt.wrong;
    let is_balanced = |side: &dyn Fn(usize) -> f64| {
        let share = wrong.iter().filter(|&&index| side(index) > 0.0).count() as f64 / wrong.len() as f64;
        share.min(1.0 - share) >= LEAST_ON_EACH_SIDE
    };
    wrong.len() >= ENOUGH / 2
        && wrong.len() as f64 >= LEAST_WRONG * excerpt.finite.len() as f64
        && is_balanced(&|index| excerpt.error(index))
        && is_balanced(&|index| excerpt.error(index) * excerpt.expected[index].value)
}
