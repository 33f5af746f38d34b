//! One open device, and the kernels that it loads from source text.

use std::sync::Mutex;

use bytemuck::Pod;

use super::host::Host;
use super::nvidia;
use super::platform::{Function, Grid, Platform};
use crate::device::Device;
use crate::error::Result;
use crate::threads::lock;

pub struct Runtime {
    pub device: Device,
    pub platform: Box<dyn Platform>,
}

impl Runtime {
    /// Opens a device other than the CPU on first use. It then stays open.
    pub fn of(device: Device) -> Result<&'static Self> {
        static OPEN: Mutex<Vec<&Runtime>> = Mutex::new(Vec::new());
        let mut open = lock(&OPEN);
        if let Some(runtime) = open.iter().find(|runtime| runtime.device == device) {
            return Ok(runtime);
        }
        let platform: Box<dyn Platform> = match device {
            Device::Cuda(number) => nvidia::open(number)?,
            _ => Box::new(Host::open()?),
        };
        let runtime = Box::leak(Box::new(Self { device, platform }));
        open.push(runtime);
        Ok(runtime)
    }

    /// Compiles a source whose entry is named `kernel` and takes one parameter, or finds it in the cache on disk.
    pub fn load(&'static self, source: &str) -> Result<Kernel> {
        Ok(Kernel { runtime: self, function: self.platform.load(source)? })
    }
}

/// It stays loaded until the process ends.
#[derive(Clone, Copy)]
pub struct Kernel {
    runtime: &'static Runtime,
    function: Function,
}

impl Kernel {
    /// # Safety
    ///
    /// `arguments` must match the kernel's parameter, and lead it only to live allocations of its device.
    pub unsafe fn launch<A: Pod>(self, grid: Grid, mut arguments: A) -> Result<()> {
        // SAFETY: the caller vouches for the parameter.
        unsafe { self.runtime.platform.launch(self.function, grid, &mut [(&raw mut arguments).cast()]) }
    }
}
