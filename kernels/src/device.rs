//! Where tensors live and kernels run.

use std::fmt;

/// A place for tensors. An op runs where its operands are, and an elementwise one gives the same bits everywhere.
///
/// On a GPU a call returns once its work is queued. All the work for one GPU is done in order, from any thread.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Device {
    /// The host: `cpu`.
    #[default]
    Cpu,
    /// The NVIDIA GPU of this number: `cuda`, `cuda:1`. It needs the driver and NVRTC at run time.
    Cuda(u16),
    /// The CUDA kernels' source, compiled for and run on the processor: `cuda-host`. It needs a C++ compiler, and is
    /// for tests: it is no GPU, and it is slow.
    CudaHost,
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cpu => f.pad("cpu"),
            Self::Cuda(0) => f.pad("cuda"),
            Self::Cuda(number) => f.pad(&format!("cuda:{number}")),
            Self::CudaHost => f.pad("cuda-host"),
        }
    }
}
