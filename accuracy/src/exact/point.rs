//! An elementwise formula at single points, for sweeps of billions of them.

use rug::Float;
use smallvec::SmallVec;

use super::certain::{self, Effort, Real};
use super::estimate::{self, Estimate, Field, Mode};
use super::formula::Formula;
use super::graph::Pointwise;
use super::interval::Interval;
use super::program::{Noise, Program, Roundings, Signature, Step, View};
use crate::error::{Error, Result};
use crate::number::{DType, Enclosed, Format, two_to};
use crate::support::vectorised;

/// Past these sizes a result of f32 or less has long overflowed or vanished, and only its sign counts.
const FAR_ABOVE: f64 = 1e150;
const FAR_BELOW: f64 = 1e-150;

fn bind(formula: &Formula, dtypes: &[DType], roundings: Roundings, view: View) -> Result<Program> {
    if !formula.is_elementwise() {
        return Err(Error::refused(format!("{formula} is not elementwise, so it has no value at a single point")));
    }
    let scalars: Vec<Signature<'_>> = dtypes.iter().map(|&dtype| (dtype, &[][..])).collect();
    Program::new(formula, &scalars, roundings, view)
}

/// Each input's result, and the last one again in place of those that the instruction does not have.
fn inputs_of<'a, T>(inputs: &[usize], results: &'a [T]) -> [&'a T; 3] {
    let last = inputs.len() - 1;
    [&results[inputs[0]], &results[inputs[last.min(1)]], &results[inputs[last]]]
}

/// The exact value of an elementwise formula. Every method takes one value or column for each operand.
#[derive(Clone, Debug)]
pub struct PointFormula(Program);

impl PointFormula {
    /// The relative error that [`screen`](Self::screen) stays within.
    pub const SCREEN_ERROR: f64 = two_to(-40);

    pub fn new(formula: &Formula) -> Result<Self> {
        let mut program = bind(formula, &vec![DType::F64; formula.operands().len()], Roundings::ANY, View::Exact)?;
        program.instructions.iter_mut().for_each(|instruction| instruction.noise = Noise::NONE);
        Ok(Self(program))
    }

    /// The value at a precision. One that lies far below every dtype may be given as an inexact zero.
    pub fn exact(&self, operands: &[Float], precision: u32) -> Enclosed {
        certain::to_precision(precision, &mut |effort| self.interval(operands, effort))
    }

    /// The value, closely enough that its rounding to the format is certain. Unlike [`exact`](Self::exact) at any
    /// precision, this also settles a value that is ever so slightly short of a tie.
    pub fn decide(&self, operands: &[Float], format: Format) -> Enclosed {
        certain::to_format(format, &mut |effort| self.interval(operands, effort))
    }

    fn interval(&self, operands: &[Float], effort: Effort) -> Interval {
        let mut results: Vec<Real> = Vec::with_capacity(self.0.instructions.len());
        for instruction in &self.0.instructions {
            results.push(match &instruction.step {
                Step::Operand(index) => Interval::from_float(&operands[*index], effort.precision).into(),
                Step::Constant(constant) => Real::constant(constant, effort),
                Step::Pointwise(op) => Real::apply(*op, inputs_of(&instruction.inputs, &results), effort),
                _ => Interval::undecided(effort.precision).into(),
            });
        }
        results.swap_remove(self.0.root()).interval
    }

    /// The values in f64, for results no wider than f32. Where the running error bound is past
    /// [`SCREEN_ERROR`](Self::SCREEN_ERROR), it gives `unsure`. It gives an infinity only where the value is one.
    pub fn screen(&self, columns: &[&[f64]], results: &mut [f64], unsure: f64) {
        const CHUNK: usize = 1024;
        for (chunk, results) in results.chunks_mut(CHUNK).enumerate() {
            let field = self.field(columns, chunk * CHUNK, results.len());
            for (index, result) in results.iter_mut().enumerate() {
                let estimate @ Estimate { value, bound, .. } = field.get(index.min(field.count() - 1));
                let is_sure = bound == 0.0
                    || 2.0 * bound <= Self::SCREEN_ERROR * value.abs()
                    || value.abs() + bound < FAR_BELOW
                    || value.abs() > FAR_ABOVE && (estimate.is_huge() || 2.0 * bound < value.abs());
                *result = if is_sure { value } else { unsure };
            }
        }
    }

    fn field(&self, columns: &[&[f64]], start: usize, length: usize) -> Field {
        let mut results: Vec<Field> = Vec::with_capacity(self.0.instructions.len());
        for instruction in &self.0.instructions {
            results.push(match (&instruction.step, instruction.known) {
                (Step::Operand(index), _) => Field::exact(&[length], columns[*index][start..][..length].to_vec()),
                (Step::Pointwise(op), None) => {
                    let inputs = inputs_of(&instruction.inputs, &results);
                    estimate::pointwise(*op, &inputs[..instruction.inputs.len()], &[length], &instruction.noise)
                }
                (_, known) => Field::filled(&[1], known.unwrap_or_default()),
            });
        }
        results.swap_remove(self.0.root())
    }
}

/// The reach of an elementwise formula's steps, one point at a time.
#[derive(Clone, Debug)]
pub struct PointEstimator {
    program: Program,
    /// The constants' estimates, with room for the others.
    start: Vec<Estimate>,
    /// Each operand's instruction and its index.
    operands: Vec<(usize, usize)>,
    /// The instructions that compute, with their operations and inputs.
    steps: Vec<(usize, Pointwise, [usize; 3])>,
}

impl PointEstimator {
    pub fn new(formula: &Formula, dtypes: &[DType], roundings: Roundings) -> Result<Self> {
        let program = bind(formula, dtypes, roundings, View::Written)?;
        let (mut operands, mut steps, ids) = (Vec::new(), Vec::new(), Vec::from_iter(0..=program.root()));
        for (id, instruction) in program.instructions.iter().enumerate() {
            match (&instruction.step, instruction.known) {
                (Step::Operand(index), _) => operands.push((id, *index)),
                (Step::Pointwise(op), None) => {
                    steps.push((id, *op, inputs_of(&instruction.inputs, &ids).map(|&id| id)))
                }
                _ => (),
            }
        }
        let start = program.instructions.iter().map(|instruction| instruction.known.unwrap_or_default()).collect();
        Ok(Self { program, start, operands, steps })
    }

    pub fn program(&self) -> &Program {
        &self.program
    }

    /// It follows the formula as written, so the value is no substitute for the exact one.
    pub fn estimate(&self, operands: &[f64], mode: Mode) -> Estimate {
        let mut results = SmallVec::<[Estimate; 32]>::from_slice(&self.start);
        let (results, instructions) = (&mut results[..], &self.program.instructions);
        self.operands.iter().for_each(|&(id, index)| results[id] = Estimate::exact(operands[index]));
        if mode != Mode::Plain {
            results
                .iter_mut()
                .zip(instructions)
                .for_each(|(given, instruction)| *given = mode.adjusted(*given, instruction));
        }
        // For the fused multiply-add.
        vectorised(
            #[inline(always)]
            || {
                for &(id, op, [a, b, c]) in &self.steps {
                    results[id] =
                        estimate::apply_inline(op, [results[a], results[b], results[c]], &instructions[id].noise);
                    if mode != Mode::Plain {
                        results[id] = mode.adjusted(results[id], &instructions[id]);
                    }
                }
            },
        );
        results[self.program.root()]
    }
}
