//! The exact value and the allowance of every element of a formula's result, block by block.

use std::rc::Rc;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

use super::Options;
use crate::array::Array;
use crate::error::Result;
use crate::exact::{Certifier, Estimate, Estimator, Evaluation, Field, Formula, Mode, Region, Roundings};
use crate::number::{Class, DType, Format, Target, two_to};
use crate::score::allowance::{Expected, Gauge};
use crate::support::{Control, keep_freed_memory};

/// The fast evaluator's bound is doubled, to cover its own roundings.
pub(super) const BOUND_MARGIN: f64 = 2.0;
/// It settles an element only if that is at most this many ULP.
const MAX_DOUBT_ULP: f64 = 1.0 / 32.0;
/// MPFR is not asked about an element that takes more operations than this, which is some ten seconds.
const MAX_WORK_OF_ONE_ELEMENT: u64 = 1 << 24;
/// In a long chain of products the fast evaluator leaves many elements open. Past this much work for each, MPFR is asked
/// only where their doubt is more than this share of the reach, and so could change the verdict.
const COSTLY_WORK: u64 = 1 << 16;
const NEGLIGIBLE_DOUBT: f64 = 1.0 / 64.0;

/// What is known of one element of the result.
#[derive(Clone, Copy, Debug)]
pub struct Element {
    /// In row-major order.
    pub index: usize,
    pub expected: Expected,
    /// Its place in the result's format, or None if it is undecided. `expected` is then the fast evaluator's
    /// value, with its error bound added to the reach.
    pub target: Option<Target>,
}

/// Whether the estimate serves a verdict as well as the exact value would.
pub(super) fn is_sharp(estimate: Estimate) -> bool {
    estimate.bound.is_finite() && BOUND_MARGIN * estimate.bound <= NEGLIGIBLE_DOUBT * estimate.reach
}

impl Element {
    fn undecided(index: usize, estimate: Estimate) -> Self {
        let doubt = if estimate.bound.is_finite() { BOUND_MARGIN * estimate.bound } else { f64::INFINITY };
        Self {
            index,
            expected: Expected { reach: estimate.reach + doubt, ..Expected::of_f64(estimate.value) },
            target: None,
        }
    }
}

/// A formula with its operands and the dtype of its result.
pub struct Expectation<'a> {
    pub(super) evaluation: Evaluation<'a>,
    pub gauge: Gauge,
    /// The sign of a zero that a sum gives depends on the order of its terms.
    has_any_zero: bool,
    /// In operations on intervals.
    pub(super) work_of_one_element: u64,
    is_costly: bool,
    pub(super) control: Control<'a>,
}

/// The evaluators of one thread.
pub struct Worker<'a> {
    expectation: &'a Expectation<'a>,
    estimators: Vec<(Mode, Estimator<'a>)>,
    certifier: Certifier<'a>,
}

impl<'a> Expectation<'a> {
    pub fn new(formula: &Formula, operands: &'a [Array<'_>], result: DType, options: &Options<'a>) -> Result<Self> {
        let roundings =
            Roundings { has_scaled_operands: options.has_scaled_operands, ..Roundings::new(result, options.steps)? };
        let evaluation = Evaluation::new(formula, operands, roundings)?;
        let gauge = Gauge::new(Format::new(result, options.overflow), evaluation.program(), roundings);
        let (has_any_zero, work_of_one_element) = (!formula.is_elementwise(), evaluation.work_of_one_element());
        let is_costly = work_of_one_element > COSTLY_WORK && evaluation.is_long_chain();
        Ok(Self { evaluation, gauge, has_any_zero, work_of_one_element, is_costly, control: options.control })
    }

    /// The result's.
    pub fn shape(&self) -> &[usize] {
        &self.evaluation.program().shape
    }

    /// Folds every block of elements into one state for each thread. Which thread gets a block is left to chance.
    pub fn fold<T: Send>(
        &self,
        start: impl Fn() -> T + Sync,
        visit: impl Fn(&mut T, &[Element]) + Sync,
    ) -> Result<Vec<T>> {
        self.fold_blocks(start, |state, worker, region| {
            let (field, mut elements) = (worker.estimate(region, Mode::Plain), Vec::with_capacity(region.count()));
            for (place, index) in self.indices(region).into_iter().enumerate() {
                elements.push(worker.element(index, field.get(place))?);
            }
            visit(state, &elements);
            Ok(())
        })
    }

    /// The exact value and the reach of every element, in row-major order.
    pub fn all(&self) -> Result<Vec<Expected>> {
        let all = Mutex::new(vec![Expected::of_f64(0.0); self.shape().iter().product()]);
        self.fold(
            || (),
            |(), elements| {
                let mut all = all.lock().unwrap_or_else(PoisonError::into_inner);
                elements.iter().for_each(|element| all[element.index] = element.expected);
            },
        )?;
        Ok(all.into_inner().unwrap_or_else(PoisonError::into_inner))
    }

    pub(super) fn indices(&self, region: &Region) -> Vec<usize> {
        region.indices(self.evaluation.program().padded_shape())
    }

    pub(super) fn worker(&self) -> Worker<'_> {
        Worker { expectation: self, estimators: Vec::new(), certifier: self.evaluation.certifier() }
    }

    pub(super) fn fold_blocks<T: Send>(
        &self,
        start: impl Fn() -> T + Sync,
        visit: impl Fn(&mut T, &mut Worker<'_>, &Region) -> Result<()> + Sync,
    ) -> Result<Vec<T>> {
        keep_freed_memory();
        self.evaluation.prepare(self.control)?;
        let (blocks, total) = (self.evaluation.blocks(), self.shape().iter().product::<usize>() as u64);
        let (done, has_failed) = (AtomicU64::new(0), AtomicBool::new(false));
        // Each thread has a run of neighbouring blocks, which share work. Then it helps with the others' runs.
        let runs: Vec<&[Region]> = blocks.chunks(blocks.len().div_ceil(rayon::current_num_threads()).max(1)).collect();
        let taken: Vec<AtomicUsize> = runs.iter().map(|_| AtomicUsize::new(0)).collect();
        let work = |own: usize| {
            let (mut state, mut worker) = (start(), self.worker());
            for run in (own..runs.len()).chain(0..own) {
                while let Some(region) = runs[run].get(taken[run].fetch_add(1, Ordering::Relaxed))
                    && !has_failed.load(Ordering::Relaxed)
                {
                    let outcome = self.control.proceed().and_then(|()| visit(&mut state, &mut worker, region));
                    outcome.inspect_err(|_| has_failed.store(true, Ordering::Relaxed))?;
                    worker.tidy();
                    let count = region.count() as u64;
                    (self.control.progress)(done.fetch_add(count, Ordering::Relaxed) + count, total);
                }
            }
            Ok(state)
        };
        (0..runs.len()).into_par_iter().map(work).collect()
    }

    /// The place of an estimate in the format, if its bound leaves no doubt about that.
    #[inline]
    pub(super) fn settled(&self, estimate: Estimate) -> Option<Target> {
        let (Estimate { value, bound, .. }, format) = (estimate, self.gauge.format);
        if format.precision > f32::MANTISSA_DIGITS {
            return None;
        }
        let (target, doubt) = (Target::of_f64(value, format), BOUND_MARGIN * bound);
        let is_sure = bound == 0.0
            || match target.class {
                Class::Nan | Class::Infinite => false,
                Class::Overflow => value.abs() > 2.0 * format.max() + if estimate.is_huge() { 0.0 } else { doubt },
                _ => doubt * two_to(-target.ulp_exponent) < MAX_DOUBT_ULP.min(0.5 - target.offset.abs()),
            };
        let any_sign = (value.abs() <= doubt && !estimate.is_huge()) && (bound != 0.0 || self.has_any_zero);
        is_sure.then_some(Target { any_sign, ..target })
    }
}

impl Worker<'_> {
    /// Frees the exact values that it has kept, if they are many.
    pub fn tidy(&mut self) {
        self.certifier.tidy();
    }

    pub fn estimate(&mut self, region: &Region, mode: Mode) -> Rc<Field> {
        let place = self.estimators.iter().position(|(known, _)| *known == mode).unwrap_or_else(|| {
            self.estimators.push((mode, self.expectation.evaluation.estimator(mode)));
            self.estimators.len() - 1
        });
        self.estimators[place].1.estimate(region)
    }

    /// By the estimate if that settles it, and otherwise by MPFR.
    #[inline]
    pub fn element(&mut self, index: usize, estimate: Estimate) -> Result<Element> {
        match self.expectation.settled(estimate) {
            Some(target) => {
                let expected = Expected { reach: estimate.reach, ..Expected::of_f64(estimate.value) };
                Ok(Element { index, expected, target: Some(target) })
            }
            None => self.certified(index, estimate),
        }
    }

    /// The same, for a verdict. It may leave a costly element undecided.
    #[inline]
    pub fn element_to_judge(&mut self, index: usize, estimate: Estimate) -> Result<Element> {
        let is_clear = self.expectation.is_costly && is_sharp(estimate);
        if is_clear && self.expectation.settled(estimate).is_none() {
            return Ok(Element::undecided(index, estimate));
        }
        self.element(index, estimate)
    }

    /// By MPFR, unless that would take too long.
    pub fn certified(&mut self, index: usize, estimate: Estimate) -> Result<Element> {
        let Expectation { gauge, has_any_zero, control, work_of_one_element, .. } = self.expectation;
        control.proceed()?;
        let exact =
            (*work_of_one_element <= MAX_WORK_OF_ONE_ELEMENT).then(|| self.certifier.decide(index, gauge.format));
        let Some(exact) = exact.filter(|exact| exact.is_known) else {
            return Ok(Element::undecided(index, estimate));
        };
        let target = Target::of_exact(&exact, gauge.format);
        let any_sign = target.any_sign || *has_any_zero && target.class == Class::Zero;
        let expected = gauge.reaching(Expected::of_enclosed(&exact), estimate);
        Ok(Element { index, expected, target: Some(Target { any_sign, ..target }) })
    }
}
