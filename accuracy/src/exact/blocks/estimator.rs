//! Runs the fast evaluator on one block after another, and keeps what the next block may need again.

use std::rc::Rc;
use std::sync::OnceLock;

use super::load::load;
use super::{Region, shaking, tiling};
use crate::array::Array;
use crate::exact::estimate::{self, Estimate, Field, Mode, RightFactor};
use crate::exact::program::{Program, Step};
use crate::exact::with_stack;

/// A sum or a product whose input has more elements than this is computed in pieces.
const MAX_INPUT: usize = 1 << 17;

/// What was computed for one instruction lately, each with the block that last used it.
struct Recent<T>(Vec<(Region, Rc<T>, u64)>);

impl<T> Recent<T> {
    /// Where the region is new, the entries of earlier blocks are freed, so that its memory can be theirs.
    fn find(&mut self, region: &Region, block: u64) -> Option<Rc<T>> {
        if let Some((_, found, last_used)) = self.0.iter_mut().find(|(known, ..)| known == region) {
            *last_used = block;
            return Some(found.clone());
        }
        self.0.retain(|(.., last_used)| *last_used == block);
        None
    }

    fn keep(&mut self, region: &Region, value: T, block: u64) -> Rc<T> {
        let value = Rc::new(value);
        self.0.push((region.clone(), value.clone(), block));
        value
    }
}

pub struct Estimator<'a> {
    pub(super) program: &'a Program,
    pub(super) operands: &'a [Array<'a>],
    pub(super) mode: Mode,
    /// For each instruction that is a stage, all of it. Every thread shares them.
    stages: &'a [OnceLock<Field>],
    /// Which run with random errors this is, if it is one.
    run: Option<u64>,
    /// On the reach of each element of the result, or empty.
    limits: &'a [f64],
    fields: Vec<Recent<Field>>,
    right_factors: Vec<Recent<RightFactor>>,
    /// Counts the blocks, and the pieces of large sums.
    block: u64,
}

impl<'a> Estimator<'a> {
    pub(super) fn new(
        program: &'a Program,
        operands: &'a [Array<'a>],
        mode: Mode,
        stages: &'a [OnceLock<Field>],
        run: Option<u64>,
    ) -> Self {
        let fields = program.instructions.iter().map(|_| Recent(Vec::new())).collect();
        let right_factors = program.instructions.iter().map(|_| Recent(Vec::new())).collect();
        Self { program, operands, mode, stages, run, limits: &[], fields, right_factors, block: 0 }
    }

    pub(super) fn limited_to(self, limits: &'a [f64]) -> Self {
        Self { limits, ..self }
    }

    /// A block of the result.
    pub fn estimate(&mut self, region: &Region) -> Rc<Field> {
        self.block += 1;
        let mut field = self.field(self.program.root(), region);
        if !self.limits.is_empty() {
            let flushed = if self.mode == Mode::MayFlush { f32::MIN_POSITIVE.into() } else { 0.0 };
            let indices = region.indices(self.program.padded_shape());
            for (reach, index) in Rc::make_mut(&mut field).reaches.iter_mut().zip(indices) {
                // A limit that is NaN leaves the reach as it is.
                *reach = reach.min(self.limits[index] + flushed);
            }
        }
        field
    }

    /// A block of a stage.
    pub(super) fn part_of_stage(&mut self, id: usize, region: &Region) -> Field {
        self.block += 1;
        self.in_pieces(id, region)
    }

    pub(super) fn stage(&self, id: usize) -> &'a Field {
        self.stages[id].get_or_init(|| {
            let mut own = Self::new(self.program, self.operands, self.mode, self.stages, self.run);
            let mut whole = Field::filled(&self.program.instructions[id].shape, Estimate::default());
            for block in tiling::blocks(self.program, id) {
                whole.paste(&with_stack(|| own.part_of_stage(id, &block)), block.ranges());
            }
            whole
        })
    }

    pub(super) fn field(&mut self, id: usize, region: &Region) -> Rc<Field> {
        if let Some(field) = self.fields[id].find(region, self.block) {
            return field;
        }
        let field = match self.program.instructions[id].is_stage {
            true => self.stage(id).sliced(region.ranges()),
            false => with_stack(|| self.in_pieces(id, region)),
        };
        self.fields[id].keep(region, field, self.block)
    }

    pub(super) fn input(&mut self, id: usize, place: usize, region: &Region) -> Rc<Field> {
        self.field(self.program.instructions[id].inputs[place], &region.of_input(self.program, id, place))
    }

    fn in_pieces(&mut self, id: usize, region: &Region) -> Field {
        let (step, shape) = (&self.program.instructions[id].step, region.shape());
        let free_axes = match step {
            Step::Product => shape.len() - 1,
            Step::Along(op, _) if op.is_reduction() => shape.len(),
            _ => 0,
        };
        let axis = (0..free_axes).find(|&axis| shape[axis] > 1);
        let Some(axis) = axis.filter(|_| region.of_input(self.program, id, 0).count() > MAX_INPUT) else {
            return self.compute(id, region);
        };
        let [first, second] = region.halves(axis).map(|half| {
            self.block += 1;
            self.in_pieces(id, &half)
        });
        first.joined(&second, axis)
    }

    fn compute(&mut self, id: usize, region: &Region) -> Field {
        let (instruction, shape) = (&self.program.instructions[id], region.shape());
        let noise = &instruction.noise;
        let mut field = match (&instruction.step, instruction.known) {
            (Step::Constant(_), known) | (_, known @ Some(_)) => Field::filled(&shape, known.unwrap_or_default()),
            (Step::Operand(index), _) => load(&self.operands[*index], region),
            (Step::Position(axis), _) => {
                Field::exact(&shape, region.ranges()[*axis].clone().map(|place| place as f64).collect())
            }
            (Step::Pointwise(op), _) => {
                let inputs: Vec<Rc<Field>> =
                    (0..instruction.inputs.len()).map(|place| self.input(id, place, region)).collect();
                estimate::pointwise(*op, &inputs.iter().map(Rc::as_ref).collect::<Vec<_>>(), &shape, noise)
            }
            (Step::Along(_, axes), _) if region.widened(axes, &instruction.shape) != *region => {
                let whole = region.widened(axes, &instruction.shape);
                let field = if instruction.is_stage { self.compute(id, &whole).into() } else { self.field(id, &whole) };
                return field.sliced(&region.within(&whole));
            }
            (Step::Along(op, axes), _) => estimate::along(*op, axes, &self.input(id, 0, region), noise),
            (Step::Product, _) => {
                self.right_factor(id, region).times(&self.input(id, 0, region), &shape, noise, self.mode)
            }
            (Step::Permute(order), _) => return self.input(id, 0, region).permuted(order),
            (Step::Move(movement), _) => return self.moved(*movement, id, region),
            (Step::Expand, _) => return self.input(id, 0, region).expanded(&shape),
            (Step::Gather(sources), _) => {
                return self.input(id, 0, region).picked(&sources[region.ranges()[shape.len() - 1].clone()]);
            }
        };
        match self.run {
            Some(run) => shaking::shake(&mut field, run, id, instruction),
            None => self.mode.adjust(&mut field, instruction),
        }
        field
    }

    fn right_factor(&mut self, id: usize, region: &Region) -> Rc<RightFactor> {
        let (instruction, needed) = (&self.program.instructions[id], region.of_input(self.program, id, 1));
        if let Some(factor) = self.right_factors[id].find(&needed, self.block) {
            return factor;
        }
        let factor = RightFactor::new(&self.field(instruction.inputs[1], &needed), &instruction.noise, self.mode);
        self.right_factors[id].keep(&needed, factor, self.block)
    }
}
