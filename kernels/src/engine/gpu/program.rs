//! A kernel's whole source, and the kernels that each device has loaded.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, LazyLock, Mutex};

use bytemuck::Pod;

use super::header::header;
use crate::cuda::{Grid, Kernel, Runtime, THREADS};
use crate::device::Device;
use crate::error::Result;
use crate::threads::lock;

/// What a kernel is compiled for. Equal programs have equal source.
pub trait Program: Copy + Eq + Hash {
    /// The source after the header. It defines `Arguments` and the kernel.
    fn body(self) -> String;

    fn argument_bytes(self) -> usize;

    /// Threads in a block.
    fn threads(self) -> u32 {
        THREADS
    }

    /// All but the platform's own header.
    fn source(self) -> String {
        static HEADER: LazyLock<String> = LazyLock::new(header);
        let (threads, body, bytes) = (self.threads(), self.body(), self.argument_bytes());
        let check = format!("static_assert(sizeof(Arguments) == {bytes}, \"the launch packs other arguments\");");
        format!("{}constexpr u32 THREADS = {threads};\n{body}{check}\n", *HEADER)
    }
}

/// A lock for each kernel, so that threads can compile different ones at once.
type Slot = Arc<Mutex<Option<Kernel>>>;

/// The kernels of one kind of program that have been loaded. It spares a launch the printing of its source.
pub struct Loaded<P>(LazyLock<Mutex<HashMap<(Device, P), Slot>>>);

impl<P: Program> Loaded<P> {
    pub const fn new() -> Self {
        Self(LazyLock::new(Mutex::default))
    }

    /// # Safety
    ///
    /// `arguments` must be the program's, and lead it only to live allocations of this device.
    pub unsafe fn launch<A: Pod>(&self, runtime: &'static Runtime, program: P, grid: Grid, arguments: A) -> Result<()> {
        let slot = lock(&self.0).entry((runtime.device, program)).or_default().clone();
        let kernel = match &mut *lock(&slot) {
            Some(kernel) => *kernel,
            empty => *empty.insert(runtime.load(&program.source())?),
        };
        // SAFETY: the caller vouches for the addresses, and the source asserts the size of its one parameter.
        unsafe { kernel.launch(grid, arguments) }
    }
}
