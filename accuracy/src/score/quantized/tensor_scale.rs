//! Whether a tensor scale that the kernel chose suits its input.

use super::trial::Trial;
use crate::number::Format;
use crate::quantization::TensorScale;

/// A calibrated scale may clip an outlier, but the amax is at most so many times what the format then holds.
const MOST_CLIPPING: f64 = 4.0;
/// A kernel finds amax / (6·448) at least this closely.
const LEAST_SLACK: f64 = 1e-6;

/// A tensor scale that does not.
#[derive(Clone, Copy)]
pub struct WrongTensorScale {
    /// The block with the tensor's amax, which counts as the one fault.
    pub block: usize,
    /// What that amax gives.
    pub usual: f64,
}

impl WrongTensorScale {
    /// One that was named as a number is never wrong, and nor is 1, which is no tensor scale at all.
    pub(super) fn of(trial: &Trial, slack: f64) -> Option<Self> {
        let (quantizer, own) = (trial.quantizer(), trial.stored()?.tensor_scale);
        if !quantizer.format.has_tensor_scale() {
            return None;
        }
        let (block, &amax) = trial.amaxes.iter().enumerate().max_by(|a, b| a.1.abs().total_cmp(&b.1.abs()))?;
        let (elements, scales) = (Format::of(quantizer.format.element), Format::of(quantizer.format.scale));
        let usual = amax / (elements.max() * scales.max());
        // Where x has an infinity, or only zeros, kernels differ on what its amax gives.
        let has_amax = usual.is_finite() && usual > f64::from(f32::MIN_POSITIVE) && own.is_finite();
        let is_sound = match quantizer.tensor_scale {
            Some(TensorScale::Fixed(_)) => true,
            Some(TensorScale::OfAmax) => (own / usual - 1.0).abs() <= slack.max(LEAST_SLACK),
            None => {
                // Above this, even the largest block would need a subnormal scale.
                let largest = amax / elements.max() / f64::from(scales.min_exponent).exp2();
                own == 1.0 || (usual / MOST_CLIPPING..=largest).contains(&own)
            }
        };
        (has_amax && !is_sound).then_some(Self { block, usual })
    }
}
