//! Launches a batch on a device. `source/matrix` takes the host's steps in the host's order.
//!
//! | Rows of the real matrix | Who works on it | Its scratch memory |
//! |---|---|---|
//! | Up to 4 | One thread | Local |
//! | Up to 16 | One small block | Shared |
//! | More | A block for each tile, or all that can run at once | Global, with products tiled through shared |
//!
//! Every decision is taken on the device, so one launch does the whole batch. It marks the matrices that it cannot
//! settle, and only those marks are copied back.

use bytemuck::{Pod, Zeroable};

use super::program::{Loaded, Program};
use crate::context::Context;
use crate::cuda::{Allocation, Grid};
use crate::dtype::{DType, Overflow};
use crate::error::{Error, Result};
use crate::expm::tuning::{self, RUN, Value};
use crate::expm::{Goal, INVERSE_FACTORIALS, MAX_ALWAYS_IN_F64, Problem, scratch_matrices};
use crate::storage::View;

/// A matrix and 15 directions. One more would need a terabyte for a 2×2 matrix.
const MAX_SOURCES: usize = 16;
/// The most rows whose scratch fits a block's shared memory.
const MAX_FIXED_ROWS: usize = 16;
/// The side of what one block multiplies at a time.
const TILE: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Variant {
    is_in_f32: bool,
    /// A multiple of four, or 0 for any number past [`MAX_FIXED_ROWS`].
    rows: usize,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Matrices {
    address: u64,
    dtype: u32,
    is_adjoint: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Arguments {
    count: u64,
    scratch: u64,
    scratch_words: u64,
    arrivals: u64,
    unsettled: u64,
    limit: f64,
    max: f64,
    order: u32,
    parts: u32,
    operands: u32,
    rows: u32,
    team_blocks: u32,
    saturates: u32,
    result: Matrices,
    sources: [Matrices; MAX_SOURCES],
}

impl Variant {
    pub fn all() -> impl Iterator<Item = Self> {
        let pairs =
            (0..=MAX_FIXED_ROWS).step_by(4).flat_map(|rows| [false, true].map(|is_in_f32| Self { is_in_f32, rows }));
        pairs.filter(|variant| !variant.is_in_f32 || !(1..=MAX_ALWAYS_IN_F64).contains(&variant.rows))
    }

    /// Threads in a block, and the rows of a product that each takes at a time.
    fn threads_and_strip(self) -> (u32, u32) {
        match self.rows {
            4 => (128, 4),
            8 => (32, 2),
            12 => (64, 3),
            16 => (64, 4),
            _ => ((TILE * TILE / 16) as u32, 4),
        }
    }

    fn real_size(self) -> usize {
        if self.is_in_f32 { 4 } else { 8 }
    }

    /// The f64 that one team needs: two rows, and the solver's matrices.
    fn scratch_words(self, rows: usize, has_low_parts: bool) -> usize {
        let matrices = scratch_matrices(has_low_parts && !self.is_in_f32);
        (rows.saturating_mul(rows).saturating_mul(matrices * self.real_size()) / 8).saturating_add(2 * rows)
    }
}

impl Program for Variant {
    fn threads(self) -> u32 {
        self.threads_and_strip().0
    }

    fn argument_bytes(self) -> usize {
        size_of::<Arguments>()
    }

    fn body(self) -> String {
        let settings = format!(
            "using Real = {};\nusing Index = {};\n\
             constexpr u32 ROWS = {}, SCRATCH_WORDS = {}, TILE = {TILE}, MAX_SOURCES = {MAX_SOURCES};\n\
             constexpr DType REAL = {:?};\n\
             constexpr int STRIP = {};\n\
             static __constant__ double INVERSE_FACTORIALS[] = {{{}}};\n",
            if self.is_in_f32 { "float" } else { "double" },
            if self.rows == 0 { "u64" } else { "u32" },
            self.rows,
            self.scratch_words(self.rows, true),
            if self.is_in_f32 { DType::F32 } else { DType::F64 },
            self.threads_and_strip().1,
            INVERSE_FACTORIALS.map(|inverse| format!("{inverse:e}")).join(", "),
        );
        let constant = |(name, value): &(&str, Value)| match value {
            Value::Count(count) => format!("constexpr u32 {name} = {count};\n"),
            Value::Real(real) => format!("constexpr double {name} = {real:e};\n"),
        };
        let constants: String = tuning::ALL.iter().map(constant).collect();
        macro_rules! headers {
            ($($name:literal),*) => { concat!($(include_str!(concat!("source/matrix/", $name, ".cuh"))),*) };
        }
        settings + &constants + headers!("team", "product", "embedding", "estimate", "taylor", "squaring", "solve")
    }
}

static LOADED: Loaded<Variant> = Loaded::new();

/// Writes the results into `target`, from byte `start` on. The operands are contiguous and on its device. Returns the matrices that
/// have no result yet.
pub fn matrix_exp(
    context: &Context,
    problem: &Problem,
    operands: &[View],
    dtype: DType,
    target: &mut Allocation,
    start: usize,
) -> Result<Vec<usize>> {
    let Problem { embedding, goal, max, is_in_f32, count } = problem;
    Error::check_limit("the order of a derivative on a device", operands.len() - 1, MAX_SOURCES - 1)?;
    assert!(operands.iter().all(|view| view.layout.is_row_major()));
    let rows = embedding.size().next_multiple_of(4);
    let variant = Variant { is_in_f32: *is_in_f32, rows: if rows <= MAX_FIXED_ROWS { rows } else { 0 } };
    let limit = if let Goal::Within(limit) = *goal { limit } else { 0.0 };
    let scratch_words = variant.scratch_words(rows, limit > 0.0);

    // Where there are more matrices than teams, a team takes several in turn.
    let multiprocessors = target.runtime.platform.multiprocessors() as usize;
    let team_blocks = rows.div_ceil(TILE).pow(2).min(multiprocessors);
    let (teams, shared_bytes) = match variant.rows {
        4 => (count.div_ceil(variant.threads() as usize), 0),
        0 => {
            let room = if team_blocks == 1 { 2 * multiprocessors } else { multiprocessors / team_blocks };
            (room.min(*count), 2 * RUN * (TILE + 1) * variant.real_size())
        }
        _ => (*count, 8 * scratch_words),
    };
    let grid = Grid {
        blocks: (teams * team_blocks).min(1 << 30) as u32,
        threads: variant.threads(),
        shared_bytes: shared_bytes as u32,
        is_cooperative: team_blocks > 1,
    };
    let scratch_bytes = scratch_words.checked_mul(8 * teams).ok_or(Error::SizeOverflow);
    let scratch = (variant.rows == 0).then(|| Allocation::new(scratch_bytes?, target.device())).transpose()?;
    let arrivals = grid.is_cooperative.then(|| Allocation::zeroed(4 * teams, target.device())).transpose()?;
    // A byte for the batch, and one for each matrix.
    let unsettled = (limit > 0.0).then(|| Allocation::zeroed(1 + count, target.device())).transpose()?;

    let mut arguments = Arguments {
        count: *count as u64,
        scratch: scratch.as_ref().map_or(0, Allocation::address),
        scratch_words: scratch_words as u64,
        arrivals: arrivals.as_ref().map_or(0, Allocation::address),
        unsettled: unsettled.as_ref().map_or(0, Allocation::address),
        limit,
        max: *max,
        order: embedding.order as u32,
        parts: 1 + u32::from(embedding.is_complex),
        operands: operands.len() as u32,
        rows: rows as u32,
        team_blocks: team_blocks as u32,
        saturates: (context.overflow == Overflow::Saturate).into(),
        result: Matrices { address: target.address() + start as u64, dtype: dtype as u32, is_adjoint: 0 },
        sources: Zeroable::zeroed(),
    };
    for ((source, view), &is_adjoint) in arguments.sources.iter_mut().zip(operands).zip(&embedding.adjoint) {
        let address = view.address_on(target.device())?;
        *source = Matrices { address, dtype: view.dtype as u32, is_adjoint: is_adjoint.into() };
    }
    // SAFETY: every operand and the target hold `count` contiguous matrices, and each team has its scratch memory.
    unsafe { LOADED.launch(target.runtime, variant, grid, arguments) }?;
    let mut marks = vec![0];
    if let Some(unsettled) = unsettled {
        unsettled.download(0, &mut marks)?;
        if marks[0] != 0 {
            marks.resize(*count, 0);
            unsettled.download(1, &mut marks)?;
        }
    }
    Ok((0..marks.len()).filter(|&index| marks[index] != 0).collect())
}
