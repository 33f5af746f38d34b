//! Samples as a record writes them, and back.

use ulplab_reports::Case;

use super::oracle::Oracle;
use super::sample::{Point, Sample};
use crate::error::Result;
use crate::number::{self, Format};

impl Oracle {
    /// The name of a component of a [`Point`].
    pub fn component_name(&self, component: usize) -> String {
        let part = if self.parts == 2 { ["re ", "im "][component % 2] } else { "" };
        format!("{part}{}", self.function.operands[component / self.parts].name)
    }

    /// A point with the result that `results` begins with.
    pub fn sample(&self, point: Point, results: &[u64]) -> Sample {
        Sample { point, got: [results[0], if self.parts == 2 { results[1] } else { 0 }] }
    }

    /// The same, with all NaNs alike.
    pub fn with_usual_nan(&self, Sample { point, got }: &Sample) -> Sample {
        Sample { point: point.clone(), got: got.map(|bits| self.output.with_usual_nan(bits)) }
    }

    /// The sample with these bit patterns, as a record writes them.
    pub fn parse_sample(&self, inputs: &[impl AsRef<str>], result: &[impl AsRef<str>]) -> Option<Sample> {
        let component = |(index, format): (usize, &Format)| format.parse_hex(inputs.get(index)?.as_ref());
        let mut sample =
            Sample { point: self.inputs.iter().enumerate().map(component).collect::<Option<_>>()?, got: [0; 2] };
        for part in 0..self.parts {
            sample.got[part] = self.output.with_usual_nan(self.output.parse_hex(result.get(part)?.as_ref())?);
        }
        Some(sample)
    }

    /// Everything that a record says about one input.
    pub fn case(&self, Sample { point, got }: &Sample) -> Result<Case> {
        let targets = self.targets_of(point, got)?;
        let [re, im] = self.score_against(&targets, point, got)?;
        let error_ulp = re.fault.or(im.fault).is_none().then(|| re.error.max(im.error));
        let rounded: Vec<u64> = targets.iter().map(|target| target.rounded).collect();
        let got = &got[..self.parts];
        let hex = |parts: &[u64]| parts.iter().map(|&bits| self.output.hex(bits)).collect();
        Ok(Case {
            input_bits: self.inputs.iter().zip(point.iter()).map(|(format, &bits)| format.hex(bits)).collect(),
            result_bits: hex(got),
            rounded_bits: hex(&rounded),
            inputs: self.operands(point),
            result: number::decimal(self.output, got),
            rounded: number::decimal(self.output, &rounded),
            error_ulp,
            ..Case::default()
        })
    }
}
