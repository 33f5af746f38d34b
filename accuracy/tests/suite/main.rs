//! The kernels against MPFR, and the lab against kernels that were broken on purpose.

mod custom;
mod diagnosis;
mod explain;
mod files;
mod fuzz;
mod grades;
mod kernels;
mod matrices;
mod matrix_fuzz;
mod plans;
mod planted;
mod probes;
mod quantization;
mod references;
mod regions;
mod screen;
mod sweeps;
mod text_files;
mod tolerances;
