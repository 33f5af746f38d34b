//! A part of a failed result with its exact values, and the test that a prediction of it must pass.

use std::collections::{BTreeSet, HashSet};

use ulplab_reports::{Case, Finding, grouped};

use super::batch::{BatchAxis, slice};
use super::replay::{Change, Replay};
use super::{Contract, Trial};
use crate::array::{Array, index_of, place_of};
use crate::error::Result;
use crate::exact::{Formula, Program, Roundings, Step, View};
use crate::number::{DType, Format};
use crate::score::allowance::{Expected, Gauge};
use crate::score::tensor::{self, Expectation, Options};

/// What a prediction is tested on is cut down to about this many operations, if the result is a batch.
const EXCERPT_WORK: usize = 1 << 21;
/// Where even one slice takes more than this, no cause is sought.
const MAX_WORK: usize = 1 << 26;
/// Operations in a matrix product are this many times cheaper than others.
const PRODUCT_SPEEDUP: usize = 8;
/// A prediction may miss one result for so many that it explains, since a kernel's own f32 errors tip some roundings.
const HITS_PER_MISS: usize = 9;
/// On another call than the one it is drawn from, a prediction may miss one result in so many.
const RESULTS_PER_MISS_ELSEWHERE: usize = 16;
/// About a hundred predictions are tried, so one must be this unlikely to fit by chance, in bits.
const CONVINCING_BITS: f64 = 8.0;

/// A finding, and how many times its allowance the worst result that it explains is off.
pub struct Ranked {
    pub finding: Finding,
    pub harm: f64,
}

impl Ranked {
    pub fn new(kind: &str, detail: String, example: &tensor::Case, dtype: DType) -> Self {
        let format = Format::of(dtype);
        let case = Case {
            result_bits: vec![format.hex(example.got_bits)],
            rounded_bits: vec![format.hex(example.rounded_bits)],
            result: format.decimal(example.got_bits),
            rounded: format.decimal(example.rounded_bits),
            error_ulp: example.score.fault.is_none().then_some(example.score.error),
            index: Some(example.index.clone()),
            ..Case::default()
        };
        let harm = (example.got - example.exact).abs() / example.allowed;
        let finding = Finding { kind: kind.into(), detail, example: Some(case), footnote: false };
        Self { finding, harm: if harm.is_nan() { f64::INFINITY } else { harm } }
    }

    /// For a finding that has no example.
    pub fn bare(kind: &str, detail: String, harm: f64) -> Self {
        Self { finding: Finding { kind: kind.into(), detail, example: None, footnote: false }, harm }
    }
}

/// Some slices of a result, with their own operands.
pub struct Excerpt {
    pub operands: Vec<Array<'static>>,
    pub dtype: DType,
    pub program: Program,
    pub gauge: Gauge,
    pub got: Vec<f64>,
    pub expected: Vec<Expected>,
    /// The indices at which both the result and the exact value are finite.
    pub finite: Vec<usize>,
    /// Those of them that are beyond rounding.
    pub wrong: Vec<usize>,
    replay: Replay,
}

/// How well a prediction fits.
pub struct Fit {
    /// The wrong results that it explains, and all the results that it does not.
    pub hits: usize,
    misses: usize,
    /// How unlikely its hits are by chance.
    bits: f64,
    /// What the last rounding leaves of its errors, in allowances.
    pub residue: f64,
}

/// What is known of one failure.
pub struct Evidence<'a> {
    pub contract: Contract<'a>,
    pub excerpt: Excerpt,
    /// The least part that holds the worst result. Most predictions fail on it, at little cost.
    pub sample: Excerpt,
    /// A part of the first call, unless this is that one. A fault of the whole kernel is at work there too.
    ordinary: Option<Excerpt>,
    /// The lengths of all the operands' axes, unless the reference is elementwise and so counts nothing.
    pub sizes: BTreeSet<usize>,
    worst: Option<tensor::Case>,
    /// The index of the element that the excerpt lies around.
    focus: usize,
}

impl<'a> Evidence<'a> {
    /// None if no finite result is wrong, or if the work is too large. `first` is the first of all the calls.
    pub fn of(contract: Contract<'a>, trial: &Trial<'_>, first: &Trial<'_>) -> Result<Option<Self>> {
        let is_finite = |case: &&tensor::Case| (case.got - case.exact).is_finite();
        let worst =
            trial.judgement.worst.iter().find(is_finite).filter(|case| (case.got - case.exact).abs() > case.allowed);
        let Some(beyond) = trial.judgement.beyond.first() else { return Ok(None) };
        let format = Format::of(trial.result.dtype());
        let first_finite = || beyond.iter().find(|&index| format.value(bits_at(trial.result, index)).is_finite());
        let Some(focus) = worst.map(|case| place_of(&case.index, trial.result.shape())).or_else(first_finite) else {
            return Ok(None);
        };
        let excerpt = |work| Excerpt::around(contract, trial, focus, work);
        let Some(sample) = excerpt(0)?.filter(|sample| !sample.wrong.is_empty()) else { return Ok(None) };
        let counted = if contract.formula.is_elementwise() { &[] } else { trial.operands };
        let sizes = counted.iter().flat_map(Array::shape).copied().collect();
        let is_first = std::ptr::eq(trial.result, first.result);
        let ordinary = if is_first { None } else { Excerpt::around(contract, first, 0, EXCERPT_WORK)? };
        Ok(excerpt(EXCERPT_WORK)?.map(|excerpt| Self {
            ordinary,
            contract,
            excerpt,
            sample,
            sizes,
            worst: worst.cloned(),
            focus,
        }))
    }

    /// The excerpt of another call, on operands of the same shapes.
    pub fn same_part_of(&self, trial: &Trial<'_>) -> Result<Option<Excerpt>> {
        Excerpt::around(self.contract, trial, self.focus, EXCERPT_WORK)
    }

    /// The fit of a prediction, if it is convincing.
    pub fn test(&self, predict: &dyn Fn(&Excerpt) -> Option<Vec<Expected>>) -> Option<Fit> {
        let first = self.sample.fit(&predict(&self.sample)?);
        if first.hits <= first.misses {
            return None;
        }
        let fit = self.excerpt.fit(&predict(&self.excerpt)?);
        (fit.hits >= HITS_PER_MISS * fit.misses && fit.bits >= CONVINCING_BITS).then_some(fit)
    }

    /// The same for a prediction that holds whatever the inputs and their shapes. Hard inputs have few distinct results,
    /// which many predictions fit, so it must fit the first call too.
    pub fn test_everywhere(&self, predict: &dyn Fn(&Excerpt) -> Option<Vec<Expected>>) -> Option<Fit> {
        let is_refuted_by = |ordinary: &Excerpt| {
            let misses = predict(ordinary).map_or(0, |predicted| ordinary.fit(&predicted).misses);
            misses * RESULTS_PER_MISS_ELSEWHERE > ordinary.finite.len()
        };
        self.test(predict).filter(|_| !self.ordinary.as_ref().is_some_and(is_refuted_by))
    }

    /// The same for the reference's steps, with one change.
    pub fn test_replay(&self, change: &Change) -> Option<Fit> {
        self.test_everywhere(&|excerpt| {
            // A change names steps by their places.
            if excerpt.program.instructions.len() != self.excerpt.program.instructions.len() {
                return None;
            }
            // A last step that is rounded often lands on a tie, which would pass for either neighbour.
            let is_rounded = matches!(change, Change::Results(ids, _) if ids.contains(&excerpt.program.root()));
            let values = excerpt.replayed(change);
            Some(excerpt.moved_to(if is_rounded { excerpt.stored(values) } else { values }))
        })
    }

    pub fn finding(&self, kind: &str, detail: String) -> Ranked {
        let excerpt = &self.excerpt;
        let harm = || excerpt.wrong.iter().map(|&index| excerpt.excess(index)).fold(0.0, f64::max);
        match &self.worst {
            Some(worst) => Ranked::new(kind, detail, worst, excerpt.dtype),
            None => Ranked::bare(kind, detail, harm()),
        }
    }

    /// A finding that says how many results its prediction explains.
    pub fn explained(&self, kind: &str, words: &str, fit: &Fit) -> Ranked {
        let [hits, wrong] = [fit.hits, self.excerpt.wrong.len()].map(|count| grouped(count as u64));
        self.finding(kind, format!("{words} Of the wrong results that were examined, that explains {hits} of {wrong}."))
    }
}

impl Excerpt {
    /// The slices around one element that take about this much work, or else a single one.
    fn around(contract: Contract<'_>, trial: &Trial<'_>, focus: usize, budget: usize) -> Result<Option<Self>> {
        let dtype = trial.result.dtype();
        let whole = bound(contract, trial.operands, dtype)?;
        let (shape, place) = (whole.padded_shape(), index_of(focus, whole.padded_shape()));
        let mut ranges: Vec<_> = shape.iter().map(|&size| 0..size).collect();
        let mut operands: Vec<Array<'_>> = trial.operands.iter().map(Array::view).collect();
        let mut result = trial.result.view().reshaped(shape)?;
        let mut program = whole.clone();
        for batch in BatchAxis::all(&whole, trial.operands) {
            let (axis, size) = (batch.axis, shape[batch.axis]);
            let kept = (size.saturating_mul(budget) / work(&program)).clamp(1, size);
            let start = place[axis].saturating_sub(kept / 2).min(size - kept);
            let range = start..start + kept;
            let (fewer, part) = (batch.sliced(&operands, &range), slice(&result, axis, &range));
            if let Ok(smaller) = bound(contract, &fewer, dtype)
                && smaller.padded_shape() == part.shape()
                && smaller.instructions.len() == whole.instructions.len()
            {
                (operands, result, program, ranges[axis]) = (fewer, part, smaller, range);
            }
        }
        if work(&program) > MAX_WORK {
            return Ok(None);
        }
        let (expected, gauge) = expectations(contract.formula, &operands, dtype, contract.options)?;
        let got = result.values();
        let finite: Vec<usize> =
            (0..got.len()).filter(|&index| (got[index] - expected[index].value).is_finite()).collect();
        let is_beyond = |index: &usize| {
            let place =
                index_of(*index, result.shape()).into_iter().zip(&ranges).map(|(place, range)| range.start + place);
            trial.judgement.beyond[0].contains(place_of(&place.collect::<Vec<_>>(), shape))
        };
        let wrong = finite
            .iter()
            .copied()
            .filter(|&index| !gauge.accepts(&expected[index], got[index]))
            .filter(is_beyond)
            .collect();
        let operands: Vec<Array<'static>> = operands.into_iter().map(Array::into_owned).collect();
        let replay = Replay::new(&program, &operands);
        Ok(Some(Self { operands, dtype, program, gauge, got, expected, finite, wrong, replay }))
    }

    pub fn error(&self, index: usize) -> f64 {
        self.expected[index].error_of(self.got[index])
    }

    /// The error, in allowances.
    pub fn excess(&self, index: usize) -> f64 {
        self.error(index).abs() / self.gauge.allowed(&self.expected[index])
    }

    /// Half the spacing of the result's dtype at this value.
    pub fn half_spacing(&self, value: f64) -> f64 {
        self.gauge.allowed(&Expected::of_f64(value))
    }

    /// Other values, with the allowances of the exact ones.
    pub fn moved_to(&self, values: impl IntoIterator<Item = f64>) -> Vec<Expected> {
        values.into_iter().zip(&self.expected).map(|(value, own)| Expected { value, residual: 0.0, ..*own }).collect()
    }

    /// Rounded to the result's dtype.
    pub fn stored(&self, values: Vec<f64>) -> Vec<f64> {
        values.into_iter().map(|value| self.gauge.format.value(self.gauge.format.round(value))).collect()
    }

    pub fn replayed(&self, change: &Change) -> Vec<f64> {
        self.replay.with(&self.program, change)
    }

    fn fit(&self, predicted: &[Expected]) -> Fit {
        let accepts =
            |index: usize| predicted[index].reach.is_finite() && self.gauge.accepts(&predicted[index], self.got[index]);
        let mut fit = Fit { hits: 0, misses: 0, bits: 0.0, residue: 0.0 };
        // Equal results err alike, and so bear witness only once.
        let mut seen = HashSet::new();
        for &index in self.wrong.iter().filter(|&&index| accepts(index)) {
            fit.hits += 1;
            if fit.bits < CONVINCING_BITS && seen.insert(self.got[index].to_bits()) {
                fit.bits += (2.0 * self.error(index).abs() / self.gauge.allowed(&predicted[index])).log2().max(0.0);
            }
        }
        for &index in &self.finite {
            let left = predicted[index].error_of(self.got[index]).abs() - self.half_spacing(self.got[index]);
            fit.misses += usize::from(!accepts(index));
            let share = left / self.gauge.allowed(&self.expected[index]);
            fit.residue += if share > 0.0 { share.min(1.0) } else { 0.0 };
        }
        fit
    }
}

/// The steps as a kernel takes them.
pub fn bound(contract: Contract<'_>, operands: &[Array<'_>], result: DType) -> Result<Program> {
    let signatures: Vec<_> = operands.iter().map(|operand| (operand.dtype(), operand.shape())).collect();
    Program::new(contract.formula, &signatures, Roundings::new(result, contract.options.steps)?, View::Written)
}

/// Every element's exact value and reach. The caller's progress does not count this work.
pub fn expectations(
    formula: &Formula,
    operands: &[Array<'_>],
    result: DType,
    options: &Options<'_>,
) -> Result<(Vec<Expected>, Gauge)> {
    let quiet = Options { control: Default::default(), ..*options };
    let expectation = Expectation::new(formula, operands, result, &quiet)?;
    Ok((expectation.all()?, expectation.gauge))
}

/// The bits of one element of a real array.
pub fn bits_at(array: &Array<'_>, index: usize) -> u64 {
    let size = array.dtype().size();
    Array::new(array.dtype(), &[], &array.bytes()[index * size..][..size]).map_or(0, |element| element.bits()[0])
}

/// About how many operations a program takes.
fn work(program: &Program) -> usize {
    let of_each = program.instructions.iter().map(|instruction| {
        let count = instruction.shape.iter().product::<usize>();
        match instruction.step {
            Step::Product => {
                count.saturating_mul(program.instructions[instruction.inputs[0]].shape[instruction.shape.len() - 1])
                    / PRODUCT_SPEEDUP
            }
            _ => count,
        }
    });
    of_each.fold(1, usize::saturating_add)
}
