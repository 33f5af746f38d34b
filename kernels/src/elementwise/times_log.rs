//! The second derivatives that xlogy and xlog1py share. Both are x·log u, where u is y or 1 + y.
//!
//! The operands of their gradient kernels are g, x and y. `$u` is the [`Term`](super::Term) that gives u.

/// The gradient rules of `$for_x`, which computes g·log u.
macro_rules! gradients_of_backward_x {
    ($for_x:ident, $for_y:ident, $u:expr) => {
        &[
            Gradient::Formula(&$for_x, &[Incoming, Operand(1), Operand(2)]),
            Gradient::Zero,
            Gradient::Formula(&UNLESS_PINNED, &[Apply(&$for_y, &[Incoming, Operand(0), Operand(2)]), Operand(1), $u]),
        ]
    };
}

/// The gradient rules of `$for_y`, which computes g·x/u.
macro_rules! gradients_of_backward_y {
    ($for_y:ident, $u:expr) => {
        &[
            Gradient::Formula(&$for_y, &[Incoming, Operand(1), Operand(2)]),
            Gradient::Formula(&$for_y, &[Incoming, Operand(0), Operand(2)]),
            Gradient::Formula(
                &RECIPROCAL_BACKWARD,
                &[Apply(&TIMES_CONJUGATE, &[Apply(&TIMES_CONJUGATE, &[Incoming, Operand(0)]), Operand(1)]), $u],
            ),
        ]
    };
}

pub(super) use {gradients_of_backward_x, gradients_of_backward_y};
