//! Names the cause of a subject's errors, with an input that shows it.
//!
//! The [`Clues`] of every result tell of its [`direction`], of [`narrow`] intermediates and of [`zeros`], and the faults
//! tell the rest. What one call cannot show, the [`probes`] find by calling the subject again. Each finding counts the
//! results that it explains, and shows one of those.

mod clues;
mod direction;
mod evidence;
mod narrow;
pub mod probes;
pub mod quantized;
mod ranking;
pub mod tensor;
mod whole;
mod zeros;

pub use clues::{Clues, TELLING_OFFSET};
use evidence::finding;
pub use ranking::{Harm, mark_footnotes, rank};
use ulplab_reports::{Fault, FaultCount, Finding, results_that};
pub use whole::{add_cause, region};

use crate::error::Result;
use crate::score::Oracle;

pub fn findings(clues: &Clues, faults: &[FaultCount], oracle: &Oracle) -> Result<Vec<Finding>> {
    let zeros = zeros::finding(clues, oracle)?;
    let cancels = zeros.as_ref().is_some_and(|finding| finding.kind == zeros::CANCELLATION);
    let is_explained = |fault: &&FaultCount| {
        cancels
            && (fault.kind == Fault::FlushedResult
                || fault.kind == Fault::FlushedInput && clues.vanishes_beside_subnormals)
    };
    let detail = results_that(clues.wrong_sign.count, "have the wrong sign.");
    let wrong_sign = clues.wrong_sign.finding("wrong_sign", detail, oracle)?;
    let of_results = [wrong_sign, direction::finding(clues, oracle)?, narrow::finding(clues, oracle)?, zeros];
    Ok(joined(of_results.into_iter().flatten().chain(faults.iter().filter(|fault| !is_explained(fault)).map(of_fault))))
}

/// Whether a probe's finding adds to those of the results, which tell more exactly.
pub fn is_news(probed: &Finding, known: &[Finding]) -> bool {
    // Results stay put after a cancellation too.
    let tells_the_same = |kind: &str| kind == probed.kind || kind == zeros::CANCELLATION && probed.kind == narrow::KIND;
    !known.iter().any(|known| tells_the_same(&known.kind))
}

/// One finding of each kind, with the first one's example.
fn joined(findings: impl Iterator<Item = Finding>) -> Vec<Finding> {
    findings.fold(Vec::new(), |mut joined: Vec<Finding>, finding| {
        match joined.iter_mut().find(|known| known.kind == finding.kind) {
            Some(known) => known.detail += &format!(" {}", finding.detail),
            None => joined.push(finding),
        }
        joined
    })
}

fn of_fault(fault: &FaultCount) -> Finding {
    let (kind, what) = match fault.kind {
        Fault::EarlyOverflow => (
            "early_overflow",
            "overflow although the exact value is in range, as when an intermediate does or a limit is too low",
        ),
        Fault::FlushedResult => ("flush_to_zero", "are zero where the exact value is subnormal"),
        Fault::FlushedInput => ("flush_to_zero", "treat a subnormal operand as zero"),
        Fault::LateOverflow => ("wrong_special", "are finite although the exact value overflows"),
        Fault::WrongInfinity => ("wrong_special", "have a wrong infinity, or none in place of the right one"),
        Fault::WrongZeroSign => ("wrong_special", "are a zero of the wrong sign"),
        _ => ("wrong_special", "are NaN where no NaN belongs, or the reverse"),
    };
    finding(kind, results_that(fault.count, what) + ".", fault.example.clone())
}
