//! What one call cannot show. Every probe keeps the operands' shapes, so a kernel that takes only those can be probed.
//!
//! A sound kernel may add in another order from call to call, so a result counts as changed only if it moves by more than
//! two sound results can differ.

use super::batch::BatchAxis;
use super::evidence::{Ranked, bits_at, bound};
use super::{Contract, Kernel, Trial};
use crate::array::{Array, index_of, place_of};
use crate::error::Result;
use crate::number::Format;
use crate::score::allowance::Standing;
use crate::score::tensor::Case;

/// How often a call is repeated. A race need not show each time.
const REPEATS: usize = 2;

/// The finding `nondeterministic` or `batch_dependent`. A call that fails shows neither.
pub fn dependence(contract: Contract<'_>, trial: &Trial<'_>, kernel: Kernel<'_>) -> Result<Option<Ranked>> {
    let (dtype, shape) = (trial.result.dtype(), trial.result.shape());
    let format = Format::of(dtype);
    let wrong: Vec<&Case> = trial.judgement.worst.iter().filter(|case| case.standing == Standing::Beyond).collect();
    let mut call = |operands: &[Array<'_>]| {
        kernel(operands).ok().filter(|again| again.dtype() == dtype && again.count() == trial.result.count())
    };
    let change = |case: &Case, again: &Array<'_>| {
        let bits = bits_at(again, place_of(&case.index, shape));
        let value = format.value(bits);
        let is_same =
            value == case.got || value.is_nan() && case.got.is_nan() || (value - case.got).abs() <= 2.0 * case.allowed;
        (!is_same).then(|| (format.decimal(case.got_bits), format.decimal(bits)))
    };

    for again in (0..REPEATS).filter_map(|_| call(trial.operands)) {
        if let Some((case, (first, second))) = wrong.iter().find_map(|case| Some((case, change(case, &again)?))) {
            let detail = format!(
                "The same call gave {first} at {:?}, and then {second}, as from a race or from memory that is not set.",
                case.index
            );
            return Ok(Some(Ranked::new("nondeterministic", detail, case, dtype)));
        }
    }

    let program = bound(contract, trial.operands, dtype)?;
    // In an elementwise result every axis is a batch, and rows are enough.
    if let Some(batch) = BatchAxis::all(&program, trial.operands).first() {
        let mut tried = Vec::new();
        for case in &wrong {
            let slice = index_of(place_of(&case.index, shape), program.padded_shape())[batch.axis];
            if tried.contains(&slice) {
                continue;
            }
            tried.push(slice);
            if let Some((first, second)) =
                call(&batch.filled_with(trial.operands, slice)).and_then(|again| change(case, &again))
            {
                let detail = format!(
                    "The result at {:?} changes from {first} to {second} when only the rest of the batch does, as from a wrong stride or from state that rows share.",
                    case.index
                );
                return Ok(Some(Ranked::new("batch_dependent", detail, case, dtype)));
            }
        }
    }
    Ok(None)
}
