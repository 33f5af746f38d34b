//! Reverse mode: singular points, ranges, views, in-place ops and errors.

use std::f64::consts::LN_2;

use ulplab_kernels::DType::{BF16, C64, C128, F16, F32, F64, I64};
use ulplab_kernels::testing::{gradcheck, gradgradcheck};
use ulplab_kernels::{Error, GradMode, Result, Tensor, exp_out, grad, xlogy};

use crate::support::*;

fn gradient_of(leaf: &Tensor) -> Vec<f64> {
    reals(&leaf.grad().unwrap())
}

fn backward_from_ones(output: &Tensor) -> Result<()> {
    output.backward_with(&full(output.shape(), 1, output.dtype())?)
}

#[test]
fn xlogy_has_a_slope_where_x_is_zero() {
    let (x, y) = (leaf(&[0.0, 0.0, 0.0, 1.0], F64), leaf(&[2.0, 0.0, -1.0, 0.0], F64));
    backward_from_ones(&xlogy(&x, &y).unwrap()).unwrap();
    assert_identical(&x.grad().unwrap(), &vector(&[LN_2, 0.0, 0.0, -INF], F64), "dx");
    assert_identical(&y.grad().unwrap(), &vector(&[0.0, NAN, -0.0, INF], F64), "dy");
    for (y, expected) in [(2.0, [LN_2, LN_2]), (0.0, [0.0, -INF])] {
        let x = leaf(&[0.0, 1.0], F64);
        backward_from_ones(&xlogy(&x, y).unwrap()).unwrap();
        assert_eq!(gradient_of(&x), expected, "a scalar y of {y}");
    }
}

#[test]
fn no_intermediate_overflows() {
    for (dtype, large) in [(F16, 300.0), (BF16, 2_f64.powi(100)), (F32, 2_f64.powi(100)), (F64, 1e300)] {
        let y = leaf(&[large], dtype);
        xlogy(&vector(&[large], dtype), &y).unwrap().backward_with(&vector(&[large], dtype)).unwrap();
        assert_eq!(gradient_of(&y), [large], "{dtype}");
    }
    for (dtype, x, g, expected) in
        [(F16, -9, -10, 8), (F32, -100, -120, 80), (F64, -600, -1000, 200), (C128, 600, 1000, -200)]
    {
        let x = leaf(&[2_f64.powi(x)], dtype);
        x.reciprocal().unwrap().backward_with(&vector(&[2_f64.powi(g)], dtype)).unwrap();
        assert_eq!(gradient_of(&x), [-2_f64.powi(expected)], "{dtype}");
    }
    // e^12 overflows f16.
    let x = leaf(&[12.0], F16);
    x.exp().unwrap().backward_with(&vector(&[1.0 / 1024.0], F16)).unwrap();
    assert_eq!(gradient_of(&x), [159.0]);
}

#[test]
fn broadcast_dimensions_are_summed_in_wide_precision() {
    // Each term overflows f16, and they cancel but for the last.
    let y = leaf(&[1.0 / 1024.0], F16);
    backward_from_ones(&xlogy(&vector(&[60000.0, -60000.0, 1.0], F16), &y).unwrap()).unwrap();
    assert_eq!(gradient_of(&y), [1024.0]);
    let y = leaf(&[1.0], F64);
    backward_from_ones(&xlogy(&vector(&[1e30, 1.0, -1e30], F64), &y).unwrap()).unwrap();
    assert_eq!(gradient_of(&y), [1.0]);
}

#[test]
fn each_gradient_has_the_dtype_and_shape_of_its_leaf() {
    let (x, y) = (leaf(&[1.0, 2.0], F16), tensor(&[4.0], &[], F64).with_requires_grad().unwrap());
    backward_from_ones(&xlogy(&x, &y).unwrap()).unwrap();
    assert_identical(&x.grad().unwrap(), &vector(&[2.0 * LN_2; 2], F16), "dx");
    assert_identical(&y.grad().unwrap(), &tensor(&[0.75], &[], F64), "dy");
}

#[test]
fn complex_gradients_are_conjugated() {
    let z = complex(&[(1.0, 1.0)], C64).with_requires_grad().unwrap();
    z.reciprocal().unwrap().backward_with(&complex(&[(2.0, 4.0)], C64)).unwrap();
    assert_identical(&z.grad().unwrap(), &complex(&[(2.0, -1.0)], C64), "−g·conj(1/z²)");
    for (dtype, tiny) in [(C64, 1e-30), (C128, 1e-200)] {
        let z = complex(&[(tiny, tiny)], dtype).with_requires_grad().unwrap();
        backward_from_ones(&z.reciprocal().unwrap()).unwrap();
        assert_eq!(z.grad().unwrap().to_scalars().unwrap(), [ulplab_kernels::C128::new(0.0, -INF).into()]);
    }
}

#[test]
fn gradients_accumulate_until_they_are_taken() {
    let x = leaf(&[2.0], F32);
    let result = x.reciprocal().unwrap();
    assert!(x.grad().is_none() && result.requires_grad() && !result.detach().requires_grad());
    result.backward().and(result.backward()).unwrap();
    grad(&result, &[&x], &vector(&[1.0], F32), GradMode::Discard).unwrap();
    assert_eq!(reals(&x.take_grad().unwrap()), [-0.5]);
    assert!(x.grad().is_none() && result.grad().is_none());
}

#[test]
fn derivatives_pass_through_views_casts_and_in_place_ops() {
    type Function = fn(&[Tensor]) -> Result<Tensor>;
    let functions: [Function; 8] = [
        |x| xlogy(&x[0], &x[0]),
        |x| xlogy(&x[0].transpose(0, 1)?, &x[0].slice(0, 1.., 2)?.exp()?),
        |x| x[0].transpose(0, 1)?.reshape(&[9])?.slice(0, 2.., 3)?.reciprocal()?.expand(&[2, 3]),
        |x| xlogy(1.5, &x[0])?.exp()?.xlogy(2.5),
        |x| x[0].to_dtype(C128)?.exp()?.to_dtype(F64),
        |x| Ok(x[0].copy()?.xlogy_(&x[0])?.exp_()?.clone()),
        |x| {
            let whole = x[0].copy()?;
            whole.slice(1, .., 2)?.reciprocal_()?;
            xlogy(&whole, &x[0])
        },
        |x| {
            let constant = full(&[3, 3], 2, F64)?;
            constant.slice(0, 1..2, 1)?.xlogy_(&x[0].slice(0, 2.., 1)?)?;
            constant.exp()
        },
    ];
    let x = [make_tensor(&[3, 3], F64).low(0.5).high(2).requires_grad(true).build().unwrap()];
    for (index, function) in functions.into_iter().enumerate() {
        assert_eq!((gradcheck(function, &x), gradgradcheck(function, &x)), (Ok(()), Ok(())), "function {index}");
    }
}

#[test]
fn the_checks_catch_a_wrong_derivative() {
    let x = [leaf(&[1.0, 2.0], F64)];
    let half_detached = gradcheck(|x| xlogy(&x[0], &x[0].detach()), &x);
    assert!(matches!(half_detached, Err(Error::GradientMismatch { input: 0, component: 0, analytic: 0.0, .. })));
    // Its slope is right at this point, but not its curvature.
    let flat_at_one = |x: &[Tensor]| xlogy(&xlogy(1, &x[0])?, &x[0].detach());
    assert_eq!(gradcheck(flat_at_one, &[leaf(&[1.0], F64)]), Ok(()));
    assert!(matches!(gradgradcheck(flat_at_one, &[leaf(&[1.0], F64)]), Err(Error::GradientMismatch { .. })));
    assert!(matches!(gradcheck(|x| x[0].exp(), &[leaf(&[1.0], F32)]), Err(Error::UnsupportedDType { .. })));
    assert!(matches!(gradcheck(|x| x[0].exp(), &[leaf(&[1.0; 10_000], F64)]), Err(Error::Limit { .. })));
    assert!(matches!(gradcheck(|x| x[0].exp(), &[x[0].detach()]), Err(Error::NoGradient(_))));
}

#[test]
fn misuse_is_refused() {
    let mut x = leaf(&[1.0, 2.0], F32);
    assert_eq!(x.exp_().unwrap_err(), Error::InPlaceOnLeaf);
    assert_eq!(x.slice(0, 1.., 1).unwrap().xlogy_(2).unwrap_err(), Error::InPlaceOnLeaf);
    assert_eq!(exp_out(&x.detach(), &mut x), Err(Error::OutWithGradient));
    assert_eq!(reals(&x), [1.0, 2.0]);
    let (expanded, ones) = (x.expand(&[3, 2]).unwrap(), full(&[3, 2], 1, F32).unwrap());
    assert_eq!(
        grad(&expanded.exp().unwrap(), &[&expanded], &ones, GradMode::Discard).unwrap_err(),
        Error::ExpandedVariable
    );
    assert_eq!(x.exp().unwrap().backward(), Err(Error::GradientNeeded));
    assert!(matches!(x.exp().unwrap().backward_with(&vector(&[1.0], F32)), Err(Error::ShapeMismatch { .. })));
    assert!(matches!(vector(&[1.0], F32).backward(), Err(Error::NoGradient(_))));
    assert!(matches!(vector(&[1.0], I64).with_requires_grad(), Err(Error::UnsupportedDType { .. })));
}

#[test]
fn backward_through_an_overwritten_value_fails_and_changes_no_leaf() {
    let x = leaf(&[1.0], F32);
    let mut result = x.exp().unwrap();
    result.reciprocal_().unwrap();
    assert_eq!(result.backward(), Err(Error::Overwritten { op: "exp" }));
    let mut y = vector(&[2.0], F32);
    let result = xlogy(&x, &y).unwrap();
    y.exp_().unwrap();
    assert_eq!(result.backward(), Err(Error::Overwritten { op: "xlogy" }));
    assert!(x.grad().is_none());
}

#[test]
fn a_long_chain_needs_no_deep_stack() {
    let x = leaf(&[2.0], F64);
    (0..100_000).fold(x.clone(), |value, _| value.reciprocal().unwrap()).backward().unwrap();
    assert_eq!(gradient_of(&x), [1.0]);
}
