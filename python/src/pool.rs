//! The threads that all arithmetic runs on.
//!
//! They are our own for three reasons. The caller's thread may flush subnormals or round another way, and new threads
//! inherit that. A forked child has none of its parent's threads. And a kernel under audit may itself call us, while
//! every thread of the audit waits for it.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::sync::{Mutex, PoisonError};

use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// The evaluators recurse along a formula.
const STACK_BYTES: usize = 16 << 20;

/// Each with the process that it belongs to. It is locked only under the GIL, so never during a fork.
static IDLE: Mutex<Vec<(u32, ThreadPool)>> = Mutex::new(Vec::new());

unsafe extern "C" {
    fn fesetenv(environment: *const c_void) -> c_int;
    #[cfg(target_vendor = "apple")]
    static _FE_DFL_ENV: u8;
}

/// Round to nearest, keep subnormals, and trap nothing.
fn reset_floating_point() {
    // C's FE_DFL_ENV, which is a macro.
    #[cfg(target_os = "linux")]
    let default = std::ptr::without_provenance(usize::MAX);
    #[cfg(target_vendor = "apple")]
    let default = (&raw const _FE_DFL_ENV).cast();
    // SAFETY: the argument is FE_DFL_ENV, the state that Rust assumes.
    unsafe { fesetenv(default) };
}

/// Lends a pool that no other call is using.
pub fn with_pool<T>(_: Python<'_>, work: impl FnOnce(&ThreadPool) -> T) -> PyResult<T> {
    let (process, idle) = (std::process::id(), || IDLE.lock().unwrap_or_else(PoisonError::into_inner));
    // Dropping a parent's pool would signal threads that are not there.
    idle().extract_if(.., |(owner, _)| *owner != process).for_each(std::mem::forget);
    let found = idle().pop();
    let pool = match found {
        Some((_, pool)) => pool,
        None => ThreadPoolBuilder::new()
            .thread_name(|index| format!("ulplab-{index}"))
            .stack_size(STACK_BYTES)
            .start_handler(|_| reset_floating_point())
            .build()
            .map_err(|error| PyOSError::new_err(format!("cannot start threads: {error}")))?,
    };
    let result = work(&pool);
    idle().push((process, pool));
    Ok(result)
}
