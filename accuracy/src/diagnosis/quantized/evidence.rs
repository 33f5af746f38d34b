//! A judged trial, and its faults as the cases of a record.

use ulplab_reports::Case;

use crate::array::index_of;
use crate::number::{self, DType, Format};
use crate::score::quantized::{FaultyBlock, Judge, Miss, Tally};

pub struct Evidence<'a> {
    /// None for the user's own input.
    pub draw: Option<&'a str>,
    pub judge: Judge<'a>,
    pub tally: Tally,
}

/// The shortest digits that read back as it, in f32 if that holds it.
pub(super) fn decimal(value: f64) -> String {
    let format = Format::of(if f64::from(value as f32) == value { DType::F32 } else { DType::F64 });
    format.decimal(format.round(value))
}

impl<'a> Evidence<'a> {
    pub fn new(draw: Option<&'a str>, judge: Judge<'a>) -> Self {
        Self { draw, tally: judge.tally(), judge }
    }

    fn case_at(&self, place: usize) -> Case {
        let index = Some(index_of(place, self.judge.trial.x.shape()));
        Case { index, draw: self.draw.map(String::from), ..Case::default() }
    }

    /// Its decimals are dequantised, and its bits are as the quantiser gave them.
    pub fn element_case(&self, miss: &Miss) -> Case {
        let format = Format::of(self.judge.trial.values().dtype());
        let decoded = |value: f64| match self.judge.trial.stored() {
            Some(_) => number::approximate(value * miss.divisor, Format::of(DType::F32)),
            None => format.decimal(format.round(value)),
        };
        Case {
            inputs: vec![decimal(miss.x)],
            result_bits: vec![format.hex(format.round(miss.got))],
            rounded_bits: vec![format.hex(format.round(miss.expected))],
            result: decoded(miss.got),
            rounded: decoded(miss.expected),
            error_ulp: miss.error,
            ..self.case_at(miss.place)
        }
    }

    /// Its input is the value that has the block's amax.
    pub fn scale_case(&self, faulty: &FaultyBlock) -> Case {
        let (judge, trial) = (&self.judge, self.judge.trial);
        let (amax, format) = (trial.amaxes[faulty.block], Format::of(trial.quantizer().format.scale));
        let expected = judge.scale_by(judge.rule, amax);
        let mut largest = None;
        judge.for_elements(faulty.block, |place, x, _| {
            largest = largest.or((x.abs() == amax || x.is_nan()).then_some((place, x)));
        });
        let (place, x) = largest.expect("some value has the amax");
        let case = Case { inputs: vec![decimal(x)], ..self.case_at(place) };
        if trial.stored().is_none() && !amax.is_finite() {
            return Case { result: "a finite value".into(), rounded: decimal(x), ..case };
        }
        let [(result, got), (rounded, bits)] = [faulty.scale, expected].map(|scale| {
            let bits = format.hex(format.round(scale));
            let code =
                if format.is_exponent_only() { format!(" (code {})", format.round(scale)) } else { String::new() };
            (format!("the scale {}{code}", decimal(scale)), bits)
        });
        Case { result, rounded, result_bits: vec![got], rounded_bits: vec![bits], ..case }
    }
}
