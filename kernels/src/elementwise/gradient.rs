//! Gradient rules, as formulas of other ops. The backward pass evaluates them.

use super::op::Op;

/// How the gradient of one operand follows from the incoming gradient and the operands.
pub enum Gradient {
    /// This op of the incoming gradient and all the operands.
    Kernel(&'static Op),
    /// This op of these terms. Only its own result is rounded to the gradient's dtype.
    Formula(&'static Op, &'static [Term]),
    Zero,
}

/// An argument in a [`Gradient::Formula`].
pub enum Term {
    /// The incoming gradient.
    Incoming,
    /// The operand at this place.
    Operand(usize),
    Constant(f64),
    /// The complex conjugate, which costs nothing for real dtypes.
    Conjugated(&'static Term),
    /// This op of these terms, in f64 or c128.
    Apply(&'static Op, &'static [Term]),
}
