//! Block formats: the exact rule, the judging of quantisers, and kernels with block-scaled operands.

mod consumers;
mod formats;
mod judging;
mod model;
