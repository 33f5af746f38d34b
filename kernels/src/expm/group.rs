//! Solves a few matrices that lie side by side as f64, on one instruction set.

use bytemuck::cast_slice_mut;

use super::enclosure::{Request, TooMuchWork};
use super::method::{self, Goal, Solved};
use super::problem::{MAX_TILED_ORDER, Problem};
use super::product::{ANY_ROWS, Route, Shape};
use crate::error::{Error, Result};
use crate::lanes::{Isa, Register, Task, register_bytes, run_task};

/// A row of up to this many f64 fits one register of AVX2.
const AVX2_LANES: usize = 4;

/// The operands of a group follow each other, and each is as long as the results.
#[derive(Clone, Copy)]
pub struct GroupSolver<'a> {
    problem: &'a Problem,
    isa: Isa,
    /// Whether threads may share a large product.
    parallel: bool,
}

impl<'a> GroupSolver<'a> {
    pub fn new(problem: &'a Problem, isa: Isa, parallel: bool) -> Self {
        // AVX-512's registers would be half empty.
        let isa = if isa == Isa::Avx512 && problem.embedding.size() <= AVX2_LANES { Isa::Avx2 } else { isa };
        Self { problem, isa, parallel }
    }

    fn shape(&self, lanes: usize, is_split: bool) -> Shape {
        let embedding = &self.problem.embedding;
        let route = match embedding.order {
            ..=MAX_TILED_ORDER => Route::Tiles,
            _ if is_split => Route::Split { parallel: self.parallel },
            _ => Route::Gemm { parallel: self.parallel },
        };
        Shape::new(embedding.size(), lanes, embedding.is_complex, route)
    }

    /// What [`attempt`](Self::attempt) needs, aligned to a cache line and zeroed before its first use.
    pub fn scratch_bytes(&self, is_split: bool) -> usize {
        let register = register_bytes(self.isa);
        let lane = if self.problem.is_in_f32 { size_of::<f32>() } else { size_of::<f64>() };
        method::scratch_registers(self.shape(register / lane, is_split)).saturating_mul(register)
    }

    /// Solves what floating point can, and returns the places of the other matrices. Past [`MAX_TILED_ORDER`], only an
    /// attempt with `is_split` has products in twice the precision.
    pub fn attempt(&self, operands: &[f64], results: &mut [f64], scratch: &mut [u8], is_split: bool) -> Vec<usize> {
        let mut unsettled = Vec::new();
        run_task(self.isa, Group { solver: *self, operands, results, scratch, is_split, unsettled: &mut unsettled });
        unsettled
    }

    /// Solves the matrix at `index` in ball arithmetic. The group starts at matrix `first` of its batch.
    pub fn last_resort(&self, first: usize, index: usize, operands: &[f64], results: &mut [f64]) -> Result<()> {
        let Problem { ref embedding, goal: Goal::Within(limit), max, .. } = *self.problem else { return Ok(()) };
        let length = embedding.order.pow(2) << u32::from(embedding.is_complex);
        let own: Vec<&[f64]> = operands.chunks(results.len()).map(|all| &all[index * length..][..length]).collect();
        let request = Request { embedding, limit, max, parallel: self.parallel };
        request.solve(&own, &mut results[index * length..][..length]).map_err(|TooMuchWork(bits)| {
            let largest = own[0].iter().fold(0.0, |largest, entry| entry.abs().max(largest));
            Error::MatrixTooHard { index: first + index, order: embedding.order, largest, bits }
        })
    }
}

struct Group<'a> {
    solver: GroupSolver<'a>,
    /// One after the other, each as long as the results.
    operands: &'a [f64],
    results: &'a mut [f64],
    scratch: &'a mut [u8],
    is_split: bool,
    /// The places of the matrices that have no result yet.
    unsettled: &'a mut Vec<usize>,
}

impl Task for Group<'_> {
    #[inline(always)]
    fn run<F32: Register, F64: Register>(self) {
        if self.solver.problem.is_in_f32 {
            let shape = self.solver.shape(F32::WIDTH, false);
            return self.each::<F32, ANY_ROWS>(shape);
        }
        // Portable code gets no fixed shapes, which would cost build time and gain little.
        let shape = self.solver.shape(F64::WIDTH, self.is_split);
        if const { F64::IS_NATIVE && F64::WIDTH == 4 } && shape.rows == 4 {
            self.each::<F64, 4>(Shape::fixed::<F64>());
        } else if const { F64::IS_NATIVE } && shape.rows == 8 {
            self.each::<F64, 8>(Shape::fixed::<F64>());
        } else {
            self.each::<F64, ANY_ROWS>(shape);
        }
    }
}

impl Group<'_> {
    #[inline(always)]
    fn each<V: Register, const ROWS: usize>(self, shape: Shape<ROWS>) {
        shape.out_of_line::<V, _>(
            #[inline(always)]
            |shape| self.each_inline::<V, ROWS>(shape),
        );
    }

    #[inline(always)]
    fn each_inline<V: Register, const ROWS: usize>(self, shape: Shape<ROWS>) {
        let (embedding, spacing) = (&self.solver.problem.embedding, self.results.len());
        let length = embedding.order.pow(2) << u32::from(embedding.is_complex);
        let mut solver =
            method::Solver::<V, ROWS>::new(shape, self.solver.problem.goal, embedding, cast_slice_mut(self.scratch));
        let is_bounded_derivative = embedding.is_derivative() && matches!(self.solver.problem.goal, Goal::Within(_));
        for (index, result) in self.results.chunks_exact_mut(length).enumerate() {
            let (operands, start) = (self.operands, index * length);
            let operand = move |operand: usize| &operands[operand * spacing + start..][..length];
            // No bound on the error is small beside a result of zero, so every attempt would fail.
            if is_bounded_derivative && embedding.vanishes(operand) {
                result.fill(0.0);
                continue;
            }
            let exponent = embedding.write::<V::Lane>(operand, solver.input(), shape.columns * V::WIDTH);
            match solver.solve(exponent, self.solver.problem.max) {
                Solved::Scaled(matrix, exponent) => embedding.read(matrix, shape.columns * V::WIDTH, exponent, result),
                Solved::NotFinite => result.fill(f64::NAN),
                Solved::Unsettled => self.unsettled.push(index),
            }
        }
    }
}
