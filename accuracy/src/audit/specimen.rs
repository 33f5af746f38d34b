//! Results on a sample of ordinary inputs, by which subjects are compared with each other.

use ulplab_reports::Distance;

use super::builder::Audit;
use super::pipeline::Method;
use super::tensors;
use crate::error::Result;
use crate::number::{DType, Format};
use crate::plan::Domain;
use crate::score::Oracle;
use crate::subject::{Caller, Subject};
use crate::support::generator;

const POINTS: usize = 1 << 14;

/// What one subject gives for the sample. Audits that differ only in their subject have the same sample.
pub struct Specimen {
    format: Format,
    parts: Vec<u64>,
}

impl Audit<'_> {
    /// Calls the subject on ordinary operands of this dtype. None for a function of matrices and for a quantiser, whose
    /// results mean little one by one.
    pub fn specimen(&self, subject: &dyn Subject, dtype: DType) -> Result<Option<Specimen>> {
        let dtypes = &vec![dtype; self.reference.operand_names().len()];
        let result = self.result_dtype_of(subject, dtypes)?;
        let parts = match self.method() {
            Method::Matrices(_) | Method::Blocks(_) => return Ok(None),
            Method::Points => {
                let oracle = &Oracle::new(&self.reference, dtypes, result, self.terms)?;
                let (domain, mut random) = (Domain::new(oracle, &self.ranges)?, generator(self.seed, 0));
                let batch = domain.batch((0..POINTS).map(|_| domain.ordinary(&mut random)));
                Caller { subject, oracle, dtypes, result }.call(&batch)?
            }
            Method::Tensors(written) => {
                let Some(draw) = tensors::plan(self, written, &[dtype], result)?.draws().next() else {
                    return Ok(None);
                };
                tensors::call(subject, written, &draw?.operands, Some(result))?.bits()
            }
        };
        Ok(Some(Specimen { format: Format::of(result), parts }))
    }
}

impl Specimen {
    /// How far it lies from that of the subject with this name. None if their dtypes differ.
    pub fn distance_to(&self, other: &Self, subject: String) -> Option<Distance> {
        let format = Some(self.format).filter(|&format| format == other.format)?;
        let pairs = self.parts.iter().zip(&other.parts).map(|(&a, &b)| [a, b].map(|bits| (bits, format.value(bits))));
        let differing: Vec<_> = pairs.filter(|[(_, a), (_, b)]| a != b && !(a.is_nan() && b.is_nan())).collect();
        let signed = |(bits, value): (u64, f64)| i128::from(format.magnitude(bits)) * if value < 0.0 { -1 } else { 1 };
        let finite = differing.iter().filter(|pair| pair.iter().all(|(_, value)| value.is_finite()));
        let largest = finite.clone().map(|[(_, a), (_, b)]| (a - b).abs().min(f64::MAX)).fold(0.0, f64::max);
        let mut apart: Vec<u64> = finite.map(|&[a, b]| signed(a).abs_diff(signed(b)) as u64).collect();
        apart.sort_unstable();
        let values_apart = [apart.get(apart.len() / 2), apart.last()].map(|found| found.copied().unwrap_or(0));
        Some(Distance {
            subject,
            count: self.parts.len() as u64,
            differing: differing.len() as u64,
            values_apart,
            largest,
        })
    }
}
