//! Single elements of a tensor's exact value. It computes only what an element needs, and keeps what others share.

use std::collections::HashMap;
use std::rc::Rc;

use rug::Rational;

use super::real::{Effort, Real};
use crate::array::Array;
use crate::exact::blocks::bits_at;
use crate::exact::estimate::{strides_of, two_sum};
use crate::exact::graph::{Along, Pointwise};
use crate::exact::interval::{Accumulator, Interval};
use crate::exact::program::{Move, Program, Step};
use crate::exact::with_stack;
use crate::number::{Enclosed, Format};

/// What is kept is forgotten between two elements, once it is more than this many values.
const MAX_KEPT: usize = 1 << 16;

/// An instruction, and the row-major index of one of its elements.
type Element = (usize, usize);

pub struct Certifier<'a> {
    program: &'a Program,
    operands: &'a [Array<'a>],
    strides: Vec<Vec<usize>>,
    /// Whether an instruction's elements may be asked for more than once.
    is_shared: Vec<bool>,
    kept: HashMap<(Element, u32), Rc<Real>>,
    effort: Effort,
}

impl<'a> Certifier<'a> {
    pub fn new(program: &'a Program, operands: &'a [Array<'a>]) -> Self {
        let instructions = &program.instructions;
        let mut uses = vec![0; instructions.len()];
        for instruction in instructions {
            for &input in &instruction.inputs {
                let is_one_to_one =
                    matches!(instruction.step, Step::Pointwise(_)) && instructions[input].shape == instruction.shape;
                uses[input] += if is_one_to_one
                    || matches!(instruction.step, Step::Along(..) | Step::Permute(_) | Step::Move(Move::Reshape))
                {
                    1
                } else {
                    2
                };
            }
        }
        let is_shared = instructions
            .iter()
            .zip(uses)
            .map(|(instruction, uses)| uses > 1 && !matches!(instruction.step, Step::Operand(_)));
        Self {
            program,
            operands,
            strides: instructions.iter().map(|instruction| strides_of(&instruction.shape)).collect(),
            is_shared: is_shared.collect(),
            kept: HashMap::new(),
            effort: Effort { precision: 0, keeps_fractions: false },
        }
    }

    /// The element of the result at a row-major index, closely enough that its rounding to the format is certain.
    pub fn decide(&mut self, index: usize, format: Format) -> Enclosed {
        super::to_format(format, &mut |effort| {
            self.effort = effort;
            self.value((self.program.root(), index)).interval.clone()
        })
    }

    /// Frees what is kept, if that has grown large. A long row would be needed again at once, so it is left to the
    /// caller to say when.
    pub fn tidy(&mut self) {
        if self.kept.len() > MAX_KEPT {
            self.kept.clear();
        }
    }

    fn coordinate(&self, (id, index): Element, axis: usize) -> usize {
        index.checked_div(self.strides[id][axis]).map_or(0, |whole| whole % self.program.instructions[id].shape[axis])
    }

    /// The element of an input that has the same coordinates, but for zeros on the axes that are left out.
    fn aligned(&self, element: Element, place: usize, left_out: &[usize]) -> Element {
        let instructions = &self.program.instructions;
        let (instruction, input) = (&instructions[element.0], instructions[element.0].inputs[place]);
        let strides = &self.strides[input];
        let axes = (0..strides.len()).filter(|axis| !left_out.contains(axis));
        match &instruction.step {
            Step::Permute(order) => {
                (input, axes.map(|axis| self.coordinate(element, axis) * strides[order[axis]]).sum())
            }
            _ if left_out.is_empty() && instructions[input].shape == instruction.shape => (input, element.1),
            _ => (input, axes.map(|axis| self.coordinate(element, axis) * strides[axis]).sum()),
        }
    }

    /// The indices that differ from this element's only along the axes, where it has zeros.
    fn lane(&self, (id, start): Element, axes: &[usize]) -> Vec<usize> {
        let (shape, strides) = (&self.program.instructions[id].shape, &self.strides[id]);
        axes.iter().fold(vec![start], |starts, &axis| {
            starts.iter().flat_map(|start| (0..shape[axis]).map(move |place| start + place * strides[axis])).collect()
        })
    }

    fn value(&mut self, element: Element) -> Rc<Real> {
        let key = (element, self.effort.precision);
        let is_scan = matches!(self.program.instructions[element.0].step, Step::Along(op, _) if !op.is_reduction());
        if (self.is_shared[element.0] || is_scan)
            && let Some(kept) = self.kept.get(&key)
        {
            return kept.clone();
        }
        let value = with_stack(|| self.compute(element));
        if self.is_shared[element.0] {
            self.kept.insert(key, value.clone());
        }
        value
    }

    fn input(&mut self, element: Element, place: usize) -> Rc<Real> {
        self.value(self.aligned(element, place, &[]))
    }

    fn compute(&mut self, element: Element) -> Rc<Real> {
        let (instruction, effort) = (&self.program.instructions[element.0], self.effort);
        Rc::new(match &instruction.step {
            Step::Operand(index) => {
                let operand = &self.operands[*index];
                let exact = Format::of(operand.dtype()).exact(bits_at(operand, element.1));
                Interval::from_float(&exact, effort.precision).into()
            }
            Step::Constant(constant) => Real::constant(constant, effort),
            Step::Position(axis) => Real::number(self.coordinate(element, *axis) as f64, effort),
            Step::Permute(_) | Step::Expand | Step::Pointwise(Pointwise::Shift) => return self.input(element, 0),
            Step::Pointwise(op) => {
                let first = self.input(element, 0);
                if let Some(truth) = (*op == Pointwise::Select).then(|| first.truth()).flatten() {
                    return self.input(element, if truth { 1 } else { 2 });
                }
                let [b, c] = [1, 2].map(|place| {
                    if place < instruction.inputs.len() { self.input(element, place) } else { first.clone() }
                });
                Real::apply(*op, [&first, &b, &c], effort)
            }
            Step::Gather(sources) => {
                let last = instruction.shape.len() - 1;
                let ((input, start), (place, is_negated)) =
                    (self.aligned(element, 0, &[last]), sources[self.coordinate(element, last)]);
                let picked = self.value((input, start + place));
                Real::apply(if is_negated { Pointwise::Negate } else { Pointwise::Mark }, [&picked; 3], effort)
            }
            Step::Move(movement) => return self.value(self.source(*movement, element)),
            Step::Along(op, axes) => return self.along(element, *op, axes),
            Step::Product => self.product(element),
        })
    }

    fn source(&self, movement: Move, (id, index): Element) -> Element {
        let instruction = &self.program.instructions[id];
        let place_at = |index: usize| {
            let places = self.program.operand_behind(instruction.inputs[1]).map(|operand| &self.operands[operand]);
            places.map_or(0, |places| Format::of(places.dtype()).value(bits_at(places, index)) as usize)
        };
        let (input, index) = movement.source(self.program, instruction, index, place_at);
        (instruction.inputs[input], index)
    }

    #[inline(never)]
    fn along(&mut self, element: Element, op: Along, axes: &[usize]) -> Rc<Real> {
        let (first, effort) = (self.aligned(element, 0, axes), self.effort);
        let mut indices = self.lane(first, axes);
        if op == Along::RunningSumFromEnd {
            indices.reverse();
        }
        let mut sum = Sum::new(effort);
        let results: Vec<Real> = match op {
            Along::Sum | Along::Mean => {
                indices.iter().for_each(|&index| sum.add(&self.value((first.0, index))));
                let count = Real::number(if op == Along::Mean { indices.len() as f64 } else { 1.0 }, effort);
                return Rc::new(Real::apply(Pointwise::Divide, [&sum.total(), &count, &count], effort));
            }
            Along::Max => {
                let least = Real::number(f64::NEG_INFINITY, effort);
                return Rc::new(
                    indices.iter().fold(least, |top, &index| larger(&top, &self.value((first.0, index)), effort)),
                );
            }
            Along::ShareOfMax => {
                shares_of_max(&indices.iter().map(|&index| self.value((first.0, index))).collect::<Vec<_>>(), effort)
            }
            Along::RunningSum | Along::RunningSumFromEnd => {
                let running = |&index: &usize| {
                    sum.add(&self.value((first.0, index)));
                    sum.total()
                };
                indices.iter().map(running).collect()
            }
        };
        let keys = indices.into_iter().map(|index| ((element.0, index), effort.precision));
        self.kept.extend(keys.zip(results.into_iter().map(Rc::new)));
        self.kept[&(element, effort.precision)].clone()
    }

    #[inline(never)]
    fn product(&mut self, element: Element) -> Real {
        let last = self.strides[element.0].len() - 1;
        let [(a, a_stride), (b, b_stride)] = [(0, last), (1, last - 1)].map(|(place, axis)| {
            let first = self.aligned(element, place, &[axis]);
            (first, self.strides[first.0][axis])
        });
        let (depth, mut sum) = (self.program.instructions[a.0].shape[last], Sum::new(self.effort));
        if let Some((row, column)) = self.short_floats(a, a_stride, depth).zip(self.short_floats(b, b_stride, depth)) {
            exact_dot(&row, &column, &mut |part| sum.add(&Real::number(part, self.effort)));
            return sum.total();
        }
        for place in 0..depth {
            let (a, b) = (self.value((a.0, a.1 + place * a_stride)), self.value((b.0, b.1 + place * b_stride)));
            sum.add_product(&a, &b);
        }
        sum.total()
    }

    /// A row or a column that is read straight from an operand, if its products are finite and exact in f64.
    fn short_floats(&self, first: Element, stride: usize, count: usize) -> Option<Vec<f64>> {
        let mut ends = [first, (first.0, first.1 + if count > 1 { stride } else { 0 })];
        while matches!(self.program.instructions[ends[0].0].step, Step::Permute(_)) {
            ends = ends.map(|element| self.aligned(element, 0, &[]));
        }
        let index = self.program.operand_behind(ends[0].0)?;
        let (operand, start, stride) = (&self.operands[index], ends[0].1, ends[1].1 - ends[0].1);
        let format = Some(Format::of(operand.dtype())).filter(|format| 2 * format.precision <= f64::MANTISSA_DIGITS)?;
        let values: Vec<f64> = (0..count).map(|place| format.value(bits_at(operand, start + place * stride))).collect();
        values.iter().all(|value| value.is_finite()).then_some(values)
    }
}

/// Gives numbers whose sum is exactly the dot product. Most often there are only two.
fn exact_dot(row: &[f64], column: &[f64], part: &mut dyn FnMut(f64)) {
    let (mut high, mut low) = (0.0, 0.0);
    for (a, b) in row.iter().zip(column) {
        let (sum, lost) = two_sum(high, a * b);
        let (correction, rest) = two_sum(low, lost);
        (high, low) = (sum, correction);
        if rest != 0.0 {
            part(rest);
        }
    }
    part(high);
    part(low);
}

fn larger(a: &Real, b: &Real, effort: Effort) -> Real {
    Real::apply(Pointwise::Maximum, [a, b, b], effort)
}

fn shares_of_max(lane: &[Rc<Real>], effort: Effort) -> Vec<Real> {
    let top = lane.iter().fold(Real::number(f64::NEG_INFINITY, effort), |top, other| larger(&top, other, effort));
    let ties: Vec<Option<bool>> = lane.iter().map(|other| Real::holds(Pointwise::Equal, other, &top)).collect();
    let rivals = ties.iter().filter(|&&tie| tie != Some(false)).count();
    let (one, count) = (Real::number(1.0, effort), Real::number(rivals as f64, effort));
    let share = |tie: &Option<bool>| match tie {
        _ if top.interval.is_nan() => top.clone(),
        Some(false) => Real::number(0.0, effort),
        _ if rivals == 1 || !ties.contains(&None) => Real::apply(Pointwise::Divide, [&one, &count, &count], effort),
        _ => Real::undecided_truth(effort),
    };
    ties.iter().map(share).collect()
}

/// A running sum of intervals, and of their fractions for as long as every term has one.
struct Sum {
    intervals: Accumulator,
    fraction: Option<Rational>,
    effort: Effort,
}

impl Sum {
    fn new(effort: Effort) -> Self {
        Self {
            intervals: Accumulator::new(effort.precision),
            fraction: effort.keeps_fractions.then(Rational::new),
            effort,
        }
    }

    fn add(&mut self, term: &Real) {
        self.intervals.add(&term.interval);
        self.fraction = self.fraction.take().and_then(|sum| Some(sum + &*term.fraction()?));
    }

    fn add_product(&mut self, a: &Real, b: &Real) {
        self.intervals.add_product(&a.interval, &b.interval);
        self.fraction =
            self.fraction.take().and_then(|sum| Some(sum + Rational::from(&*a.fraction()? * &*b.fraction()?)));
    }

    fn total(&self) -> Real {
        Real::sharpened(self.intervals.total(), self.effort, || self.fraction.clone())
    }
}
