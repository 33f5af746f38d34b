//! The constants that the host's solver and the device's must share to give the same bits. The CUDA source is printed from
//! [`ALL`].

use crate::dtype::two_to;

/// A constant's value.
#[derive(Clone, Copy)]
pub enum Value {
    Count(usize),
    Real(f64),
}

macro_rules! shared {
    (@value f64 $name:ident) => { Value::Real($name) };
    (@value $integer:ident $name:ident) => { Value::Count($name as usize) };
    ($($(#[$doc:meta])* $name:ident: $type:ident = $value:expr;)*) => {
        $($(#[$doc])* pub const $name: $type = $value;)*

        /// Every constant of this file, by name.
        pub const ALL: &[(&str, Value)] = &[$((stringify!($name), shared!(@value $type $name))),*];
    };
}

shared! {
    // Products.

    /// A plain sum restarts after this many terms. Equal terms all round the same way, so longer runs would drift.
    RUN: usize = 16;
    /// The worst error of a sum, to that of a sum of equal terms, which is the worst that occurs.
    WORST_TO_EQUAL_TERMS: f64 = 4.0;
    /// Up to this size a complex matrix is computed in full, as a real one: its shape is then a constant.
    MAX_UNMIRRORED: usize = 8;
    /// A double-word operation errs by up to this many squares of the unit roundoff.
    DOUBLE_WORD_ROUNDINGS: f64 = 8.0;
    /// With an allowance above this, a double-word product need only be precise beside the norms of its factors.
    LEAST_NORMWISE_ALLOWANCE: f64 = two_to(-80);

    // Attempts.

    /// A is first scaled to a norm below 2^this.
    SCALED_NORM_EXPONENT: u32 = 3;
    /// One step of that scaling is by a power of two that f32 holds.
    MAX_HALVINGS_AT_ONCE: u32 = 100;
    /// A goal of more than this many roundings has bits to spare, so plain arithmetic is tried first.
    SPARE_ROUNDINGS: f64 = two_to(16);
    /// More squarings than this would use up those bits.
    MAX_PLAIN_SQUARINGS: u32 = 5;
    /// The first attempt aims this many bits below the goal.
    MARGIN_BITS: u32 = 1;
    /// The same where there are bits to spare.
    SPARE_MARGIN_BITS: u32 = 6;
    /// The second attempt aims this many times below the goal.
    RETRY_MARGIN: f64 = 8.0;

    // The Taylor polynomial.

    /// A multiple of four.
    MAX_DEGREE: usize = 28;
    /// Four terms of the tail, times this, bound all of it.
    TAIL_MARGIN: f64 = 1.1;
    /// The tail stays this many times below the allowed error.
    TRUNCATION_MARGIN: f64 = 8.0;
    /// The largest ‖B⁴‖ in plain arithmetic, where larger terms would lose bits as they cancel.
    MAX_PLAIN_FOURTH_NORM: f64 = 4.0;
    /// The largest ‖B⁴‖ in double words.
    MAX_DOUBLE_WORD_FOURTH_NORM: f64 = 256.0;
    /// A power is formed plainly if its term's error is below this share of the allowance.
    PLAIN_POWER_SHARE: f64 = 0.7;
    /// The same for a small matrix. One more squaring, should the errors add up to too much, costs it more than a
    /// double-word power does.
    SMALL_PLAIN_POWER_SHARE: f64 = 0.25;
    /// The most rows of such a matrix.
    MAX_SMALL_ROWS: usize = 16;
    /// The low part of 1/3, to its high part. 1/6 and 1/24 have the same digits.
    LOW_PART_OF_A_THIRD: f64 = two_to(-54);

    // Squarings.

    /// So many squarings reach neither end of the range.
    MAX_SQUARINGS_IN_RANGE: u32 = 3;
    /// Below this norm, the low parts of a square would vanish.
    TINY_NORM: f64 = two_to(-400);
    /// From this norm on, the terms of a square may overflow.
    HUGE_NORM: f64 = two_to(500);
    /// A tiny matrix is squared as a copy that is scaled by this.
    TINY_SCALE: f64 = two_to(300);
    /// The same for a huge one.
    HUGE_SCALE: f64 = two_to(-40);
    /// An entry of the scaled square that is below this has lost bits to underflow.
    LEAST_INTACT_ENTRY: f64 = two_to(-1000);
}
