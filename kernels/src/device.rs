//! Where tensors live and kernels run.

use std::fmt;
use std::str::FromStr;
use std::time::{Duration, Instant};

use crate::cuda::Runtime;
use crate::{Error, Result};

/// A place for tensors. An op runs where its operands are, and gives the same bits everywhere.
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

impl Device {
    /// The name of the GPU, or none for the other devices. The error says what is missing to use the device.
    pub fn gpu_name(self) -> Result<Option<&'static str>> {
        if self == Self::Cpu { Ok(None) } else { Ok(Runtime::of(self)?.platform.gpu_name()) }
    }

    /// Waits for the work that is queued, and gives any error that it met.
    pub fn synchronize(self) -> Result<()> {
        if self == Self::Cpu { Ok(()) } else { Runtime::of(self)?.platform.synchronize() }
    }

    /// How long the device takes for what `work` gives it to do: between two events on a GPU, and elsewhere by the clock.
    pub fn time<E: From<Error>>(
        self,
        work: impl FnOnce() -> std::result::Result<(), E>,
    ) -> std::result::Result<Duration, E> {
        if let Self::Cuda(_) = self {
            let (mut work, mut outcome) = (Some(work), Ok(()));
            let elapsed = Runtime::of(self)?.platform.time(&mut || outcome = work.take().map_or(Ok(()), |work| work()));
            return outcome.and(elapsed.map_err(E::from));
        }
        let start = Instant::now();
        work().map(|()| start.elapsed())
    }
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

impl FromStr for Device {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let found = match text.to_ascii_lowercase().as_str() {
            "cpu" => Some(Self::Cpu),
            "cuda" => Some(Self::Cuda(0)),
            "cuda-host" => Some(Self::CudaHost),
            other => other.strip_prefix("cuda:").and_then(|number| number.parse().ok()).map(Self::Cuda),
        };
        found.ok_or_else(|| Error::unknown("back end", text, ["cpu", "cuda", "cuda:N", "cuda-host"].into_iter()))
    }
}
