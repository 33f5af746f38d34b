//! What any device can be asked.

use std::time::{Duration, Instant};

use super::runtime::Runtime;
use crate::device::Device;
use crate::error::{Error, Result};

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
    pub fn time<E: From<Error>>(self, work: impl FnOnce() -> Result<(), E>) -> Result<Duration, E> {
        if self != Self::Cpu {
            let (mut work, mut outcome) = (Some(work), Ok(()));
            let elapsed = Runtime::of(self)?.platform.time(&mut || outcome = work.take().map_or(Ok(()), |work| work()));
            return outcome.and(elapsed.map_err(E::from));
        }
        let start = Instant::now();
        work().map(|()| start.elapsed())
    }
}
