//! Reads the matrices of any strides and dtype a few at a time, and spreads them over threads.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use bytemuck::{cast_slice, cast_slice_mut};
use rayon::prelude::*;
use smallvec::SmallVec;

use super::embedding::Embedding;
use super::enclosure::{Request, TooMuchWork};
use super::method::{self, Goal, Solved};
use super::problem::{MAX_TILED_ORDER, Problem};
use super::product::{Route, Shape};
use crate::engine::{Path, cast};
use crate::lanes::{Register, Task, register_bytes, run_task};
use crate::lock::lock;
use crate::tensor::layout::Dims;
use crate::tensor::storage::{Buffer, Memory};
use crate::{Context, DType, Error, Isa, Result, Tensor};

/// Small matrices are converted in groups of about this many elements.
const GROUP: usize = 1024;
/// No thread takes less work, counted as the cube of each matrix's size and 64 for its overhead.
const GRAIN: usize = 1 << 16;

struct Source {
    memory: Arc<Memory>,
    path: Path,
    dtype: DType,
}

pub struct Batch {
    context: Context,
    /// The context's, unless its registers are twice as long as a row.
    isa: Isa,
    sources: SmallVec<[Source; 2]>,
    embedding: Embedding,
    goal: Goal,
    max: f64,
    result: DType,
    is_in_f32: bool,
    count: usize,
    /// Matrices in a group.
    group: usize,
}

/// One thread's scratch memory. As one block, the allocator keeps it for the next call; two would be paged in anew.
pub struct Worker {
    /// The solver's matrices. Then a group of the result and of each operand in f64, and one more as it was stored.
    memory: Buffer,
    matrix_bytes: usize,
}

impl Batch {
    pub fn new(context: Context, problem: Problem, operands: &[(&Tensor, bool)], result: DType) -> Self {
        let a = operands[0].0;
        let (order, row_major) = (a.shape()[a.rank() - 1], (0..a.rank()).rev().collect::<Dims>());
        let source = |(tensor, _): &(&Tensor, bool)| Source {
            memory: tensor.storage.snapshot(),
            path: Path::new(&tensor.layout, tensor.dtype.size(), a.shape(), &row_major),
            dtype: tensor.dtype,
        };
        let (Problem { embedding, goal, max, is_in_f32, count }, elements) = (problem, (order * order).max(1));
        let fits_avx2 = embedding.size() <= 4;
        Self {
            context,
            isa: if context.isa == Isa::Avx512 && fits_avx2 { Isa::Avx2 } else { context.isa },
            sources: operands.iter().map(source).collect(),
            embedding,
            goal,
            max,
            result,
            is_in_f32,
            count,
            group: (GROUP / elements).min(count).max(1),
        }
    }

    /// How many threads share the batch. With fewer matrices than threads, large products are shared instead.
    fn threads(&self) -> usize {
        let work = self.count.saturating_mul(self.embedding.size().saturating_pow(3).saturating_add(64));
        let most = (work / GRAIN).min(self.count.div_ceil(self.group));
        if !self.context.parallel || most < 2 {
            return 1;
        }
        let available = rayon::current_num_threads();
        if self.embedding.order >= 2 * super::gemm::PANEL && most < available { 1 } else { most.min(available) }
    }

    fn may_share_products(&self) -> bool {
        self.context.parallel && self.threads() == 1
    }

    fn shape(&self, lanes: usize, is_split: bool) -> Shape {
        let route = match self.embedding.order {
            ..=MAX_TILED_ORDER => Route::Tiles,
            _ if is_split => Route::Split { parallel: self.may_share_products() },
            _ => Route::Gemm { parallel: self.may_share_products() },
        };
        Shape::new(self.embedding.size(), lanes, self.embedding.is_complex, route)
    }

    fn scratch_bytes(&self, is_split: bool) -> usize {
        let register = register_bytes(self.isa);
        let shape = self.shape(register / if self.is_in_f32 { 4 } else { 8 }, is_split);
        method::scratch_registers(shape).saturating_mul(register)
    }

    pub fn workers(&self) -> Result<SmallVec<[Worker; 1]>> {
        let elements = self.group * self.embedding.order.pow(2);
        let groups = elements.checked_mul((self.sources.len() + 2) * self.result.widest().size());
        let worker = |_| {
            let matrix_bytes = self.scratch_bytes(false);
            let bytes = groups.and_then(|groups| groups.checked_add(matrix_bytes)).ok_or(Error::SizeOverflow)?;
            Ok(Worker { memory: Buffer::zeroed(bytes)?, matrix_bytes })
        };
        (0..self.threads()).map(worker).collect()
    }

    /// Writes the results in row-major order. The error is that of the first matrix to have one.
    pub fn fill(&self, workers: &mut [Worker], target: &mut [u8]) -> Result<()> {
        let bytes = self.group * self.embedding.order.pow(2) * self.result.size();
        // Handed out one by one, since a hard matrix takes many times longer than an easy one.
        let groups = Mutex::new(Some(target.chunks_mut(bytes.max(1)).enumerate()));
        let next = || lock(&groups).as_mut()?.next();
        let work = |worker: &mut Worker| {
            while let Some((index, target)) = next() {
                let start = index * bytes / self.result.size();
                if let Err(error) = self.fill_group(worker, start..start + target.len() / self.result.size(), target) {
                    *lock(&groups) = None;
                    return Some((index, error));
                }
            }
            None
        };
        let failure = match workers {
            [worker] => work(worker),
            _ => workers.par_iter_mut().filter_map(work).min_by_key(|(index, _)| *index),
        };
        failure.map_or(Ok(()), |(_, error)| Err(error))
    }

    fn fill_group(&self, worker: &mut Worker, elements: Range<usize>, target: &mut [u8]) -> Result<()> {
        let (wide, count) = (self.result.widest(), elements.len());
        let (scratch, groups) = worker.memory.bytes_mut().split_at_mut(worker.matrix_bytes);
        let (results, rest) = groups.split_at_mut(count * wide.size());
        let (operands, gathered) = rest.split_at_mut(self.sources.len() * results.len());
        for (source, operand) in self.sources.iter().zip(operands.chunks_exact_mut(results.len())) {
            let stored = match source.path.contiguous_bytes(&elements) {
                Some(bytes) => &source.memory.bytes()[bytes],
                None => {
                    let gathered = &mut gathered[..count * source.dtype.size()];
                    source.path.gather(self.isa, source.memory.bytes(), 0, &elements, gathered);
                    gathered
                }
            };
            cast(&self.context, source.dtype, stored, wide, operand);
        }
        let first = elements.start / self.embedding.order.pow(2);
        self.solve(first, cast_slice(operands), cast_slice_mut(results), scratch)?;
        cast(&self.context, wide, results, self.result, target);
        Ok(())
    }

    /// Takes each matrix of a group, from matrix `first` of the batch on, through as many kinds of arithmetic as it needs.
    fn solve(&self, first: usize, operands: &[f64], results: &mut [f64], scratch: &mut [u8]) -> Result<()> {
        let mut attempt = |scratch: &mut [u8], is_split| {
            let mut unsettled = Vec::new();
            run_task(self.isa, Group { batch: self, operands, results, scratch, is_split, unsettled: &mut unsettled });
            unsettled
        };
        let (mut unsettled, order) = (attempt(scratch, false), self.embedding.order);
        // A matrix of this size is a group of its own.
        if order > MAX_TILED_ORDER && !unsettled.is_empty() {
            unsettled = attempt(Buffer::zeroed(self.scratch_bytes(true))?.bytes_mut(), true);
        }
        let Goal::Within(limit) = self.goal else { return Ok(()) };
        let length = order.pow(2) << u32::from(self.embedding.is_complex);
        for index in unsettled {
            let request =
                Request { embedding: &self.embedding, limit, max: self.max, parallel: self.may_share_products() };
            let own: Vec<&[f64]> = operands.chunks(results.len()).map(|all| &all[index * length..][..length]).collect();
            request.solve(&own, &mut results[index * length..][..length]).map_err(|TooMuchWork(bits)| {
                let largest = own[0].iter().fold(0.0, |largest, entry| entry.abs().max(largest));
                Error::MatrixTooHard { index: first + index, order, largest, bits }
            })?;
        }
        Ok(())
    }
}

struct Group<'a> {
    batch: &'a Batch,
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
        if self.batch.is_in_f32 {
            let shape = self.batch.shape(F32::WIDTH, false);
            return self.each::<F32>(shape);
        }
        // With constant shapes, the loops of small matrices unroll. In portable code that would double the build.
        match self.batch.shape(F64::WIDTH, self.is_split) {
            Shape { rows: 4, .. } if F64::IS_NATIVE && F64::WIDTH == 4 => {
                self.each::<F64>(Shape::new(4, F64::WIDTH, false, Route::Tiles))
            }
            Shape { rows: 8, .. } if F64::IS_NATIVE => self.each::<F64>(Shape::new(8, F64::WIDTH, false, Route::Tiles)),
            shape => self.each::<F64>(shape),
        }
    }
}

impl Group<'_> {
    #[inline(always)]
    fn each<V: Register>(self, shape: Shape) {
        let (embedding, spacing) = (&self.batch.embedding, self.results.len());
        let length = embedding.order.pow(2) << u32::from(embedding.is_complex);
        let mut solver = method::Solver::<V>::new(shape, self.batch.goal, embedding, cast_slice_mut(self.scratch));
        for (index, result) in self.results.chunks_exact_mut(length).enumerate() {
            let operand = |operand: usize| &self.operands[operand * spacing + index * length..][..length];
            let exponent = embedding.write::<V::Lane>(operand, solver.input(), shape.columns * V::WIDTH);
            match solver.solve(exponent, self.batch.max) {
                Solved::Scaled(matrix, exponent) => embedding.read(matrix, shape.columns * V::WIDTH, exponent, result),
                Solved::NotFinite => result.fill(f64::NAN),
                Solved::Unsettled => self.unsettled.push(index),
            }
        }
    }
}
