//! A user's own kernel, from a `.cu` file.

use std::ffi::c_void;
use std::path::Path;

use super::platform::{Function, Grid};
use super::runtime::Runtime;
use crate::device::Device;
use crate::error::{CudaError, Error, Result};

/// `__global__ void f(const T* x, [const T* y,] R* out, size_t n)`, launched with at least `n` threads in blocks of 256.
pub struct ForeignKernel {
    runtime: &'static Runtime,
    function: Function,
    operands: usize,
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

    pub(crate) fn device(&self) -> Device {
        self.runtime.device
    }

    pub(crate) fn operands(&self) -> usize {
        self.operands
    }

    /// # Safety
    ///
    /// `addresses` are those of each operand and of the output on its device, and the kernel must keep within them.
    pub(crate) unsafe fn launch_on_addresses(&self, addresses: &[u64], count: usize) -> Result<()> {
        assert_eq!(addresses.len(), self.operands + 1);
        let mut values = [addresses, &[count as u64]].concat();
        let mut parameters: Vec<*mut c_void> = values.iter_mut().map(|value| (&raw mut *value).cast()).collect();
        // SAFETY: the kernel has this many parameters, and the caller vouches for what it does with them.
        unsafe { self.runtime.platform.launch(self.function, Grid::of(count.max(1))?, &mut parameters) }
    }
}
