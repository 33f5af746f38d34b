//! Other ways to read a quantiser's output, under which it may be right.

use ulplab_reports::Finding;

use super::words::finding;
use crate::array::Array;
use crate::exact::Precision;
use crate::number::DType;
use crate::quantization::{BlockScaled, Quantizer, ScaleLayout, TensorScale};
use crate::score::quantized::{Output, Trial, Vote};

/// A reading is named if it leaves at most this share of the faults.
const LEFT_OVER: f64 = 0.125;
/// Where so many blocks are wrong that chance plays no part, it may leave this share, for another cause.
const LEFT_OVER_OF_MANY: f64 = 0.45;
const MANY_BLOCKS: f64 = 32.0;

#[derive(Clone, Copy)]
pub enum Rereading {
    SwappedNibbles,
    Layout(ScaleLayout),
    Axis(isize),
    ReciprocalScales,
    ReciprocalTensorScale,
    TensorScaleOfAmax,
}

/// The one that mends nearly all of a trial's faults, if any does.
pub fn best(trial: &Trial, steps: Option<Precision>) -> Option<Rereading> {
    let own = Vote::sampled_wrongs(trial, steps)?;
    let is_many = own * trial.grid().blocks() as f64 >= MANY_BLOCKS && own > 0.25;
    let most_left = own * if is_many { LEFT_OVER_OF_MANY } else { LEFT_OVER };
    let rank = trial.x.shape().len() as isize;
    let others = [Rereading::ReciprocalScales, Rereading::ReciprocalTensorScale, Rereading::TensorScaleOfAmax];
    let all = [Rereading::SwappedNibbles].into_iter().chain(ScaleLayout::ALL.map(Rereading::Layout));
    let all = all.chain((1..=rank.min(3)).map(|back| Rereading::Axis(-back))).chain(others).filter(|_| own > 0.0);
    let judged = all.filter_map(|rereading| Some((Vote::sampled_wrongs(&rereading.of(trial)?, steps)?, rereading)));
    judged.filter(|&(left, _)| left <= most_left).min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, rereading)| rereading)
}

impl Rereading {
    /// None if the output cannot be read so.
    pub fn of<'a>(self, trial: &Trial<'a>) -> Option<Trial<'a>> {
        let (quantizer, x) = (trial.quantizer(), trial.x);
        let Some(stored) = trial.stored() else {
            let Self::Axis(axis) = self else { return None };
            return Trial::dequantized(Quantizer { axis: Some(axis), ..quantizer }, x, trial.values().clone()).ok();
        };
        let with_scales = |quantizer: Quantizer, layout: ScaleLayout| {
            let grid = quantizer.grid(x.shape()).ok().filter(|grid| layout.count(grid) == stored.stored.count())?;
            let values = stored.stored.values();
            let scales = layout.places(&grid).map(|place| values[place]).collect();
            Some(BlockScaled {
                quantizer: Quantizer { layout: Some(layout), ..quantizer },
                grid,
                scales,
                ..stored.clone()
            })
        };
        let has_tensor_scale = quantizer.format.has_tensor_scale();
        let reread = match self {
            Self::SwappedNibbles if quantizer.format.element == DType::E2M1 => {
                BlockScaled { elements: with_swapped_pairs(&stored.elements, stored.packed_axis)?, ..stored.clone() }
            }
            Self::Layout(layout) => with_scales(quantizer, layout)?,
            Self::Axis(axis) => with_scales(Quantizer { axis: Some(axis), ..quantizer }, stored.layout())?,
            Self::ReciprocalScales if quantizer.format.scale == DType::F32 => {
                let reciprocal = |&scale: &f64| f64::from((1.0 / scale) as f32);
                BlockScaled { scales: stored.scales.iter().map(reciprocal).collect(), ..stored.clone() }
            }
            Self::ReciprocalTensorScale if has_tensor_scale => {
                BlockScaled { tensor_scale: f64::from((1.0 / stored.tensor_scale) as f32), ..stored.clone() }
            }
            Self::TensorScaleOfAmax if has_tensor_scale => {
                let tensor_scale =
                    Quantizer { tensor_scale: Some(TensorScale::OfAmax), ..quantizer }.tensor_scale_for(x);
                BlockScaled { tensor_scale, ..stored.clone() }
            }
            _ => return None,
        };
        Some(Trial::new(x, Output::Stored(reread)))
    }

    pub fn finding(self) -> Finding {
        let (kind, detail) = match self {
            Self::SwappedNibbles => (
                "swapped_nibbles",
                "The two elements of each byte have changed places. The first belongs in the low four bits.".into(),
            ),
            Self::Layout(layout) => (
                "scale_layout",
                format!(
                    "The scales fit when they are read as {layout}. If that is intended, set scale_layout={layout}."
                ),
            ),
            Self::Axis(axis) => {
                ("other_axis", format!("The blocks run along axis {axis}. If that is intended, set axis={axis}."))
            }
            Self::ReciprocalScales => {
                ("scale", "The scales are reciprocals. A value should be its element times its scale.".into())
            }
            Self::ReciprocalTensorScale => {
                ("scale", "The tensor scale is a reciprocal. A value should be its element times both scales.".into())
            }
            Self::TensorScaleOfAmax => (
                "scale",
                "The results fit a tensor scale of amax / (6·448). Give that with them, or set tensor_scale=amax."
                    .into(),
            ),
        };
        finding(kind, detail, None)
    }
}

fn with_swapped_pairs(elements: &Array, axis: usize) -> Option<Array<'static>> {
    let packed = elements.packed(axis).ok()?;
    let swapped: Vec<u8> = packed.bytes().iter().map(|byte| byte.rotate_left(4)).collect();
    let unpacked = Array::new(DType::U8, packed.shape(), swapped).ok()?.unpacked(elements.dtype(), axis).ok()?;
    Some(unpacked.block(&elements.shape().iter().map(|&size| 0..size).collect::<Vec<_>>()))
}
