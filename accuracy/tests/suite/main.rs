//! The kernels against MPFR, and the lab against kernels that were broken on purpose.

mod explain;
mod files;
mod kernels;
mod matrices;
mod plans;
mod planted;
mod screen;
