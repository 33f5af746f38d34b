//! Result dtypes. `scripts/differential.py` checks the whole table against PyTorch itself.

use proptest::prelude::*;
use ulplab_kernels::DType::*;
use ulplab_kernels::{Context, DType, Error, Tensor, ops, xlogy};

use crate::support::*;
use crate::tolerances::tolerances;

fn ones(shape: &[usize], dtype: DType) -> Tensor {
    full(shape, 1, dtype).unwrap()
}

#[test]
fn a_lower_rank_changes_the_dtype_only_from_a_higher_category() {
    let (vector, single) = (|dtype| ones(&[2], dtype), |dtype| ones(&[], dtype));
    for (x, y, expected) in [
        (vector(F16), vector(BF16), F32),
        (vector(I64), vector(F16), F16),
        (vector(F16), single(F64), F16),
        (vector(I64), single(F64), F64),
        (single(F16), single(F64), F64),
        (vector(Bool), vector(U8), F32),
        (vector(F8E5M2), single(F32), F8E5M2),
        (vector(F8E5M2), vector(I64), F8E5M2),
        (vector(U16), single(I8), F32),
        (vector(U64), vector(BF16), BF16),
    ] {
        assert_eq!(xlogy(&x, &y).unwrap().dtype(), expected, "{x:?} with {y:?}");
        assert_eq!(xlogy(&y, &x).unwrap().dtype(), expected, "{y:?} with {x:?}");
    }
    assert_eq!(xlogy(2.5, &single(BF16)).unwrap().dtype(), BF16);
    assert_eq!(xlogy(&vector(I8), 2.5).unwrap().dtype(), F32);
}

#[test]
fn pairs_with_no_common_dtype_are_refused() {
    for (a, b) in [(F8E5M2, F16), (F8E4M3Fn, F8E5M2), (U16, I32), (U64, U8), (U32, Bool)] {
        assert_eq!(xlogy(&ones(&[1], a), &ones(&[1], b)).unwrap_err(), Error::Promotion(a, b));
    }
    assert_eq!(xlogy(&ones(&[1], Bool), &ones(&[], U16)).unwrap_err(), Error::Promotion(Bool, U16));
    assert_eq!(xlogy(1.0, 2.0).unwrap_err(), Error::NoTensorOperand);
    let complex_scalar = xlogy(&ones(&[1], F32), ulplab_kernels::C64::new(1.0, 0.0));
    assert_eq!(complex_scalar.unwrap_err(), Error::UnsupportedDType { what: "xlogy", dtype: C64 });
}

#[test]
fn the_default_float_can_be_f64() {
    let context = Context::default().with_default_float(F64).unwrap();
    let dtype_with = |x: &Tensor| context.apply(&ops::XLOGY, &[x.into(), 2.5.into()]).unwrap().dtype();
    assert_eq!([dtype_with(&ones(&[1], Bool)), dtype_with(&ones(&[1], F16))], [F64, F16]);
    assert!(context.with_default_float(BF16).is_err());
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, ..seeded() })]

    #[test]
    fn promotion_is_commutative_associative_and_never_narrows(a in dtypes(), b in dtypes(), c in dtypes()) {
        prop_assert_eq!(a.promote(b).ok(), b.promote(a).ok());
        if let Ok(common) = a.promote(b) {
            prop_assert_eq!(common.category(), a.category().max(b.category()));
            prop_assert_eq!(common.promote(a), Ok(common));
            if let (Ok(left), Ok(right)) = (common.promote(c), b.promote(c).and_then(|rest| a.promote(rest))) {
                prop_assert_eq!(left, right);
            }
        }
    }

    /// Both are within about half an ULP of the same exact value.
    #[test]
    fn mixed_dtypes_compute_from_the_exact_values(a in dtypes(), b in dtypes(), y_is_0d: bool, seed: u64) {
        let (x, y) = (any_bits(&[40], a, seed), any_bits(if y_is_0d { &[] } else { &[40] }, b, !seed));
        if let Ok(result) = xlogy(&x, &y) {
            let in_f64 = xlogy(&x.to_dtype(F64).unwrap(), &y.to_dtype(F64).unwrap()).unwrap();
            // An f64 result is compared with one from operands that f64 has rounded.
            // For the others, i64 has the bound of any operand that the result's dtype cannot hold.
            let limit = if result.dtype() == F64 { 2.0 } else { tolerances("xlogy", "i64", "ulplab").unwrap().ulp };
            ulplab_kernels::testing::assert_ulp(&result, &in_f64, limit);
        }
    }
}
