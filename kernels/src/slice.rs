//! The kernels on plain slices, for data that lives in another library's arrays. Nothing is copied.
//!
//! The element type must be floating, and the lengths equal. [`Context::apply_to_slices`] takes settings.
//!
//! ```
//! let mut values = [1.0_f32, 2.0, 4.0];
//! ulplab_kernels::slice::reciprocal_in_place(&mut values)?;
//! assert_eq!(values, [1.0, 0.5, 0.25]);
//! # Ok::<(), ulplab_kernels::Error>(())
//! ```

use bytemuck::Pod;

use crate::ops::{EXP, RECIPROCAL, XLOGY};
use crate::{Context, Element, Result};

macro_rules! slice_functions {
    ($($op:ident: $name:ident, $in_place:ident($($other:ident),*);)*) => {$(
        #[doc = concat!("[`", stringify!($name), "`](crate::", stringify!($name), ") into `out`.")]
        pub fn $name<T: Element + Pod>(x: &[T], $($other: &[T],)* out: &mut [T]) -> Result<()> {
            Context::default().apply_to_slices(&$op, &[x, $($other),*], out)
        }

        #[doc = concat!("[`", stringify!($name), "`](crate::", stringify!($name), ") over `x`.")]
        pub fn $in_place<T: Element + Pod>(x: &mut [T], $($other: &[T]),*) -> Result<()> {
            Context::default().apply_to_slices_in_place(&$op, x, &[$($other),*])
        }
    )*};
}
slice_functions! {
    EXP: exp, exp_in_place();
    RECIPROCAL: reciprocal, reciprocal_in_place();
    XLOGY: xlogy, xlogy_in_place(y);
}
