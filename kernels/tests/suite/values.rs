//! Single results that other libraries get, or once got, wrong.

use ulplab_kernels::DType::{BF16, C64, C128, F16, F32, F64, I64, U64};
use ulplab_kernels::{Context, DType, exp, ops, reciprocal, xlogy};

use crate::support::*;

const REALS: [DType; 5] = [DType::F8E5M2, F16, BF16, F32, F64];

#[test]
fn right_answers_that_look_wrong_stay() {
    assert_eq!(reals(&exp(&vector(&[8.875], BF16)).unwrap()), [7136.0]);
    assert_eq!(reals(&reciprocal(&vector(&[-0.0009994506803359116], BF16)).unwrap()), [-1000.0]);
}

#[test]
fn exp_reaches_both_ends_of_the_range() {
    let x = vector(&[-100.0, 88.72283172607422, 88.72283935546875], F32);
    assert_eq!(reals(&exp(&x).unwrap()), [27.0 * 2_f64.powi(-149), 3.402798519021476e38, INF]);
    for dtype in REALS {
        let x = vector(&[0.0, -0.0, INF, -INF, NAN], dtype);
        assert_identical(&exp(&x).unwrap(), &vector(&[1.0, 1.0, INF, 0.0, NAN], dtype), dtype);
        assert_identical(&reciprocal(&x).unwrap(), &vector(&[INF, -INF, 0.0, -0.0, NAN], dtype), dtype);
    }
}

#[test]
fn xlogy_is_zero_where_x_is_unless_y_is_nan() {
    for dtype in REALS {
        let y = vector(&[NAN, -INF, -1.0, -0.0, 0.0, 0.5, 1.0, INF], dtype);
        for zero in [0.0, -0.0] {
            assert_identical(&xlogy(zero, &y).unwrap(), &vector(&[NAN, 0., 0., 0., 0., 0., 0., 0.], dtype), dtype);
        }
        let expected = vector(&[NAN, NAN, NAN, INF, INF, INF, NAN, -INF], dtype);
        assert_identical(&xlogy(-INF, &y).unwrap(), &expected, dtype);
        assert_identical(&xlogy(&vector(&[-2.0, 2.0], dtype), 1).unwrap(), &vector(&[-0.0, 0.0], dtype), dtype);
    }
}

#[test]
fn there_is_one_rounding_from_the_exact_operands() {
    assert_eq!(reals(&xlogy(&vector(&[-0.69140625], BF16), &vector(&[3072.0], BF16)).unwrap()), [-5.5625]);
    let one = vector(&[1.0], F16);
    assert_eq!(reals(&xlogy(&one, 70000.0).unwrap()), [11.15625]);
    assert_eq!(reals(&xlogy(&one, &tensor(&[70000.0], &[], F64)).unwrap()), [11.15625]);
    assert_eq!(reals(&xlogy(&one, &vector(&[70000.0], I64)).unwrap()), [11.15625]);
    assert_eq!(reals(&xlogy(1e-9, &vector(&[0.0], F16)).unwrap()), [-INF]);
    assert_eq!(reciprocal(&vector(&[16777217.0], I64)).unwrap().to_vec::<f32>().unwrap()[0].to_bits(), 0x337f_ffff);

    let in_f64 = Context::default().with_default_float(F64).unwrap();
    let odd = full(&[1], (1_u64 << 53) + 1, U64).unwrap();
    assert_eq!(reals(&in_f64.apply(&ops::RECIPROCAL, &[(&odd).into()]).unwrap()), [2_f64.powi(-53).next_down()]);
}

#[test]
fn integers_divide_as_floats() {
    assert_identical(&reciprocal(&vector(&[2.0, 0.0, -1.0], I64)).unwrap(), &vector(&[0.5, INF, -1.0], F32), ());
}

#[test]
fn complex_special_values_follow_annex_g() {
    let of_exp = [
        ((0.0, 0.0), (1.0, 0.0)),
        ((-0.0, -0.0), (1.0, -0.0)),
        ((1001.0, 0.0), (INF, 0.0)),
        ((1.0, INF), (NAN, NAN)),
        ((1.0, NAN), (NAN, NAN)),
        ((INF, -0.0), (INF, -0.0)),
        ((INF, 2.0), (-INF, INF)),
        ((-INF, 2.0), (-0.0, 0.0)),
        ((INF, INF), (INF, NAN)),
        ((INF, NAN), (INF, NAN)),
        ((-INF, INF), (0.0, 0.0)),
        ((-INF, NAN), (0.0, 0.0)),
        ((NAN, 0.0), (NAN, 0.0)),
        ((NAN, 1.0), (NAN, NAN)),
    ];
    let of_reciprocal = [
        ((INF, 0.0), (0.0, -0.0)),
        ((INF, INF), (0.0, -0.0)),
        ((-1.0, -INF), (-0.0, 0.0)),
        ((0.0, 0.0), (INF, NAN)),
        ((NAN, 1.0), (NAN, NAN)),
    ];
    for dtype in [DType::C32, C64, C128] {
        for (op, table) in [(&ops::EXP, &of_exp[..]), (&ops::RECIPROCAL, &of_reciprocal)] {
            let (z, expected): (Vec<_>, Vec<_>) = table.iter().copied().unzip();
            let result = Context::default().apply(op, &[(&complex(&z, dtype)).into()]).unwrap();
            assert_identical(&result, &complex(&expected, dtype), (op, dtype));
        }
    }
}

#[test]
fn no_complex_intermediate_overflows() {
    let (huge, tiny) = (2_f64.powi(1023), f64::MIN_POSITIVE / 4.0);
    let result = reciprocal(&complex(&[(0.0, 1e200), (huge, huge)], C128)).unwrap();
    assert_identical(&result, &complex(&[(0.0, -1e-200), (tiny, -tiny)], C128), ());
    // e^710 overflows, but not its product with cos(π/4) or with a tiny sine.
    let result = exp(&complex(&[(710.0, std::f64::consts::FRAC_PI_4), (1000.0, 1e-300)], C128)).unwrap();
    let [diagonal, flat] = result.to_vec::<ulplab_kernels::C128>().unwrap()[..] else { unreachable!() };
    assert!(diagonal.is_finite() && flat.re == INF && (flat.im / 1.970071114017047e134 - 1.0).abs() < 1e-15);
}
