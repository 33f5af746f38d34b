//! A user's own reference function.

use rug::Float;

use super::{Operand, Reference, black_box};

const OPERANDS: &[Operand] = &[Operand::any("x"), Operand::any("y"), Operand::any("z")];

impl Reference {
    /// A function of one to three real operands, written with rug. It lives as long as the program.
    ///
    /// The operands come at a working precision, which rug passes on to what is computed from them. That precision rises
    /// until nothing that a cancellation could hide would matter, so a formula that cancels is safe. Where no precision
    /// settles an input, the audit ends with [`Error::Undecided`](crate::Error::Undecided). MPFR scores every input of
    /// such a function, with thousands of bits.
    ///
    /// ```
    /// use ulplab_accuracy::{Audit, Closure, Plan, reference::Reference};
    /// use ulplab_kernels::DType;
    ///
    /// let versine = Reference::custom("versine", |[x]| 1 - x.cos());
    /// let audit = Audit::against(versine).plan(Plan::Random(1000)).ranges(&["-1..1"]);
    /// let [naive, careful] = [|x: f64| 1.0 - x.cos(), |x: f64| 2.0 * (x / 2.0).sin().powi(2)]
    ///     .map(|function| audit.run(&Closure::of_scalars("mine", function), DType::F64));
    /// assert!(naive?.max_ulp > 1e15 && careful?.max_ulp < 3.0);
    /// # Ok::<(), ulplab_accuracy::Error>(())
    /// ```
    pub fn custom<const N: usize>(
        name: &'static str,
        function: impl Fn([Float; N]) -> Float + Sync + 'static,
    ) -> &'static Self {
        const { assert!(1 <= N && N <= OPERANDS.len(), "a reference has one to three operands") };
        let real = move |operands: &[Float], precision: u32| {
            let formula = |operands: &[Float]| function(std::array::from_fn(|index| operands[index].clone()));
            black_box::settled(&formula, operands, precision)
        };
        let real = Box::leak(Box::new(real));
        Box::leak(Box::new(Self { name, formula: name, operands: &OPERANDS[..N], real, ..Self::BLANK }))
    }
}
