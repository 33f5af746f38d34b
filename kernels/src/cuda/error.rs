//! What can go wrong on a device. A lack of memory is [`Error::OutOfMemory`](crate::Error::OutOfMemory), as on the host.

/// Why a device cannot be used, or failed.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum CudaError {
    #[error("no usable NVIDIA driver: {0}; install one for CUDA 12 or later")]
    NoDriver(String),
    #[error("there is no GPU {number}: the driver sees {count}")]
    NoDevice { number: u16, count: u32 },
    #[error(
        "no usable NVRTC: {0}; pip install nvidia-cuda-nvrtc (for CUDA 12, nvidia-cuda-nvrtc-cu12), and set ULPLAB_NVRTC to its libnvrtc"
    )]
    NoNvrtc(String),
    #[error("no usable C++ compiler: {0}; install one, or name it in CXX")]
    NoHostCompiler(String),
    #[error("{compiler} could not compile a kernel:\n{log}")]
    Compilation { compiler: String, log: String },
    #[error("could not {action}: {reason}")]
    Failed { action: &'static str, reason: String },
}

impl CudaError {
    pub(super) fn failed(action: &'static str, reason: impl ToString) -> crate::Error {
        Self::Failed { action, reason: reason.to_string() }.into()
    }
}
