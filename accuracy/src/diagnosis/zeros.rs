//! Why results are zero where the exact value is not.

use std::ops::RangeInclusive;

use ulplab_reports::{Finding, results_that};

use super::clues::Clues;
use super::evidence::Evidence;
use crate::error::Result;
use crate::score::Oracle;

pub const CANCELLATION: &str = "cancellation";
/// A sum of terms near 1 that cancels loses everything below about 2^-53 at the least. Far below that, it is an underflow.
const LOWEST_CANCELLED: i32 = -64;
/// No cut-off for small values lies above this binade, unless the dtype's normal numbers begin near it.
const HIGHEST_CUT_OFF: i32 = -10;
/// It is a cancellation if so many results in these binades around the largest zero have few right digits.
const LEAST_COARSE: u64 = 4;
const BESIDE_ZEROS: RangeInclusive<i32> = -3..=5;

pub fn finding(clues: &Clues, oracle: &Oracle) -> Result<Option<Finding>> {
    let Some((&top, _)) = clues.vanished.last_key_value() else { return Ok(None) };
    // Results are right up to a cut-off, and lose their digits one by one on the way to a cancellation.
    let coarse: u64 =
        clues.coarse.range(top + BESIDE_ZEROS.start()..=top + BESIDE_ZEROS.end()).map(|(_, count)| count).sum();
    if top > LOWEST_CANCELLED && coarse >= LEAST_COARSE {
        let zeros = Evidence::sum(clues.vanished.values());
        let detail = results_that(
            zeros.count,
            "are zero where the exact value is not, and those a little larger have few right digits, as when nearly equal terms are subtracted, or a step underflows in a narrower dtype.",
        );
        return zeros.finding(CANCELLATION, detail, oracle);
    }
    let min_exponent = oracle.output.min_exponent;
    let zeros = Evidence::sum(clues.vanished.range(min_exponent..).map(|(_, zeros)| zeros));
    let (kind, cause) = match top <= HIGHEST_CUT_OFF.max(min_exponent + 2) {
        true => ("flush_to_zero", "small, as after a cut-off or a step that underflows"),
        false => {
            ("wrong_zero", "far from an underflow, as after a cut-off that comes too early or a case that is missed")
        }
    };
    let detail = results_that(
        zeros.count,
        &format!("are zero where the exact value is a normal number. The largest is {cause}."),
    );
    zeros.finding(kind, detail, oracle)
}
