//! The data: records, timings, tolerances, verdicts and histories. Nothing here touches a file.

mod case;
mod closeness;
mod distribution;
mod environment;
mod grade;
pub mod history;
mod quantization;
mod record;
mod results;
mod settings;
mod timing;
mod tolerances;
pub mod verdict;

pub use case::{Case, Fault, FaultCount, Finding, MatrixCase};
pub use closeness::{Closeness, Tolerance};
pub use distribution::{Bin, Distance, ErrorMap, HotRange, Percentile, Profile};
pub use environment::Environment;
pub use grade::{Allowed, Draw, Footnote, Grade};
pub use quantization::{Noise, Quantization, SignalToNoise};
pub use record::{ArrayRead, Limit, Record, ShardState};
pub use results::{FORMAT, Results};
pub use settings::Settings;
pub use timing::{MatrixBatch, Timing};
pub use tolerances::{Derived, Tolerances, Tried};
