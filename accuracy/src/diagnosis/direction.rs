//! Findings on which way results are rounded.

use ulplab_reports::{Finding, grouped};

use super::clues::Clues;
use super::evidence::{ENOUGH, Evidence, is_at_least};
use crate::error::Result;
use crate::score::Oracle;

/// A mean of so many ULP to one side of the correctly rounded value is a bias.
const LEAST_BIAS: f64 = 0.2;
/// The percentage of the errors that must lie on that side.
const ONE_SIDED: u64 = 80;
/// The percentage of its cases that a way of rounding must be seen in.
const NEARLY_ALL: u64 = 90;
/// So many ties that go away from zero are no chance. e2m1 has no more between its numbers.
const LEAST_TIES: u64 = 6;

fn is_rare(part: u64, whole: u64) -> bool {
    100 * part <= (100 - NEARLY_ALL) * whole
}

/// Ties that go away from zero, truncation, or else any other leaning to one side.
pub fn finding(clues: &Clues, oracle: &Oracle) -> Result<Option<Finding>> {
    match ties_away(clues, oracle)? {
        None if clues.variety() >= ENOUGH / 2 => {
            truncation(clues, oracle)?.map_or_else(|| bias(clues, oracle), |found| Ok(Some(found)))
        }
        found => Ok(found),
    }
}

fn ties_away(clues: &Clues, oracle: &Oracle) -> Result<Option<Finding>> {
    let (away, ties) = (clues.ties_away.count, clues.inward_ties);
    // A kernel that rounds everything outwards does so at ties too.
    let others_are_right = is_rare(clues.telling_wrong[1] - away, clues.telling[1] - ties);
    let is_no_chance = away >= LEAST_TIES || away == clues.misrounded;
    if !is_at_least(NEARLY_ALL, away, ties) || !others_are_right || !is_no_chance {
        return Ok(None);
    }
    let detail = format!(
        "Ties are rounded away from zero, not to even, in {} of the {} cases where that differs. That explains {}.",
        grouped(away),
        grouped(ties),
        clues.share(&clues.ties_away)
    );
    clues.ties_away.finding("ties_away", detail, oracle)
}

fn truncation(clues: &Clues, oracle: &Oracle) -> Result<Option<Finding>> {
    let [outward, inward] = clues.telling;
    if outward == 0 || !is_at_least(NEARLY_ALL, clues.telling_cut, outward) || !is_rare(clues.telling_wrong[1], inward)
    {
        return Ok(None);
    }
    let detail = format!(
        "Results are rounded towards zero, not to nearest: {} % of those that should clearly round away from it do not. That explains {}.",
        100 * clues.telling_cut / outward,
        clues.share(&clues.cut)
    );
    clues.cut.finding("truncation", detail, oracle)
}

fn bias(clues: &Clues, oracle: &Oracle) -> Result<Option<Finding>> {
    // Each side's direction, for a positive and for a negative value: 0 is outward.
    let sides = [
        ([0, 0], "too large in magnitude"),
        ([1, 1], "too small in magnitude"),
        ([0, 1], "too high"),
        ([1, 0], "too low"),
    ];
    let steps = |[positive, negative]: [usize; 2]| (clues.steps[0][positive] + clues.steps[1][negative]) as f64;
    let (side, words) =
        sides.into_iter().fold(sides[0], |most, side| if steps(side.0) >= steps(most.0) { side } else { most });
    let (leaning, all) =
        (Evidence::sum([&clues.sides[0][side[0]], &clues.sides[1][side[1]]]), steps([0, 0]) + steps([1, 1]));
    let mean = (2.0 * steps(side) - all) / clues.telling.iter().sum::<u64>().max(1) as f64;
    if steps(side) < ONE_SIDED as f64 / 100.0 * all
        || mean < LEAST_BIAS
        || !is_at_least(ONE_SIDED, leaning.count, clues.errors())
    {
        return Ok(None);
    }
    let detail = format!(
        "Errors lean one way, so they add up where roundings would cancel: {} are {words}.",
        clues.share(&leaning)
    );
    leaning.finding("bias", detail, oracle)
}
