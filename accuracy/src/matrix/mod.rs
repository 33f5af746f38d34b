//! Audits of `matrix_exp` and its gradient.

mod families;
mod overflow;
mod reference;
mod score;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};

use rayon::prelude::*;
use ulplab_kernels::ops::{self, Entry};
use ulplab_kernels::{Category, DType, Overflow, Tensor, make_tensor};
use ulplab_reports::{Limit, MatrixCase, Record, Settings};

use crate::format::Format;
use crate::hash::digest;
use crate::plan::generator;
use crate::regional::{Figures, Regional};
use crate::{Error, Progress, Result, Subject, bits};
use families::Family;

/// The largest matrix that can be audited. MPFR takes minutes for one of this size.
const MAX_MATRIX: usize = 256;
const USUAL_SIZES: [usize; 4] = [2, 3, 4, 8];

/// One measurement of `matrix_exp` or `matrix_exp_backward`.
///
/// The record's `max_ulp` is the largest ‖got − exact‖₁ / ‖exact‖₁, in units of u = 2^-precision.
///
/// ```
/// use ulplab_accuracy::{MatrixAudit, Ulplab};
/// use ulplab_kernels::{Context, DType};
///
/// let audit = MatrixAudit::new("matrix_exp")?.families(&["decay_chain"])?.sizes(&[5])?;
/// let record = audit.run(&Ulplab::new("matrix_exp", Context::default())?, DType::F64)?;
/// assert!(record.max_ulp <= 4.0);
/// # Ok::<(), ulplab_accuracy::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct MatrixAudit<'a> {
    op: Entry,
    /// Places in the list of all.
    families: Vec<usize>,
    sizes: Vec<usize>,
    seed: u64,
    limit: Option<Limit>,
    overflow: Overflow,
    with_conditions: bool,
    progress: Progress<'a>,
}

/// A matrix to score, before it has been.
struct Item {
    family: &'static str,
    form: Option<&'static str>,
    operands: Vec<Tensor>,
    result: Tensor,
}

impl<'a> MatrixAudit<'a> {
    /// An audit of every family, in sizes 2, 3, 4 and 8. With those, e^A in f64 also gets a few 65×65 matrices.
    pub fn new(op: &str) -> Result<Self> {
        let unknown = || Error::UnknownOp { name: op.into(), known: "matrix_exp, matrix_exp_backward".into() };
        Ok(Self {
            op: ops::entry(op).ok().filter(|entry| entry.takes_matrices()).ok_or_else(unknown)?,
            families: (0..families::ALL.len()).collect(),
            sizes: USUAL_SIZES.into(),
            seed: 0,
            limit: None,
            overflow: Overflow::default(),
            with_conditions: true,
            progress: &|_, _| (),
        })
    }

    /// The names of the families.
    pub fn family_names() -> impl Iterator<Item = &'static str> {
        families::ALL.iter().map(|family| family.name)
    }

    /// Keeps to these families, if any are given.
    pub fn families(self, names: &[impl AsRef<str>]) -> Result<Self> {
        let find = |name: &str| {
            let choice = || format!("choose from {}", Self::family_names().collect::<Vec<_>>().join(", "));
            Self::family_names().position(|known| known == name).ok_or_else(|| Error::text(name, "a family", choice()))
        };
        let families: Vec<usize> = names.iter().map(|name| find(name.as_ref())).collect::<Result<_>>()?;
        Ok(if families.is_empty() { self } else { Self { families, ..self } })
    }

    /// Uses n×n matrices for each of these n, if any are given.
    pub fn sizes(self, sizes: &[usize]) -> Result<Self> {
        sizes.iter().copied().try_for_each(check_size)?;
        Ok(if sizes.is_empty() { self } else { Self { sizes: sizes.into(), ..self } })
    }

    /// The seed of the matrices.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// The error in u to pass under, in place of the subject's own claim.
    pub fn max_ulp(self, max_ulp: f64) -> Self {
        Self { limit: Some(Limit { max_ulp, correctly_rounded: false }), ..self }
    }

    /// What an overflow should give in `f8e4m3fn`.
    pub fn overflow(self, overflow: Overflow) -> Self {
        Self { overflow, ..self }
    }

    /// Leaves out the estimates of the condition number, which take half of the time.
    pub fn without_conditions(self) -> Self {
        Self { with_conditions: false, ..self }
    }

    /// Reports progress, from any thread.
    pub fn progress(self, progress: Progress<'a>) -> Self {
        Self { progress, ..self }
    }

    /// Measures `subject`, one matrix a call. Members of a family that the dtype cannot hold are left out.
    pub fn run(&self, subject: &dyn Subject, dtype: DType) -> Result<Record> {
        let max = dtype.float_format().ok_or(Error::Operand { op: self.op.name(), dtype })?.max;
        let mut items = Vec::new();
        let has_large = self.sizes == USUAL_SIZES && dtype == DType::F64 && matches!(self.op, Entry::MatrixExp);
        for &index in &self.families {
            let family: &Family = &families::ALL[index];
            let usual = self.sizes.iter().flat_map(|&size| family.decades.iter().map(move |&decade| (size, decade)));
            let large = families::LARGE.iter().filter(|(name, _)| has_large && *name == family.name);
            for (size, decade) in usual.chain(large.map(|&(_, decade)| (families::LARGE_SIZE, decade))) {
                // A matrix does not depend on which others are chosen.
                let stream = (index << 32 | size << 16) as u64 | u64::from(decade as u16);
                let forms =
                    family.forms(size, decade, dtype.category() == Category::Complex, generator(self.seed, stream));
                for (form, a) in forms.into_iter().filter(|(_, a)| a.iter().all(|entry| entry.l1_norm() <= max)) {
                    let mut operands = vec![Tensor::from_slice(&a, &[size, size])?.to_dtype(dtype)?];
                    if matches!(self.op, Entry::MatrixExpBackward) {
                        operands.insert(0, incoming_gradient(size, dtype, max, self.seed ^ stream)?);
                    }
                    let result = subject.evaluate_checked(&operands, Some(dtype))?;
                    items.push(Item { family: family.name, form, operands, result });
                }
            }
        }
        let record = self.of_subject(&items, subject)?;
        let is_narrowed = !self.families.iter().copied().eq(0..families::ALL.len());
        Ok(Record {
            inputs: "families".into(),
            families: self
                .families
                .iter()
                .filter(|_| is_narrowed)
                .map(|&index| families::ALL[index].name.into())
                .collect(),
            sizes: self.sizes.iter().map(|&size| size as u64).collect(),
            ..record
        })
    }

    /// Measures `subject` on these operands, in one call. All have one shape, (…, n, n).
    pub fn run_on(&self, subject: &dyn Subject, operands: &[Tensor]) -> Result<Record> {
        // What cannot be scored is refused before the call.
        let first = operands.first().ok_or_else(|| Error::NoInputs("there is no operand".into()))?;
        self.given(operands, first)?;
        let items = self.given(operands, &subject.evaluate_checked(operands, Some(first.dtype()))?)?;
        Ok(Record { inputs: "given".into(), ..self.of_subject(&items, subject)? })
    }

    /// Scores results that were computed elsewhere. All have one shape, (…, n, n).
    pub fn score(&self, operands: &[Tensor], result: &Tensor) -> Result<Record> {
        Ok(Record {
            subject: "tensor".into(),
            inputs: "given".into(),
            ..self.measure(&self.given(operands, result)?, |_, _| None)?
        })
    }

    fn of_subject(&self, items: &[Item], subject: &dyn Subject) -> Result<Record> {
        let record = self.measure(items, |dtype, order| subject.matrix_claim(dtype, order))?;
        let settings = Settings { overflow: record.settings.overflow.clone(), ..subject.settings() };
        Ok(Record { subject: subject.name(), subject_version: subject.version(), settings, ..record })
    }

    fn given(&self, operands: &[Tensor], result: &Tensor) -> Result<Vec<Item>> {
        let (op, names) = (self.op.name(), self.op.operand_names());
        if operands.len() != names.len() {
            return Err(Error::Arity { op, names, found: operands.len() });
        }
        for operand in operands {
            if !result.dtype().is_floating() || operand.dtype().category() > result.dtype().category() {
                return Err(Error::ResultDType { op, operand: operand.dtype(), result: result.dtype() });
            }
            if operand.shape() != result.shape() {
                let (expected, found) = (operand.shape().to_vec(), result.shape().to_vec());
                return Err(ulplab_kernels::Error::ShapeMismatch { expected, found }.into());
            }
        }
        let size = match *result.shape() {
            [.., rows, columns] if rows == columns => check_size(rows).map(|()| rows)?,
            _ => return Err(ulplab_kernels::Error::NotSquare(result.shape().to_vec()).into()),
        };
        let count = result.numel() / (size * size);
        let split = |tensor: &Tensor| {
            let batch = tensor.reshape(&[count, size, size])?;
            (0..count).map(|index| batch.slice(0, index..=index, 1)?.reshape(&[size, size])).collect()
        };
        let operands: Vec<Vec<Tensor>> = operands.iter().map(split).collect::<ulplab_kernels::Result<_>>()?;
        let item = |(index, result): (usize, Tensor)| Item {
            family: "given",
            form: None,
            operands: operands.iter().map(|matrices| matrices[index].clone()).collect(),
            result,
        };
        Ok(split(result)?.into_iter().enumerate().map(item).collect())
    }

    fn measure(&self, items: &[Item], claim: impl Fn(DType, usize) -> Option<Limit>) -> Result<Record> {
        let first = items.first().ok_or_else(|| Error::NoInputs("there is no such matrix".into()))?;
        let limit_of = |item: &Item| self.limit.or_else(|| claim(item.result.dtype(), item.result.shape()[0]));
        items.iter().try_for_each(|item| Error::check_limit(limit_of(item)))?;
        let done = AtomicU64::new(0);
        let case = |item: &Item| {
            let scored = score::score(&item.operands, &item.result, self.overflow, self.with_conditions)?;
            (self.progress)(done.fetch_add(1, Ordering::Relaxed) + 1, items.len() as u64);
            Ok(MatrixCase {
                family: item.family.into(),
                form: item.form.map(String::from),
                size: item.result.shape()[0] as u64,
                norm: scored.norm,
                condition: scored.condition,
                error: scored.error.unwrap_or_default(),
                fault: scored.error.err(),
            })
        };
        let matrices: Vec<MatrixCase> = items.par_iter().with_max_len(1).map(case).collect::<Result<_>>()?;
        let max_ulp = matrices.iter().filter_map(|case| case.error).fold(0.0, f64::max);
        let special_mismatches = matrices.iter().filter(|case| case.fault.is_some()).count() as u64;
        let bound = items
            .iter()
            .map(limit_of)
            .collect::<Option<Vec<_>>>()
            .and_then(|limits| deciding_limit(&limits, &matrices));
        let (dtype, result) = (first.operands[0].dtype(), first.result.dtype());
        let record = Record {
            op: self.op.name().into(),
            dtype: dtype.to_string(),
            result_dtype: (result != dtype).then(|| result.to_string()),
            settings: Settings {
                overflow: (result == DType::F8E4M3Fn).then(|| self.overflow.to_string()),
                ..Settings::default()
            },
            count: items.len() as u64,
            max_ulp,
            special_mismatches,
            digest: Some(digest_of(items.iter().map(|item| &item.result))?),
            inputs_digest: Some(digest_of(items.iter().flat_map(|item| &item.operands))?),
            bound,
            regions: Some(regions_of(&matrices).to_string()),
            matrices,
            ..Record::default()
        };
        Ok(Record { passed: record.holds_bound(), ..record })
    }
}

/// Each matrix is held to the limit for its own size. The record has the tightest that one breaks, or else the tightest
/// that all keep.
fn deciding_limit(limits: &[Limit], matrices: &[MatrixCase]) -> Option<Limit> {
    let is_broken = |limit: &Limit, case: &MatrixCase| case.error > Some(limit.max_ulp);
    let broken = limits.iter().zip(matrices).filter(|(limit, case)| is_broken(limit, case)).map(|(limit, _)| limit);
    let largest = matrices.iter().filter_map(|case| case.error).fold(0.0, f64::max);
    let kept = limits.iter().filter(|limit| largest <= limit.max_ulp);
    let by_size = |a: &&Limit, b: &&Limit| a.max_ulp.total_cmp(&b.max_ulp);
    broken.min_by(by_size).or_else(|| kept.min_by(by_size)).copied()
}

/// A drawn matrix is in the region of its family and size. Each that was given is one of its own.
fn regions_of(matrices: &[MatrixCase]) -> Regional {
    let mut regions = BTreeMap::<String, (f64, u64)>::new();
    for (index, case) in matrices.iter().enumerate().filter(|(_, case)| case.fault.is_some() || case.error > Some(1.0))
    {
        let place = if case.family == "given" { index as u64 } else { case.size };
        let (error, faults) = regions.entry(format!("{},{place}", case.family)).or_default();
        (*error, *faults) = (error.max(case.error.unwrap_or(0.0)), *faults + u64::from(case.fault.is_some()));
    }
    Regional(regions.into_iter().map(|(name, (error, faults))| (name, Figures::new(error, faults))).collect())
}

fn digest_of<'a>(tensors: impl Iterator<Item = &'a Tensor>) -> Result<String> {
    let mut words = Vec::new();
    for tensor in tensors {
        let format = Format::new(tensor.dtype(), Overflow::default());
        words.extend(bits::of_tensor(tensor)?.into_iter().map(|bits| format.with_usual_nan(bits)));
    }
    Ok(digest(words))
}

fn check_size(size: usize) -> Result<()> {
    if (1..=MAX_MATRIX).contains(&size) { Ok(()) } else { Err(Error::MatrixSize { size, limit: MAX_MATRIX }) }
}

/// Tiny, ordinary or huge: up to the square root of the dtype's largest value.
fn incoming_gradient(size: usize, dtype: DType, max: f64, seed: u64) -> Result<Tensor> {
    let reach = [1.0, max.sqrt(), 1.0 / max.sqrt()][(seed % 3) as usize];
    Ok(make_tensor(&[size, size], dtype).low(-reach).high(reach).seed(seed).build()?)
}
