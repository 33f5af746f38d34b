//! The unit tests of the modules that have some. The library's own harness would compile every kernel a second time.
#![allow(dead_code, unused_imports, unused_macros, reason = "the rest of the library is not here to use them")]

#[path = "../src/engine/gpu/division.rs"]
mod division;
#[path = "../src/dtype/mod.rs"]
mod dtype;
#[path = "../src/lanes/mod.rs"]
mod lanes;
#[path = "../src/math/mod.rs"]
mod math;
