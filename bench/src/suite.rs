//! The workloads of `cargo bench` and of the report, drawn from the op registry.

use ulplab_kernels::{Context, DType, Mode, ops};

use crate::workload::Work;
use crate::{Layout, Subject, Workload};

/// The size that speeds are quoted at.
const HEADLINE: u64 = 1 << 20;
/// Measured at every size. The others share their kernels, and add only a conversion.
const MAIN_DTYPES: [DType; 4] = [DType::F16, DType::BF16, DType::F32, DType::F64];

/// How far a suite goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Extent {
    /// From 16 to 2^20 elements, on one thread.
    Brief,
    /// From 1 to 2^24 elements, and the largest sizes on all threads too.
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
        if workload.layout == Layout::Contiguous {
            if matches!(workload.work, Work::Elementwise(op) if op.has_fast_kernel(workload.dtype)) {
                subjects.push(Subject::Ulplab(accurate.with_mode(Mode::Fast)));
            }
            if extent == Extent::Full && workload.size() >= HEADLINE && MAIN_DTYPES.contains(&workload.dtype) {
                subjects.push(Subject::Ulplab(accurate.with_parallel(true)));
            }
            subjects.extend([Subject::Std, Subject::Copy].into_iter().filter(|subject| subject.can_do(&workload)));
        }
        Self { workload, subjects }
    }

    /// The middle of a benchmark's id, `OP/DTYPE/VARIANT/SIZE`: a mode, a layout, `parallel`, `std` or `copy`.
    pub fn variant(&self, subject: &Subject) -> String {
        match subject {
            _ if self.workload.layout != Layout::Contiguous => self.workload.layout.to_string(),
            Subject::Ulplab(context) if context.is_parallel() => "parallel".into(),
            Subject::Ulplab(context) => context.mode().to_string(),
            other => other.name().into(),
        }
    }
}

/// Every op in every dtype that it takes, and in every layout for the main dtypes.
pub fn contests(context: Context, extent: Extent) -> Vec<Contest> {
    let mut workloads = Vec::new();
    for op in ops::names() {
        // A gradient's kernel scales as its op's does, and tile is repeat.
        let is_main_op = ops::find(op).map_or(op == "repeat", |op| !op.is_gradient());
        for &dtype in DType::ALL {
            let is_main = is_main_op && MAIN_DTYPES.contains(&dtype);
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
    workloads.into_iter().map(|workload| Contest::new(workload, context, extent)).collect()
}
