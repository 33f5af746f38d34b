//! A user's own kernel, from a `.cu` file.

use std::ffi::c_void;
use std::path::Path;

use super::elementwise::start_of;
use super::runtime::Function;
use super::{Grid, Runtime};
use crate::{CudaError, Device, Error, Result, Tensor};

/// `__global__ void f(const T* x, [const T* y,] R* out, size_t n)`, launched with at least `n` threads in blocks of 256.
pub struct ForeignKernel {
    runtime: &'static Runtime,
    function: Function,
    operands: usize,
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

impl ForeignKernel {
    /// Compiles the file, and finds the kernel of this name, which takes so many operands. The name may be a
    /// template's, with its arguments.
    ///
    /// # Safety
    ///
    /// On `cuda-host` the file's code runs in this process.
    pub unsafe fn load(path: &Path, name: &str, operands: usize, device: Device) -> Result<Self> {
        if device == Device::Cpu {
            return Err(Error::DeviceMismatch(Device::Cuda(0), device));
        }
        let runtime = Runtime::of(device)?;
        let source = std::fs::read(path).map_err(|error| CudaError::failed("read the kernel's file", error))?;
        let source = String::from_utf8_lossy(&source);
        let (function, parameters) =
            runtime.platform.load_foreign(source.trim_start_matches('\u{feff}'), path, name)?;
        if parameters != operands + 2 {
            let reason = format!("it has {parameters} parameters, not {operands} operand(s), the output and the count");
            return Err(CudaError::failed("use the kernel", reason));
        }
        Ok(Self { runtime, function, operands })
    }

    /// Queues the kernel for the first `count` elements of contiguous tensors on its device.
    ///
    /// # Safety
    ///
    /// The kernel must keep within the tensors, and write only to `out`.
    pub unsafe fn launch(&self, operands: &[Tensor], out: &mut Tensor, count: usize) -> Result<()> {
        Error::check_length(self.operands, operands.len(), "operands")?;
        for tensor in operands.iter().chain([&*out]) {
            if tensor.device() != self.runtime.device {
                return Err(Error::DeviceMismatch(self.runtime.device, tensor.device()));
            }
            Error::check_length(
                count,
                if tensor.is_contiguous() { tensor.numel().min(count) } else { 0 },
                "contiguous elements",
            )?;
        }
        let held: Vec<_> = operands.iter().map(|operand| (operand, operand.storage.snapshot())).collect();
        out.storage.write(|target| {
            let tensors = held.iter().map(|(operand, memory)| (*operand, &**memory)).chain([(&*out, &*target)]);
            let addresses = tensors.map(|(tensor, memory)| start_of(memory.allocation(), &tensor.layout, tensor.dtype));
            let mut values: Vec<u64> = addresses.chain([count as u64]).collect();
            let mut parameters: Vec<*mut c_void> = values.iter_mut().map(|value| (&raw mut *value).cast()).collect();
            // SAFETY: the kernel has this many parameters, and the caller vouches for what it does with them.
            unsafe { self.runtime.platform.launch(self.function, Grid::of(count.max(1))?, &mut parameters) }
        })
    }
}
