//! A GPU, through NVIDIA's driver. All work goes into one stream of the device's primary context.

use std::ffi::{CStr, CString, c_void};
use std::path::Path;
use std::time::Duration;

use cudarc::driver::result::{self, DriverError};
use cudarc::driver::sys::{self, CUdevice_attribute as Attribute, CUresult};

use super::nvrtc::{cached_cubin, compile_foreign, nvrtc_version};
use crate::cuda::platform::{Function, Grid, Platform};
use crate::error::{CudaError, Error, Result};

/// All that is called here, directly or by cudarc. A driver for CUDA 12.0 has them.
const SYMBOLS: &str = "cuInit cuGetErrorString cuDeviceGetCount cuDeviceGet cuDeviceGetName cuDeviceGetAttribute \
    cuDevicePrimaryCtxRetain cuCtxSetCurrent cuStreamCreate cuStreamSynchronize cuDeviceGetDefaultMemPool \
    cuMemPoolSetAttribute cuMemAllocAsync cuMemFreeAsync cuMemAlloc_v2 cuMemFree_v2 cuMemsetD8Async \
    cuMemcpyDtoDAsync_v2 cuMemcpyHtoDAsync_v2 cuMemcpyDtoHAsync_v2 cuModuleLoadData cuModuleGetFunction cuLaunchKernel \
    cuLaunchCooperativeKernel cuEventCreate cuEventRecord cuEventSynchronize cuEventElapsedTime cuEventDestroy_v2";

struct Driver {
    context: sys::CUcontext,
    stream: sys::CUstream,
    name: String,
    /// 90 for sm_90.
    architecture: u32,
    multiprocessors: u32,
    /// Whether it can allocate in stream order.
    has_pool: bool,
}

// SAFETY: the driver's handles may be used from any thread, and every call first makes the context current.
unsafe impl Send for Driver {}
// SAFETY: as above.
unsafe impl Sync for Driver {}

fn describe(error: DriverError) -> String {
    let code = error.0 as u32;
    format!("{} (CUDA error {code})", error.error_string().map_or("unknown".into(), CStr::to_string_lossy))
}

fn failed(action: &'static str) -> impl Fn(DriverError) -> Error {
    move |error| CudaError::failed(action, describe(error))
}

/// How many GPUs the driver sees.
fn start() -> std::result::Result<u32, String> {
    // SAFETY: these load NVIDIA's library, and the second cannot panic once the first has found it.
    let library = unsafe { sys::is_culib_present().then(|| sys::culib()) }.ok_or("libcuda was not found")?;
    // SAFETY: the symbol is not used. cudarc would panic on one that is missing.
    if let Some(symbol) = SYMBOLS.split_whitespace().find(|&name| unsafe { library.get::<*const ()>(name) }.is_err()) {
        return Err(format!("libcuda lacks {symbol}"));
    }
    match result::init().and_then(|()| result::device::get_count()) {
        Err(DriverError(CUresult::CUDA_ERROR_NO_DEVICE)) => Ok(0),
        count => count.map(i32::unsigned_abs).map_err(describe),
    }
}

/// The GPU of this number.
pub fn open(number: u16) -> Result<Box<dyn Platform>> {
    let count = start().map_err(CudaError::NoDriver)?;
    if u32::from(number) >= count {
        return Err(CudaError::NoDevice { number, count }.into());
    }
    nvrtc_version()?;
    Ok(Box::new(Driver::connect(number).map_err(failed("open the GPU"))?))
}

impl Driver {
    fn connect(number: u16) -> std::result::Result<Self, DriverError> {
        let device = result::device::get(number.into())?;
        // SAFETY: the driver has just given this device, and then each handle that is used.
        unsafe {
            let attribute = |attribute| result::device::get_attribute(device, attribute).map(i32::unsigned_abs);
            let context = result::primary_ctx::retain(device)?;
            result::ctx::set_current(context)?;
            let has_pool = attribute(Attribute::CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)? != 0;
            if has_pool {
                // By default the pool gives all freed memory back at each synchronisation.
                let (pool, mut kept) = (result::device::get_default_mem_pool(device)?, u64::MAX);
                let threshold = sys::CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
                sys::cuMemPoolSetAttribute(pool, threshold, (&raw mut kept).cast()).result()?;
            }
            Ok(Self {
                context,
                stream: result::stream::create(result::stream::StreamKind::NonBlocking)?,
                name: result::device::get_name(device)?,
                architecture: 10 * attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?
                    + attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
                multiprocessors: attribute(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
                has_pool,
            })
        }
    }

    fn in_context<T>(
        &self,
        call: impl FnOnce() -> std::result::Result<T, DriverError>,
    ) -> std::result::Result<T, DriverError> {
        // SAFETY: the context is never released.
        unsafe { result::ctx::set_current(self.context) }.and_then(|()| call())
    }

    fn function(&self, cubin: &[u8], name: CString) -> Result<Function> {
        // Words, for the alignment of the ELF headers.
        let image: Vec<u64> = bytemuck::pod_collect_to_vec(cubin);
        // SAFETY: the image is a whole CUBIN. It is leaked, because the driver may load kernels lazily.
        let module = self.in_context(|| unsafe { result::module::load_data(image.leak().as_ptr().cast()) });
        let module =
            module.map_err(failed("load a kernel, as happens if NVRTC is a major version ahead of the driver"))?;
        // SAFETY: the module is never unloaded.
        let function = unsafe { result::module::get_function(module, name) }.map_err(failed("find the kernel"))?;
        Ok(Function(function.expose_provenance()))
    }

    /// An event at the present end of the stream.
    fn mark(&self) -> std::result::Result<Event, DriverError> {
        self.in_context(|| {
            let event = Event(result::event::create(sys::CUevent_flags::CU_EVENT_DEFAULT)?);
            // SAFETY: both handles are alive.
            unsafe { result::event::record(event.0, self.stream) }.map(|()| event)
        })
    }
}

struct Event(sys::CUevent);

impl Event {
    fn since(&self, start: &Self) -> std::result::Result<Duration, DriverError> {
        type Elapsed = unsafe extern "C" fn(*mut f32, sys::CUevent, sys::CUevent) -> CUresult;
        let mut milliseconds = 0.0;
        // SAFETY: both events are alive, and the type is that of cuda.h. cudarc would call a version that only the
        // latest drivers have.
        unsafe {
            result::event::synchronize(self.0)?;
            let elapsed = sys::culib().get::<Elapsed>("cuEventElapsedTime").expect("it is among the SYMBOLS");
            elapsed(&mut milliseconds, start.0, self.0).result()?;
        }
        Ok(Duration::try_from_secs_f64(f64::from(milliseconds) / 1e3).unwrap_or_default())
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: this is the event's only owner.
        let _ = unsafe { result::event::destroy(self.0) };
    }
}

impl Platform for Driver {
    fn gpu_name(&self) -> Option<&str> {
        Some(&self.name)
    }

    fn multiprocessors(&self) -> u32 {
        self.multiprocessors
    }

    fn allocate(&self, bytes: usize) -> Result<u64> {
        // SAFETY: the stream is alive, and is the only one to use the memory.
        let allocate = || unsafe {
            if self.has_pool { result::malloc_async(self.stream, bytes) } else { result::malloc_sync(bytes) }
        };
        self.in_context(allocate).map_err(|error| match error.0 {
            // The size is the only value that can be invalid.
            CUresult::CUDA_ERROR_OUT_OF_MEMORY | CUresult::CUDA_ERROR_INVALID_VALUE => Error::OutOfMemory { bytes },
            _ => failed("allocate on the GPU")(error),
        })
    }

    unsafe fn free(&self, address: u64, _: usize) {
        // An error here is left over from a kernel, and the next call reports it again.
        // SAFETY: the caller vouches for the address, and all its uses are earlier in the stream.
        let _ = self.in_context(|| unsafe {
            if self.has_pool {
                return result::free_async(address, self.stream);
            }
            result::stream::synchronize(self.stream).and_then(|()| result::free_sync(address))
        });
    }

    unsafe fn zero(&self, address: u64, bytes: usize) -> Result<()> {
        // SAFETY: the caller vouches for the range.
        self.in_context(|| unsafe { result::memset_d8_async(address, 0, bytes, self.stream) })
            .map_err(failed("clear GPU memory"))
    }

    unsafe fn copy(&self, from: u64, to: u64, bytes: usize) -> Result<()> {
        // SAFETY: the caller vouches for both ranges.
        self.in_context(|| unsafe { result::memcpy_dtod_async(to, from, bytes, self.stream) })
            .map_err(failed("copy on the GPU"))
    }

    unsafe fn upload(&self, from: &[u8], to: u64) -> Result<()> {
        // SAFETY: the caller vouches for the range, and the copy ends while the slice is borrowed.
        let copy = || unsafe {
            result::memcpy_htod_async(to, from, self.stream).and_then(|()| result::stream::synchronize(self.stream))
        };
        self.in_context(copy).map_err(failed("copy to the GPU"))
    }

    unsafe fn download(&self, from: u64, to: &mut [u8]) -> Result<()> {
        // SAFETY: as for `upload`.
        let copy = || unsafe {
            result::memcpy_dtoh_async(to, from, self.stream).and_then(|()| result::stream::synchronize(self.stream))
        };
        self.in_context(copy).map_err(failed("copy from the GPU"))
    }

    fn load(&self, source: &str) -> Result<Function> {
        self.function(&cached_cubin(source, self.architecture)?, c"kernel".into())
    }

    fn load_foreign(&self, source: &str, path: &Path, name: &str) -> Result<(Function, usize)> {
        let (cubin, symbol, parameters) = compile_foreign(source, path, name, self.architecture)?;
        Ok((self.function(&cubin, symbol)?, parameters))
    }

    unsafe fn launch(&self, function: Function, grid: Grid, parameters: &mut [*mut c_void]) -> Result<()> {
        let launch = if grid.is_cooperative { result::launch_cooperative_kernel } else { result::launch_kernel };
        let (function, blocks, threads) = (function.0 as sys::CUfunction, (grid.blocks, 1, 1), (grid.threads, 1, 1));
        // SAFETY: the caller vouches for the parameters.
        let launch = || unsafe { launch(function, blocks, threads, grid.shared_bytes, self.stream, parameters) };
        self.in_context(launch).map_err(failed("launch a kernel"))
    }

    fn synchronize(&self) -> Result<()> {
        // SAFETY: the stream is never destroyed.
        self.in_context(|| unsafe { result::stream::synchronize(self.stream) }).map_err(failed("finish the GPU's work"))
    }

    fn time(&self, work: &mut dyn FnMut()) -> Result<Duration> {
        let timed = self.mark().and_then(|start| {
            work();
            self.mark()?.since(&start)
        });
        timed.map_err(failed("time the GPU's work"))
    }
}
