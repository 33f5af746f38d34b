//! Evaluates a formula on tensors, one block of its result at a time, so that no large intermediate is ever whole.

mod estimator;
mod load;
mod movement;
mod tiling;

use std::sync::{Mutex, OnceLock, PoisonError};

pub use estimator::Estimator;
pub use load::{bits_at, values_of};
use rayon::prelude::*;
pub use tiling::Region;

use super::certain::Certifier;
use super::estimate::{Estimate, Field, Mode};
use super::formula::Formula;
use super::program::{Move, Program, Roundings, Signature, Step, View};
use crate::array::Array;
use crate::error::{Error, Result};
use crate::support::Control;

/// A formula with its operands.
pub struct Evaluation<'a> {
    /// In the programs' padded shapes.
    operands: Vec<Array<'a>>,
    both: Program,
    exact: Program,
    written: Program,
    /// For each mode and each instruction.
    stages: [OnceLock<Vec<OnceLock<Field>>>; Mode::COUNT],
}

impl<'a> Evaluation<'a> {
    pub fn new(formula: &Formula, operands: &'a [Array<'_>], roundings: Roundings) -> Result<Self> {
        let signatures: Vec<Signature<'_>> =
            operands.iter().map(|operand| (operand.dtype(), operand.shape())).collect();
        let program = |view| Program::new(formula, &signatures, roundings, view);
        let (both, exact, written) = (program(View::Both)?, program(View::Exact)?, program(View::Written)?);
        check_places(formula, &both, operands)?;
        let operands = operands.iter().map(|operand| {
            let ones = vec![1; both.padded_shape().len() - operand.shape().len()];
            operand.view().reshaped(&[&ones, operand.shape()].concat())
        });
        Ok(Self { operands: operands.collect::<Result<_>>()?, both, exact, written, stages: Default::default() })
    }

    pub fn program(&self) -> &Program {
        &self.both
    }

    /// Blocks that cover the result. Neighbours in the list share the most work.
    pub fn blocks(&self) -> Vec<Region> {
        tiling::blocks(&self.both, self.both.root())
    }

    /// For one thread.
    pub fn estimator(&self, mode: Mode) -> Estimator<'_> {
        let (program, stages) = self.in_mode(mode);
        Estimator::new(program, &self.operands, mode, stages)
    }

    fn in_mode(&self, mode: Mode) -> (&Program, &[OnceLock<Field>]) {
        let program = if mode.is_as_written() { &self.written } else { &self.both };
        (program, self.stages[mode as usize].get_or_init(|| vec![OnceLock::new(); program.instructions.len()]))
    }

    /// Computes the stages on all threads. Without this, the first estimator that needs one computes it alone.
    pub fn prepare(&self, control: Control<'_>) -> Result<()> {
        let (program, stages) = self.in_mode(Mode::Plain);
        for (id, instruction) in program.instructions.iter().enumerate() {
            if !instruction.is_stage || stages[id].get().is_some() {
                continue;
            }
            let (blocks, whole) = (tiling::blocks(program, id), Field::filled(&instruction.shape, Estimate::default()));
            let whole = Mutex::new(whole);
            blocks.par_chunks(blocks.len().div_ceil(rayon::current_num_threads()).max(1)).try_for_each(|run| {
                let mut estimator = self.estimator(Mode::Plain);
                run.iter().try_for_each(|block| {
                    let part = estimator.part_of_stage(id, block);
                    whole.lock().unwrap_or_else(PoisonError::into_inner).paste(&part, block.ranges());
                    control.proceed()
                })
            })?;
            stages[id].get_or_init(|| whole.into_inner().unwrap_or_else(PoisonError::into_inner));
        }
        Ok(())
    }

    /// For one thread.
    pub fn certifier(&self) -> Certifier<'_> {
        Certifier::new(&self.exact, &self.operands)
    }

    /// About how many operations on intervals the certifier needs for one element.
    pub fn work_of_one_element(&self) -> u64 {
        tiling::work_of_one_element(&self.exact)
    }

    /// Whether [`Mode::Systematic`] gives anything other than [`Mode::Plain`].
    pub fn has_errors_that_average_out(&self) -> bool {
        self.both
            .instructions
            .iter()
            .any(|instruction| instruction.step == Step::Product && instruction.noise.summation.is_last)
    }
}

/// The evaluators take it that every place in the index of a gather exists.
fn check_places(formula: &Formula, program: &Program, operands: &[Array<'_>]) -> Result<()> {
    for instruction in &program.instructions {
        if let Step::Move(Move::Take(axis)) = instruction.step
            && let Some(index) = program.operand_behind(instruction.inputs[1])
        {
            let size = program.instructions[instruction.inputs[0]].shape[axis];
            let exists = |place: &f64| (0.0..size as f64).contains(place) && place.fract() == 0.0;
            if let Some(place) = operands[index].values().into_iter().find(|place| !exists(place)) {
                let name = &formula.operands()[index];
                return Err(Error::refused(format!("the index {name} holds {place}, but its axis has {size} places")));
            }
        }
    }
    Ok(())
}
