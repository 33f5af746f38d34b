//! Reads the matrices of any strides and dtype a few at a time, and spreads them over threads.

use std::ops::Range;
use std::sync::Mutex;

use bytemuck::{cast_slice, cast_slice_mut};
use smallvec::SmallVec;

use super::cast::cast;
use super::path::Path;
use crate::context::Context;
use crate::dtype::DType;
use crate::error::{Error, Result};
use crate::expm::{GroupSolver, MAX_TILED_ORDER, PANEL, Problem};
use crate::layout::Dims;
use crate::storage::{Buffer, View};
use crate::threads::{self, lock};

/// Small matrices are converted in groups of about this many elements.
const GROUP: usize = 1024;
/// No thread takes less work, counted as the cube of each matrix's size and [`OVERHEAD`].
const GRAIN: usize = 1 << 16;
const OVERHEAD: usize = 64;

struct Source<'a> {
    memory: &'a [u8],
    path: Path,
    dtype: DType,
}

struct Batch<'a> {
    context: &'a Context,
    solver: GroupSolver<'a>,
    sources: SmallVec<[Source<'a>; 2]>,
    order: usize,
    result: DType,
    /// Matrices in a group.
    group: usize,
}

/// One thread's scratch memory. As one block, the allocator keeps it for the next call; two would be paged in anew.
struct Worker {
    /// The solver's matrices. Then a group of the result and of each operand in f64, and one more as it was stored.
    memory: Buffer,
    matrix_bytes: usize,
}

/// Writes the results in row-major order. Scratch memory is taken first, so that a lack of it changes nothing.
pub fn matrix_exp(
    context: &Context,
    problem: &Problem,
    operands: &[View],
    result: DType,
    target: &mut [u8],
) -> Result<()> {
    let (shape, order) = (&operands[0].layout.shape, problem.embedding.order);
    let row_major: Dims = (0..shape.len()).rev().collect();
    let mut sources = SmallVec::new();
    for View { memory, layout, dtype } in operands {
        let path = Path::new(layout, dtype.size(), shape, &row_major);
        sources.push(Source { memory: memory.on_host()?, path, dtype: *dtype });
    }
    let group = (GROUP / (order * order).max(1)).min(problem.count).max(1);
    let threads = if context.parallel { thread_count(problem, group) } else { 1 };
    let solver = GroupSolver::new(problem, context.isa, context.parallel && threads == 1);
    let batch = Batch { context, solver, sources, order, result, group };
    let mut workers = (0..threads).map(|_| batch.worker()).collect::<Result<SmallVec<[Worker; 1]>>>()?;
    batch.fill(&mut workers, target)
}

/// How many threads share the batch. With fewer matrices than threads, large products are shared instead.
fn thread_count(problem: &Problem, group: usize) -> usize {
    let work = problem.count.saturating_mul(problem.embedding.size().saturating_pow(3).saturating_add(OVERHEAD));
    let most = (work / GRAIN).min(problem.count.div_ceil(group));
    if most < 2 {
        return 1;
    }
    let available = rayon::current_num_threads();
    if problem.embedding.order >= 2 * PANEL && most < available { 1 } else { most.min(available) }
}

impl Batch<'_> {
    fn worker(&self) -> Result<Worker> {
        let elements = self.group * self.order.pow(2);
        let groups = elements.checked_mul((self.sources.len() + 2) * self.result.widest().size());
        let matrix_bytes = self.solver.scratch_bytes(false);
        let bytes = groups.and_then(|groups| groups.checked_add(matrix_bytes)).ok_or(Error::SizeOverflow)?;
        Ok(Worker { memory: Buffer::zeroed(bytes)?, matrix_bytes })
    }

    /// The error is that of the first matrix to have one.
    fn fill(&self, workers: &mut [Worker], target: &mut [u8]) -> Result<()> {
        let bytes = self.group * self.order.pow(2) * self.result.size();
        // Handed out one by one, since a hard matrix takes many times longer than an easy one.
        let groups = Mutex::new(Some(target.chunks_mut(bytes.max(1)).enumerate()));
        let next = || lock(&groups).as_mut()?.next();
        let failures = Mutex::new(Vec::new());
        let work = |worker: &mut Worker| {
            while let Some((index, target)) = next() {
                let start = index * bytes / self.result.size();
                if let Err(error) = self.fill_group(worker, start..start + target.len() / self.result.size(), target) {
                    *lock(&groups) = None;
                    lock(&failures).push((index, error));
                }
            }
        };
        match workers {
            [worker] => work(worker),
            _ => threads::for_each(workers.iter_mut(), work),
        }
        let first = lock(&failures).drain(..).min_by_key(|(index, _)| *index);
        first.map_or(Ok(()), |(_, error)| Err(error))
    }

    fn fill_group(&self, worker: &mut Worker, elements: Range<usize>, target: &mut [u8]) -> Result<()> {
        let (widest, count) = (self.result.widest(), elements.len());
        let (scratch, groups) = worker.memory.bytes_mut().split_at_mut(worker.matrix_bytes);
        let (results, rest) = groups.split_at_mut(count * widest.size());
        let (operands, gathered) = rest.split_at_mut(self.sources.len() * results.len());
        for (source, operand) in self.sources.iter().zip(operands.chunks_exact_mut(results.len())) {
            let stored = match source.path.contiguous_bytes(&elements) {
                Some(bytes) => &source.memory[bytes],
                None => {
                    let gathered = &mut gathered[..count * source.dtype.size()];
                    source.path.gather(self.context.isa, source.memory, 0, &elements, gathered);
                    gathered
                }
            };
            cast(self.context, source.dtype, stored, widest, operand);
        }
        let first = elements.start / self.order.pow(2);
        self.solve(first, cast_slice(operands), cast_slice_mut(results), scratch)?;
        cast(self.context, widest, results, self.result, target);
        Ok(())
    }

    /// Takes each matrix of a group, from matrix `first` of the batch on, through as many kinds of arithmetic as it needs.
    fn solve(&self, first: usize, operands: &[f64], results: &mut [f64], scratch: &mut [u8]) -> Result<()> {
        let mut unsettled = self.solver.attempt(operands, results, scratch, false);
        // A matrix of this size is a group of its own.
        if self.order > MAX_TILED_ORDER && !unsettled.is_empty() {
            let mut scratch = Buffer::zeroed(self.solver.scratch_bytes(true))?;
            unsettled = self.solver.attempt(operands, results, scratch.bytes_mut(), true);
        }
        unsettled.into_iter().try_for_each(|index| self.solver.last_resort(first, index, operands, results))
    }
}
