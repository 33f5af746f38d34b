//! Runs a reference's steps in f64 with one fault planted in them, to predict the results of a kernel that has it.

use std::borrow::Cow;

use super::summation::Adder;
use crate::array::Array;
use crate::exact::graph::{Along, Pointwise};
use crate::exact::{Instruction, Precision, Program, Step, binade};
use crate::number::two_to;

/// A way to drop bits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Narrowing {
    Rounded(Precision),
    /// Towards zero, to so many significant bits.
    Cut(u32),
    /// Towards zero by as much as that takes on average.
    MeanOfCut(u32),
}

impl Narrowing {
    pub fn function(self) -> impl Fn(f64) -> f64 + Copy {
        let limits = if let Self::Rounded(precision) = self { precision } else { Precision::F64 }.limits();
        move |value: f64| match self {
            Self::Cut(bits) if value.is_normal() => cut(value, binade(value.abs()) * two_to(1 - bits as i32)),
            Self::MeanOfCut(bits) if value.is_normal() => {
                value - (binade(value.abs()) * two_to(-(bits as i32))).copysign(value)
            }
            _ => limits.round(value),
        }
    }
}

/// The multiple of `unit` that is next towards zero.
pub fn cut(value: f64, unit: f64) -> f64 {
    (value / unit).trunc() * unit
}

/// A fault in some of a program's instructions.
#[derive(Clone, Debug)]
pub enum Change {
    /// Their results lose bits.
    Results(Vec<usize>, Narrowing),
    /// The factors of these matrix products do.
    Factors(Vec<usize>, Narrowing),
    /// These sums, scans and products add in this way.
    Sums(Vec<usize>, Adder),
}

/// Every instruction's values when nothing is changed.
pub struct Replay(Vec<Vec<f64>>);

impl Replay {
    pub fn new(program: &Program, operands: &[Array<'_>]) -> Self {
        let mut values: Vec<Vec<f64>> = Vec::new();
        for instruction in &program.instructions {
            let inputs: Vec<&[f64]> = instruction.inputs.iter().map(|&input| &*values[input]).collect();
            values.push(match instruction.step {
                Step::Operand(index) => operands[index].values(),
                _ => run(program, instruction, &inputs, Adder::Exact),
            });
        }
        Self(values)
    }

    /// The result. Only what the change affects is computed again.
    pub fn with(&self, program: &Program, change: &Change) -> Vec<f64> {
        let narrowed = |values: &[f64], narrowing: &Narrowing| -> Vec<f64> {
            values.iter().copied().map(narrowing.function()).collect()
        };
        let mut values: Vec<Cow<'_, [f64]>> = Vec::new();
        for (id, instruction) in program.instructions.iter().enumerate() {
            let inputs: Vec<&[f64]> = instruction.inputs.iter().map(|&input| &*values[input]).collect();
            let is_affected = instruction.inputs.iter().any(|&input| matches!(values[input], Cow::Owned(_)));
            let own = match change {
                Change::Sums(ids, adder) if ids.contains(&id) => run(program, instruction, &inputs, *adder).into(),
                Change::Factors(ids, narrowing) if ids.contains(&id) => {
                    let [a, b] = [0, 1].map(|factor| narrowed(inputs[factor], narrowing));
                    run(program, instruction, &[&a, &b], Adder::Exact).into()
                }
                _ if is_affected => run(program, instruction, &inputs, Adder::Exact).into(),
                _ => Cow::Borrowed(&*self.0[id]),
            };
            values.push(match change {
                Change::Results(ids, narrowing) if ids.contains(&id) => narrowed(&own, narrowing).into(),
                _ => own,
            });
        }
        values.swap_remove(program.root()).into_owned()
    }
}

fn strides(shape: &[usize]) -> Vec<usize> {
    (0..shape.len()).map(|axis| if shape[axis] == 1 { 0 } else { shape[axis + 1..].iter().product() }).collect()
}

/// Σ index·stride, for each index of the shape in row-major order.
fn offsets(shape: &[usize], strides: &[usize]) -> Vec<usize> {
    shape.iter().zip(strides).filter(|(size, _)| **size != 1).fold(vec![0], |outer, (&size, &stride)| {
        outer.into_iter().flat_map(|start| (0..size).map(move |index| start + index * stride)).collect()
    })
}

fn picked(values: &[f64], shape: &[usize], strides: &[usize]) -> Vec<f64> {
    offsets(shape, strides).into_iter().map(|offset| values[offset]).collect()
}

fn run(program: &Program, instruction: &Instruction, inputs: &[&[f64]], adder: Adder) -> Vec<f64> {
    let shape = &instruction.shape;
    let shape_of = |input: usize| &*program.instructions[instruction.inputs[input]].shape;
    let spread = |input: usize| match shape_of(input) {
        own if own == shape => Cow::Borrowed(inputs[input]),
        own => picked(inputs[input], shape, &strides(own)).into(),
    };
    match &instruction.step {
        Step::Operand(_) | Step::Constant(_) => vec![instruction.known.map_or(f64::NAN, |known| known.value)],
        Step::Position(axis) => (0..shape[*axis]).map(|place| place as f64).collect(),
        Step::Expand => spread(0).into_owned(),
        Step::Permute(order) => {
            let own = strides(shape_of(0));
            picked(inputs[0], shape, &order.iter().map(|&axis| own[axis]).collect::<Vec<_>>())
        }
        Step::Gather(sources) => {
            let rows = inputs[0].chunks(shape_of(0)[shape.len() - 1]);
            rows.flat_map(|row| sources.iter().map(|&(place, negates)| if negates { -row[place] } else { row[place] }))
                .collect()
        }
        Step::Move(movement) => {
            // A planted rounding may take a place past the end.
            let source = |element| movement.source(program, instruction, element, |index| inputs[1][index] as usize);
            let sources = (0..shape.iter().product()).map(source);
            sources.map(|(input, index)| inputs[input].get(index).copied().unwrap_or(f64::NAN)).collect()
        }
        Step::Pointwise(op) => {
            let all: Vec<Cow<'_, [f64]>> = (0..inputs.len()).map(spread).collect();
            let [a, b, c] = [0, 1, 2].map(|input: usize| &*all[input.min(all.len() - 1)]);
            a.iter().zip(b).zip(c).map(|((&a, &b), &c)| pointwise(*op, a, b, c)).collect()
        }
        Step::Along(along, axes) => lanes(*along, axes, inputs[0], shape_of(0), adder),
        Step::Product => product([inputs[0], inputs[1]], [shape_of(0), shape_of(1)], shape, adder),
    }
}

fn pointwise(op: Pointwise, a: f64, b: f64, c: f64) -> f64 {
    match op {
        Pointwise::Add => a + b,
        Pointwise::Subtract => a - b,
        Pointwise::Multiply => a * b,
        Pointwise::Divide => a / b,
        Pointwise::Power => a.powf(b),
        Pointwise::Atan2 => a.atan2(b),
        Pointwise::Hypot => a.hypot(b),
        Pointwise::Maximum => a.max(b),
        Pointwise::Minimum => a.min(b),
        Pointwise::Less => f64::from(a < b),
        Pointwise::AtMost => f64::from(a <= b),
        Pointwise::Equal => f64::from(a == b),
        Pointwise::Negate => -a,
        Pointwise::Function(function) => (function.value)(a),
        Pointwise::Select if a == 0.0 => c,
        Pointwise::Select => b,
        Pointwise::Mark | Pointwise::Shift | Pointwise::Restated => a,
    }
}

fn lanes(along: Along, axes: &[usize], values: &[f64], shape: &[usize], adder: Adder) -> Vec<f64> {
    let part = |is_inside: bool| {
        let sizes: Vec<usize> =
            (0..shape.len()).map(|axis| if axes.contains(&axis) == is_inside { shape[axis] } else { 1 }).collect();
        offsets(&sizes, &strides(shape))
    };
    let (starts, steps) = (part(false), part(true));
    let mut results = if along.is_reduction() { Vec::new() } else { vec![0.0; values.len()] };
    for start in starts {
        let mut lane: Vec<f64> = steps.iter().map(|step| values[start + step]).collect();
        let top = || lane.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        match along {
            Along::Sum => results.push(adder.total(&lane)),
            Along::Mean => results.push(adder.total(&lane) / lane.len() as f64),
            Along::Max => results.push(top()),
            Along::ShareOfMax => {
                let top = top();
                let ties = lane.iter().filter(|&&value| value == top).count() as f64;
                lane.iter_mut().for_each(|value| *value = f64::from(*value == top) / ties);
            }
            Along::RunningSum => adder.scan(&mut lane),
            Along::RunningSumFromEnd => {
                lane.reverse();
                adder.scan(&mut lane);
                lane.reverse();
            }
        }
        if !along.is_reduction() {
            steps.iter().zip(lane).for_each(|(step, value)| results[start + step] = value);
        }
    }
    results
}

fn product([a, b]: [&[f64]; 2], shapes: [&[usize]; 2], shape: &[usize], adder: Adder) -> Vec<f64> {
    let (batch, length) = (shape.len() - 2, shapes[0][shape.len() - 1]);
    let (height, width) = (shape[batch], shape[batch + 1]);
    let [left, right] = shapes.map(|own| offsets(&shape[..batch], &strides(own)));
    let (mut results, mut terms) = (Vec::new(), vec![0.0; length]);
    for (left, right) in left.into_iter().zip(right) {
        let columns = picked(&b[right..], &[width, length], &[1, width]);
        for (row, column) in (0..height).flat_map(|row| (0..width).map(move |column| (row, column))) {
            let pairs = a[left + row * length..].iter().zip(&columns[column * length..]);
            terms.iter_mut().zip(pairs).for_each(|(term, (a, b))| *term = a * b);
            results.push(adder.total(&terms));
        }
    }
    results
}

/// How many terms an instruction adds up, if it adds.
pub fn term_count(program: &Program, instruction: &Instruction) -> Option<usize> {
    let shape = &program.instructions[*instruction.inputs.first()?].shape;
    match &instruction.step {
        Step::Product => shape.last().copied(),
        Step::Along(Along::Max | Along::ShareOfMax, _) => None,
        Step::Along(_, axes) => Some(axes.iter().map(|&axis| shape[axis]).product()),
        _ => None,
    }
}
