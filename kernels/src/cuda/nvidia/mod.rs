//! All that needs cudarc. Without the feature `cuda`, `without_nvidia.rs` takes its place.

mod driver;
mod nvrtc;

pub use driver::open;
pub use nvrtc::{compile, nvrtc_version};
