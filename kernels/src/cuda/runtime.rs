//! One device: its platform, and the kernels that it has loaded.

use std::collections::HashMap;
use std::ffi::c_void;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytemuck::Pod;

use super::Program;
use super::driver::Driver;
use super::host::Host;
use crate::lock::lock;
use crate::{Device, Error, Result};

/// Threads in a block, unless a kernel says otherwise.
pub const THREADS: u32 = 256;

/// The handle of a loaded kernel. None is ever unloaded.
#[derive(Clone, Copy)]
pub struct Function(pub usize);

/// A launch in one dimension.
#[derive(Clone, Copy)]
pub struct Grid {
    pub blocks: u32,
    pub threads: u32,
    pub shared_bytes: u32,
    /// Whether all blocks must run at once, so that they can wait for each other.
    pub is_cooperative: bool,
}

impl Grid {
    /// At least `count` threads, in blocks of [`THREADS`].
    pub fn of(count: usize) -> Result<Self> {
        let blocks = i32::try_from(count.div_ceil(THREADS as usize)).map_err(|_| Error::SizeOverflow)?;
        Ok(Self { blocks: blocks.unsigned_abs(), threads: THREADS, shared_bytes: 0, is_cooperative: false })
    }
}

/// What runs kernels. Its operations take effect in the order of the calls.
///
/// The unsafe ones need addresses of its own live allocations, with room for all that is read or written.
pub trait Platform: Send + Sync {
    fn gpu_name(&self) -> Option<&str>;
    /// As many blocks can certainly run at once.
    fn multiprocessors(&self) -> u32;
    /// At least one byte, aligned to 256.
    fn allocate(&self, bytes: usize) -> Result<u64>;
    unsafe fn free(&self, address: u64, bytes: usize);
    unsafe fn zero(&self, address: u64, bytes: usize) -> Result<()>;
    unsafe fn copy(&self, from: u64, to: u64, bytes: usize) -> Result<()>;
    unsafe fn upload(&self, from: &[u8], to: u64) -> Result<()>;
    unsafe fn download(&self, from: u64, to: &mut [u8]) -> Result<()>;
    /// Compiles one of our programs, or finds it in the cache.
    fn load(&self, source: &str) -> Result<Function>;
    /// Compiles a user's source, which came from `path`. Gives the kernel of this name, and its number of parameters.
    fn load_foreign(&self, source: &str, path: &Path, name: &str) -> Result<(Function, usize)>;
    /// Each of `parameters` points to one of the kernel's, and is read before this returns.
    unsafe fn launch(&self, function: Function, grid: Grid, parameters: &mut [*mut c_void]) -> Result<()>;
    fn synchronize(&self) -> Result<()>;
    fn time(&self, work: &mut dyn FnMut()) -> Result<Duration>;
}

pub struct Runtime {
    pub device: Device,
    pub platform: Box<dyn Platform>,
    /// A lock for each, so that threads can compile different kernels at once.
    functions: Mutex<HashMap<Program, Arc<Mutex<Option<Function>>>>>,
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
            Device::Cuda(number) => Box::new(Driver::open(number)?),
            _ => Box::new(Host::open()?),
        };
        let runtime = Box::leak(Box::new(Self { device, platform, functions: Mutex::default() }));
        open.push(runtime);
        Ok(runtime)
    }

    /// # Safety
    ///
    /// `arguments` must be the program's, and lead it only to live allocations of this device.
    pub unsafe fn launch<A: Pod>(&self, program: Program, grid: Grid, mut arguments: A) -> Result<()> {
        let slot = lock(&self.functions).entry(program).or_default().clone();
        let function = match &mut *lock(&slot) {
            Some(function) => *function,
            empty => *empty.insert(self.platform.load(&program.source())?),
        };
        // SAFETY: the caller vouches for the addresses, and the source asserts the size of its one parameter.
        unsafe { self.platform.launch(function, grid, &mut [(&raw mut arguments).cast()]) }
    }
}
