//! The workloads of `cargo bench` and of the report, drawn from the op registry.

use ulplab_kernels::ops::{self, Entry};
use ulplab_kernels::{Context, DType, Device, Mode};
use ulplab_reports::MatrixBatch;

use crate::subject::Subject;
use crate::timing::Timed;
use crate::workload::{Layout, Workload};

/// The size that speeds are quoted at.
const HEADLINE: u64 = 1 << 20;
/// Measured at every size. The others share their kernels, and add only a conversion.
const MAIN_DTYPES: [DType; 4] = [DType::F16, DType::BF16, DType::F32, DType::F64];

/// The 1-norm of the matrices that speeds are quoted for.
pub const USUAL_NORM: f64 = 4.0;
/// A 1-norm that needs the raised precision.
const HARD_NORM: f64 = 100.0;

/// How far a suite goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Extent {
    /// From 16 to 2^20 elements, on one thread.
    Brief,
    /// From 1 to 2^24 elements, and the largest sizes on all threads too, or with their transfers.
    Full,
}

/// A workload and the subjects that are compared on it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Contest {
    /// The work.
    pub workload: Workload,
    /// Our accurate kernel first.
    pub subjects: Vec<Subject>,
}

impl Contest {
    fn new(workload: Workload, context: Context, extent: Extent) -> Self {
        let accurate = context.with_mode(Mode::Accurate).with_parallel(false);
        let mut subjects = vec![Subject::Ulplab(accurate)];
        if workload.layout == Layout::Contiguous && !is_hard(&workload) {
            if workload.work.is_some_and(|work| work.has_fast_kernel(workload.dtype)) {
                subjects.push(Subject::Ulplab(accurate.with_mode(Mode::Fast)));
            }
            if extent == Extent::Full && workload.size() >= HEADLINE && MAIN_DTYPES.contains(&workload.dtype) {
                let is_on_cpu = workload.device == Device::Cpu;
                subjects.push(if is_on_cpu {
                    Subject::Ulplab(accurate.with_parallel(true))
                } else {
                    Subject::Transfers
                });
            }
            subjects.extend(
                [Subject::Std, Subject::Copy { parallel: false }]
                    .into_iter()
                    .filter(|subject| subject.can_do(&workload)),
            );
        }
        Self { workload, subjects }
    }

    /// The middle of a benchmark's id, `OP/DTYPE/VARIANT/SIZE`: a mode, a layout, `hard`, `parallel`, `std`,
    /// `copy` or `transfers`. A device's name comes before it, as in `cuda-fast`.
    pub fn variant(&self, subject: &Subject) -> String {
        let variant = match subject {
            _ if self.workload.layout != Layout::Contiguous => self.workload.layout.to_string(),
            _ if is_hard(&self.workload) => "hard".into(),
            Subject::Ulplab(context) if context.is_parallel() => "parallel".into(),
            Subject::Ulplab(context) => context.mode().to_string(),
            other => other.name(),
        };
        if self.workload.device == Device::Cpu { variant } else { format!("{}-{variant}", self.workload.device) }
    }
}

fn is_hard(workload: &Workload) -> bool {
    workload.matrices.is_some_and(|batch| batch.norm == HARD_NORM)
}

fn matrix_batches(is_main: bool, extent: Extent) -> impl Iterator<Item = MatrixBatch> {
    let usual = [(4096, 4), (1024, 8), (1, 4), (16, 64), (1, 512)].map(|(count, size)| (count, size, USUAL_NORM));
    let hard = [(4096, 4), (1024, 8), (16, 64)].map(|(count, size)| (count, size, HARD_NORM));
    let kept = if is_main { 4 + usize::from(extent == Extent::Full) } else { 1 };
    let batches = usual.into_iter().take(kept).chain(hard.into_iter().filter(move |_| is_main));
    batches.map(|(count, size, norm)| MatrixBatch { count, size, norm })
}

/// Every op in every dtype that it takes, and in every layout for the main dtypes.
pub fn contests(context: Context, device: Device, extent: Extent) -> Vec<Contest> {
    let mut workloads = Vec::new();
    for entry in ops::entries() {
        let op = entry.name();
        // A gradient's kernel scales as its op's does, and tile is repeat.
        let is_main_op = matches!(entry, Entry::Elementwise(op) if !op.is_gradient())
            || matches!(entry, Entry::Repeat | Entry::MatrixExp);
        for &dtype in DType::ALL {
            let is_main = is_main_op && MAIN_DTYPES.contains(&dtype);
            if entry.takes_matrices() {
                let batches = matrix_batches(is_main && dtype.size() >= 4, extent);
                workloads.extend(batches.filter_map(|batch| Workload::of_matrices(op, dtype, batch).ok()));
                continue;
            }
            let sizes: &[u64] = match (is_main, extent) {
                (true, Extent::Full) => &[1, 16, 256, 4096, 65536, HEADLINE, 1 << 24],
                (true, Extent::Brief) => &[16, 256, 4096, 65536, HEADLINE],
                (false, _) => &[256, HEADLINE],
            };
            let layouts = Layout::ALL[1..].iter().filter(|_| is_main).map(|&layout| (layout, HEADLINE));
            let cases = sizes.iter().map(|&size| (Layout::Contiguous, size)).chain(layouts);
            // What an op refuses is left out.
            workloads.extend(cases.filter_map(|(layout, size)| Workload::new(op, dtype, layout, size).ok()));
        }
    }
    workloads.into_iter().map(|workload| Contest::new(workload.on(device), context, extent)).collect()
}
