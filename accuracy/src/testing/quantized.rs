//! The parts that have to do with block formats.

use std::sync::Arc;

use super::part::Part;
use super::replay::Replay;
use crate::array::{Array, ToArray};
use crate::audit::{Audit, add_noise};
use crate::error::Result;

impl Part {
    /// [`Audit::score_quantized`], with a replay if it fails.
    pub fn judge_quantizer(audit: &Audit, x: &Array, results: &[Array]) -> Result<Self> {
        let record = audit.score_quantized(x, results)?;
        let replay =
            |first| Replay::new(audit, &[x.view()], first, &record).map(|replay| replay.with_scales(&results[1..]));
        let replay = results.first().filter(|_| record.passed == Some(false)).map(replay).transpose()?.map(Arc::new);
        Ok(Self { shape: Some(x.shape().into()), replay, ..Self::of_reference(record, audit.reference()) })
    }

    /// [`judge`](Self::judge) for operands of which some are block-scaled. A replay has their exact values.
    pub fn judge_consumer(audit: &Audit, operands: &[impl ToArray], result: &Array) -> Result<Self> {
        let operands: Vec<_> =
            operands.iter().map(|operand| Ok((operand.to_array()?, operand.provenance()))).collect::<Result<_>>()?;
        let values: Vec<Array> = operands.iter().map(|(values, _)| values.view()).collect();
        let part = Self::judge(&audit.of_scaled_operands(), &values, result, None)?;
        Ok(Self { record: add_noise(audit, part.record, &operands, result)?, ..part })
    }
}
