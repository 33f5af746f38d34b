//! The assertions that the crate offers must fail when they should.

use ulplab_kernels::DType::{BF16, C64, F16, F32, F64, I64};
use ulplab_kernels::Error;
use ulplab_kernels::testing::{Tolerance, assert_close, assert_ulp, compare};

use crate::support::*;

#[test]
#[should_panic(expected = "2 of 4 bf16 elements are not close. The worst, at [1, 0], is 3.0625 where 3.0 was \
                           expected: 4.0 ULP apart, with 1.0 ULP allowed")]
fn a_failure_shows_the_worst_element() {
    let expected = tensor(&[1.0, 2.0, 3.0, 4.0], &[2, 2], F64);
    assert_ulp(&tensor(&[1.0, 2.03125, 3.0625, 4.03125], &[2, 2], BF16), &expected, 1.0);
}

#[test]
#[should_panic(expected = "1 of 2 f32 elements are not close. The worst, at [1]")]
fn assert_close_has_pytorch_s_defaults() {
    assert_close(&vector(&[1.00001, 1.00002], F32), &vector(&[1.0, 1.0], F32));
}

#[test]
fn special_values_match_only_themselves() {
    let values = [NAN, INF, -INF, 65504.0, 0.0, -0.0];
    for (i, j) in (0..6).flat_map(|i| (0..6).map(move |j| (i, j))) {
        let passes = |tolerance| compare(&vector(&[values[i]], F16), &vector(&[values[j]], F16), tolerance).is_ok();
        assert_eq!(passes(Tolerance::Ulp(100.0)), i == j, "{} and {}", values[i], values[j]);
        assert_eq!(passes(Tolerance::pytorch(F16)), i == j || i.min(j) == 4, "{} and {}", values[i], values[j]);
    }
    assert_ulp(&vector(&[INF, 65504.0], F16), &vector(&[65520.0, 65519.0], F64), 0.5);
    assert!(compare(&vector(&[INF], F16), &vector(&[65519.0], F64), Tolerance::Ulp(9.0)).is_err());
}

#[test]
fn nothing_hides_a_difference() {
    let large = |value: i64| full(&[], value, I64).unwrap();
    assert!(compare(&large(i64::MAX), &large(i64::MAX - 1), Tolerance::pytorch(I64)).is_err());
    assert!(compare(&complex(&[(1e9, 1.0)], C64), &complex(&[(1e9, 1.001)], C64), Tolerance::Ulp(9.0)).is_err());
    let one = vector(&[1.0], F32);
    assert!(compare(&one, &one, Tolerance::Ulp(NAN)).is_err());
    assert!(matches!(compare(&one, &vector(&[1.0; 2], F32), Tolerance::Ulp(1.0)), Err(Error::ShapeMismatch { .. })));
    assert!(matches!(compare(&one, &vector(&[1.0], F64), Tolerance::pytorch(F32)), Err(Error::DTypeMismatch { .. })));
}
