//! The audits of a report: each of ulplab's kernels, in every dtype and mode that it has.

use ulplab_kernels::ops::{self, Op};
use ulplab_kernels::{Category, Context, DType, Mode};
use ulplab_reports::Record;

use crate::{Audit, Plan, Progress, Result, Ulplab};

/// How many inputs a survey tries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Depth {
    /// The `auto` plan.
    Sampled,
    /// Every input, wherever real float operands have up to 2^32.
    Exhaustive,
}

/// One audit of a survey.
#[derive(Clone, Copy, Debug)]
pub struct Planned {
    op: &'static Op,
    dtype: DType,
    context: Context,
    plan: Plan,
}

impl Planned {
    /// The op's name.
    pub fn op(&self) -> &'static str {
        self.op.name()
    }

    /// The operands' dtype.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// Runs it.
    pub fn run(&self, seed: u64, progress: Progress) -> Result<Record> {
        let audit = Audit::new(self.op())?.plan(self.plan).overflow(self.context.overflow());
        audit.seed(seed).progress(progress).run(&Ulplab::new(self.op(), self.context)?, self.dtype)
    }
}

/// The audits, op by op, with the dtypes that most people use first. `context` gives all but the mode.
pub fn audits(context: Context, depth: Depth) -> Vec<Planned> {
    let mut dtypes = DType::ALL.to_vec();
    dtypes.sort_by_key(|dtype| (!dtype.is_floating(), dtype.is_floating() && dtype.size() == 1));
    let mut audits = Vec::new();
    for &op in ops::ALL {
        for &dtype in dtypes.iter().filter(|&&dtype| op.supports(dtype)) {
            let can_sweep = dtype.category() == Category::Float && dtype.size() * op.operands().len() <= 4;
            let plan = if depth == Depth::Exhaustive && can_sweep { Plan::All } else { Plan::Auto };
            let modes = Mode::ALL.iter().filter(|&&mode| mode == Mode::Accurate || op.has_fast_kernel(dtype));
            audits.extend(modes.map(|&mode| Planned { op, dtype, context: context.with_mode(mode), plan }));
        }
    }
    audits
}
