//! How a caller follows long work, and stops it.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::error::{Error, Result};

/// Told how many inputs are done, and how many there are.
pub type Progress<'a> = &'a (dyn Fn(u64, u64) + Sync);

/// Where long work reports to, and the flag that ends it.
#[derive(Clone, Copy)]
pub struct Control<'a> {
    /// Called from any thread.
    pub progress: Progress<'a>,
    /// Once this is set, the work ends with [`Error::Cancelled`].
    pub cancel: Option<&'a AtomicBool>,
}

impl Default for Control<'_> {
    fn default() -> Self {
        Self { progress: &|_, _| (), cancel: None }
    }
}

impl Control<'_> {
    pub(crate) fn is_cancelled(&self) -> bool {
        self.cancel.is_some_and(|flag| flag.load(Ordering::Relaxed))
    }

    /// The error that ends the work, if it is cancelled.
    pub(crate) fn proceed(&self) -> Result<()> {
        if self.is_cancelled() { Err(Error::Cancelled) } else { Ok(()) }
    }
}
