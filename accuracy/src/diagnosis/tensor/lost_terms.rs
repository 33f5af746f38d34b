//! Finds sums that leave out their last terms.

use std::collections::BTreeSet;

use ulplab_reports::grouped;

use super::evidence::{Evidence, Ranked};
use super::replay::{Change, term_count};
use super::summation::Adder;
use super::{narrow, region};
use crate::error::Result;

pub fn tail(evidence: &Evidence<'_>) -> Result<Option<Ranked>> {
    let program = &evidence.excerpt.program;
    let count_of = |id: &usize| term_count(program, &program.instructions[*id]);
    let sums = narrow::sums(program);
    for count in sums.iter().filter_map(count_of).collect::<BTreeSet<_>>() {
        let ids: Vec<usize> = sums.iter().copied().filter(|id| count_of(id) == Some(count)).collect();
        // A loop that is one short, one that takes only whole blocks, and one that takes a single block.
        let blocks = (1..=count.ilog2()).map(|exponent| 1 << exponent);
        let ends: BTreeSet<usize> =
            blocks.flat_map(|block| [count / block * block, block]).chain([count - 1]).collect();
        for &kept in ends.iter().rev().filter(|&&kept| kept < count) {
            if let Some(fit) = evidence.test_replay(&Change::Sums(ids.clone(), Adder::First(kept))) {
                let [lost, count] = [count - kept, count].map(|number| grouped(number as u64));
                let words = format!("Results are those of sums that leave out the last {lost} of their {count} terms.");
                return Ok(Some(evidence.explained(region::KIND, &words, &fit)));
            }
        }
    }
    Ok(None)
}
