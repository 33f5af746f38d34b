//! The unit tests of the modules that have some. The library's own harness would compile every kernel a second time.
#![allow(dead_code, unused_imports, reason = "the rest of the library is not here to use them")]

#[path = "../src/cuda/division.rs"]
mod division;
#[path = "../src/lanes/mod.rs"]
mod lanes;
#[path = "../src/math/mod.rs"]
mod math;
