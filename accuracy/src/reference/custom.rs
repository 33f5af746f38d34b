//! A user's own reference function.

use rug::Float;

use super::Reference;
use super::function::{Function, Operand};
use crate::exact::black_box;

impl Reference {
    /// A function of real operands, written with rug. They are called x, y and z, and from the fourth on x4, x5 and so forth.
    ///
    /// The operands come at a working precision, which rug passes on to what is computed from them. That precision rises
    /// until nothing that a cancellation could hide would matter, so a formula that cancels is safe. Where no precision
    /// settles an input, the audit ends with [`Error::Undecided`](crate::Error::Undecided). MPFR scores every input of
    /// such a function, with thousands of bits.
    ///
    /// ```
    /// use ulplab_accuracy::{Audit, Closure, DType, Plan, reference::Reference};
    ///
    /// let versine = Reference::custom("versine", |[x]| 1 - x.cos());
    /// let audit = Audit::against(versine).plan(Plan::Random(1000)).ranges(&["-1..1"]);
    /// let [naive, careful] = [|x: f64| 1.0 - x.cos(), |x: f64| 2.0 * (x / 2.0).sin().powi(2)]
    ///     .map(|function| audit.run(&Closure::of_scalars("mine", function), DType::F64));
    /// assert!(naive?.max_ulp > 1e15 && careful?.max_ulp < 3.0);
    /// # Ok::<(), ulplab_accuracy::Error>(())
    /// ```
    pub fn custom<const N: usize>(name: &str, function: impl Fn([Float; N]) -> Float + Send + Sync + 'static) -> Self {
        const { assert!(N > 0, "a reference has an operand") };
        let real = move |operands: &[Float], precision: u32| {
            let formula = |operands: &[Float]| function(std::array::from_fn(|index| operands[index].clone()));
            black_box::settled(&formula, operands, precision)
        };
        let operand = |index: usize| match ["x", "y", "z"].get(index) {
            Some(name) => Operand::any(name),
            None => Operand::any(&format!("x{}", index + 1)),
        };
        Function::unscreened(name, name, &std::array::from_fn::<_, N, _>(operand), Box::new(real)).into()
    }
}
