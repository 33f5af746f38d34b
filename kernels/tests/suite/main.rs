//! The kernels' behaviour, through the public API. Their accuracy is tested against MPFR in `ulplab-accuracy`.

mod assertions;
mod casts;
mod compiled;
mod devices;
mod gradients;
mod make_tensor;
mod matrix_exp;
mod promotion;
mod registry;
mod repeat;
mod routes;
mod support;
mod tolerances;
mod values;
mod variants;
mod views;
