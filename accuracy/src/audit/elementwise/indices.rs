//! From blocks of tensors to points, and from a record's cases back to their places.

use rayon::prelude::*;
use ulplab_reports::{Case, Record};

use crate::error::Result;
use crate::files::Blocks;
use crate::plan::Batch;
use crate::score::{Oracle, Sample};

/// A block's inputs, and each part of each of their results.
pub fn points_of(blocks: &Blocks, number: u64, oracle: &Oracle) -> Result<(Batch, Vec<u64>)> {
    let ((operands, result), parts) = (blocks.read(number)?, oracle.parts);
    let (mut batch, results) = (Batch::default(), result.bits());
    for operand in &operands {
        let bits = operand.bits();
        batch.columns.extend((0..parts).map(|part| bits[part..].iter().step_by(parts).copied().collect()));
    }
    Ok((batch, results))
}

/// Gives each case the first index at which its input has its result. One that only a probe saw has none.
pub fn add_indices(record: &mut Record, blocks: &Blocks, oracle: &Oracle) -> Result<()> {
    let with_sample = |case: &mut Case| oracle.parse_sample(&case.input_bits, &case.result_bits);
    let (samples, cases): (Vec<Sample>, Vec<&mut Case>) =
        record.cases_mut().filter_map(|case| Some((with_sample(case)?, case))).unzip();
    let search = |number: u64| {
        let (batch, results) = points_of(blocks, number, oracle)?;
        let find = |wanted: &Sample| {
            let alike = batch.columns[0].iter().enumerate().filter(|&(_, &bits)| bits == wanted.point[0]);
            let is_it = |&place: &usize| {
                oracle.with_usual_nan(&oracle.sample(batch.point(place), &results[place * oracle.parts..])) == *wanted
            };
            alike.map(|(place, _)| place).find(is_it).map(|place| blocks.index(number, place))
        };
        Ok(samples.iter().map(find).collect::<Vec<_>>())
    };
    let first = |a: Vec<Option<Vec<usize>>>, b: Vec<Option<Vec<usize>>>| {
        a.into_iter().zip(b).map(|(a, b)| a.into_iter().chain(b).min()).collect()
    };
    let found: Result<_> = (0..blocks.count())
        .into_par_iter()
        .map(search)
        .try_reduce(|| vec![None; samples.len()], |a, b| Ok(first(a, b)));
    cases.into_iter().zip(found?).for_each(|(case, index)| case.index = index);
    Ok(())
}
