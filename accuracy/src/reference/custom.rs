//! A user's own reference function.

use rug::Float;

use super::{Exact, Operand, Reference};

/// A formula that has not settled by here never will.
const MAX_PRECISION: u32 = 1 << 16;
const OPERANDS: &[Operand] = &[Operand::any("x"), Operand::any("y"), Operand::any("z")];

impl Reference {
    /// A function of one to three real operands, written with rug. It lives as long as the program.
    ///
    /// The operands come at a working precision, which rug passes on to what is computed from them. That precision is
    /// doubled until two results agree, so a formula that cancels is safe. MPFR scores every input of such a function.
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
            let at = |working: u32| function(std::array::from_fn(|index| Float::with_val(working, &operands[index])));
            // Enough for the square of a tiny operand to show beside 1, so that two runs cannot agree by losing it.
            let spread = operands.iter().filter_map(Float::get_exp).map(i32::unsigned_abs).max().unwrap_or(0);
            let mut working = precision + 32 + 2 * spread;
            let mut earlier = at(working);
            loop {
                working *= 2;
                let value = at(working);
                let is_same = value == earlier || value.is_nan() && earlier.is_nan();
                let is_near = (Float::with_val(64, &value - &earlier) << precision).abs() < *value.as_abs();
                if is_same || is_near || working > MAX_PRECISION {
                    let cut = Exact::of(precision, &value);
                    return Exact { is_exact: cut.is_exact && is_same, ..cut };
                }
                earlier = value;
            }
        };
        let real = Box::leak(Box::new(real));
        Box::leak(Box::new(Self { name, formula: name, operands: &OPERANDS[..N], real, ..Self::BLANK }))
    }
}
