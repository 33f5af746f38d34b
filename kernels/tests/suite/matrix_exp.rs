//! The behaviour of `matrix_exp`. Its accuracy is tested against MPFR in `ulplab-accuracy`.

use ulplab_kernels::DType::{BF16, C64, C128, F16, F32, F64};
use ulplab_kernels::testing::{Tolerance, assert_ulp, assert_within};
use ulplab_kernels::testing::{gradcheck, gradgradcheck};
use ulplab_kernels::{Context, DType, Error, GradMode, Isa, Mode, Tensor, Warning, grad, matrix_exp, matrix_exp_out};

use crate::support::*;

fn floating() -> impl Iterator<Item = DType> {
    DType::ALL.iter().copied().filter(|dtype| dtype.is_floating())
}

fn contexts() -> impl Iterator<Item = Context> {
    Mode::ALL.iter().map(|&mode| Context::default().with_mode(mode))
}

fn square(values: &[f64], dtype: DType) -> Tensor {
    tensor(values, &[values.len().isqrt(); 2], dtype)
}

fn diagonal(order: usize, entry: impl Fn(usize) -> f64, dtype: DType) -> Tensor {
    let values = (0..order * order).map(|place| if place % (order + 1) == 0 { entry(place / order) } else { 0.0 });
    square(&values.collect::<Vec<_>>(), dtype)
}

/// Matrices whose norms run from tiny to overflowing, so that neighbours take different routes.
pub fn varied(count: usize, order: usize, dtype: DType) -> Tensor {
    let matrix = |seed: usize| {
        let reach = [1e-3, 0.3, 2.0, 9.0, 80.0, 3e4, 1.0][seed % 7] / order as f64;
        make_tensor(&[order, order], dtype)
            .low(-reach)
            .high(reach)
            .seed(seed as u64)
            .build()
            .unwrap()
            .to_bytes()
            .unwrap()
    };
    from_bytes(&(0..count).flat_map(matrix).collect::<Vec<_>>(), &[count, order, order], dtype).unwrap()
}

#[test]
fn the_result_has_the_input_s_shape_and_no_warning() {
    for dtype in floating() {
        for shape in
            [&[3, 3][..], &[1, 3, 3], &[1, 1, 3, 3], &[7, 3, 5, 5], &[2, 1, 1], &[0, 0], &[0, 4, 4], &[2, 0, 0]]
        {
            let a = make_tensor(shape, dtype).low(-1).high(1).build().unwrap();
            let result = matrix_exp(&a).unwrap();
            assert_eq!((result.shape(), result.dtype(), result.is_contiguous()), (shape, dtype, true));
            let stepped = make_tensor(shape, C128).noncontiguous(true).build().unwrap();
            for mut out in [zeros(shape, dtype), zeros(&[0], dtype), Ok(stepped)].map(Result::unwrap) {
                assert_eq!(matrix_exp_out(&a, &mut out), Ok(None), "{dtype} {shape:?}");
                assert_identical(&out, &result.to_dtype(out.dtype()).unwrap(), (dtype, shape));
            }
            assert_eq!(matrix_exp_out(&a, &mut a.clone()), Ok(None));
            assert_identical(&a, &result, "onto its own input");
        }
    }
}

#[test]
fn misuse_is_refused() {
    for shape in [&[][..], &[4], &[2, 3], &[3, 3, 0]] {
        assert_eq!(matrix_exp(&zeros(shape, F32).unwrap()).unwrap_err(), Error::NotSquare(shape.into()));
    }
    for dtype in [DType::Bool, DType::I64] {
        assert_eq!(
            matrix_exp(&square(&[1.0], dtype)).unwrap_err(),
            Error::UnsupportedDType { what: "matrix_exp", dtype }
        );
    }
    let (a, mut out) = (square(&[1.0; 4], C64), square(&[7.0], F32));
    assert_eq!(matrix_exp_out(&a, &mut out), Err(Error::OutputCast { result: C64, output: F32 }));
    assert_eq!(matrix_exp_out(&out.with_requires_grad().unwrap(), &mut out), Err(Error::OutWithGradient));
    let endless = out.expand(&[1 << 28, 1 << 28]).unwrap();
    assert!(matches!(matrix_exp_out(&endless, &mut out), Err(Error::OutOfMemory { .. } | Error::SizeOverflow)));
    assert_eq!(matrix_exp(&zeros(&[0, 1 << 31, 1 << 31], F32).unwrap()).unwrap().numel(), 0);
    assert_eq!(reals(&out), [7.0]);
    let resized = matrix_exp_out(&square(&[1.0; 4], F32), &mut out);
    assert_eq!(resized, Ok(Some(Warning::Resized { from: vec![1, 1], to: vec![2, 2] })));
}

#[test]
fn zero_gives_exactly_the_identity_and_one_by_one_is_exp() {
    for (context, dtype) in contexts().flat_map(|context| floating().map(move |dtype| (context, dtype))) {
        for order in [1, 2, 5, 9, 33, 70] {
            let result = context.matrix_exp(&zeros(&[order, order], dtype).unwrap()).unwrap();
            assert_eq!(result.to_scalars(), diagonal(order, |_| 1.0, dtype).to_scalars(), "{dtype} {order}");
        }
        let a = any_bits(&[100, 1, 1], dtype, 1);
        assert_identical(&matrix_exp(&a).unwrap(), &a.exp().unwrap(), dtype);
    }
}

#[test]
fn the_bits_are_the_same_alone_in_a_batch_in_any_layout_and_on_any_threads() {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(5).build().unwrap();
    for (count, order) in [(900, 2), (700, 4), (200, 7), (15, 19), (7, 64), (3, 65), (2, 260)] {
        for (context, dtype) in contexts().flat_map(|context| [BF16, F32, F64, C128].map(|dtype| (context, dtype))) {
            let (a, case) = (varied(count, order, dtype), (order, dtype, context.mode()));
            let together = pool.install(|| context.matrix_exp(&a)).unwrap();
            for index in (0..count).step_by(count.div_ceil(7)) {
                let pick = |batch: &Tensor| batch.slice(0, index..=index, 1).unwrap();
                assert_identical(&context.with_parallel(false).matrix_exp(&pick(&a)).unwrap(), &pick(&together), case);
            }
            let scattered = a.permute(&[2, 1, 0]).unwrap().contiguous().unwrap().permute(&[2, 1, 0]).unwrap();
            assert_identical(&context.matrix_exp(&scattered).unwrap(), &together, case);
        }
    }
}

#[test]
fn every_instruction_set_gives_the_same_bits() {
    for (context, order) in contexts().flat_map(|context| [3, 8, 13, 32, 53].map(|order| (context, order))) {
        // It needs the last resort.
        let turn = |place: usize| 1e22 * ((place / order) as f64 - (place % order) as f64);
        let rotation = square(&(0..order * order).map(turn).collect::<Vec<_>>(), F64);
        for a in [F32, F64, C64, C128]
            .map(|dtype| varied(7, order, dtype))
            .into_iter()
            .chain((order < 16).then_some(rotation))
        {
            let portable = context.with_isa(Isa::Scalar).unwrap().matrix_exp(&a).unwrap();
            for vectorised in [Isa::Avx2, Isa::Avx512].map(|isa| context.with_isa(isa)).into_iter().flatten() {
                assert_identical(&vectorised.matrix_exp(&a).unwrap(), &portable, (order, a.dtype(), vectorised));
            }
        }
    }
}

#[test]
fn a_nan_or_an_infinity_spoils_its_own_matrix_alone() {
    for (context, dtype) in contexts().flat_map(|context| [F16, F32, F64, C64].map(|dtype| (context, dtype))) {
        for (order, value) in [(2, NAN), (2, -INF), (9, INF), (66, NAN)] {
            let a = zeros(&[3, order, order], dtype).unwrap();
            let mut entry = a.reshape(&[a.numel()]).unwrap().slice(0, order * order + 1.., a.numel()).unwrap();
            ulplab_kernels::xlogy_out(&vector(&[value], F16), 2, &mut entry).unwrap();
            let (result, identity) = (reals(&context.matrix_exp(&a).unwrap()), reals(&diagonal(order, |_| 1.0, F64)));
            let [before, spoilt, after] = result.chunks(order * order).collect::<Vec<_>>()[..] else { unreachable!() };
            assert!(before == identity && after == identity && spoilt.iter().all(|entry| entry.is_nan()));
        }
    }
}

#[test]
fn an_overflow_is_infinite_and_spares_the_entries_that_it_does_not_reach() {
    for (context, order) in contexts().flat_map(|context| [2, 11, 66].map(|order| (context, order))) {
        for (dtype, huge) in [(F32, 100.0), (F32, 3e38), (F64, 710.0), (F64, 1e4), (F64, 1e30)] {
            let entry = |index: usize| [huge, 1.0, -huge][index % 3];
            let expected = diagonal(order, entry, dtype).exp().unwrap();
            let expected = diagonal(order, |index| reals(&expected)[index * (order + 1)], dtype);
            let result = context.matrix_exp(&diagonal(order, entry, dtype)).unwrap();
            assert_within(&result, &expected, Tolerance::Close { rtol: 1e-5, atol: 1e-40 });
        }
        let dense = full(&[order, order], f64::MAX, F64).unwrap();
        assert!(reals(&context.matrix_exp(&dense).unwrap()).iter().all(|&entry| entry == INF));
        let vanishing = context.matrix_exp(&diagonal(order, |_| -f64::MAX, F64)).unwrap();
        assert!(reals(&vanishing).iter().all(|&entry| entry == 0.0));
    }
}

#[test]
fn an_infinity_has_the_right_sign_or_is_nan() {
    for (a, expected) in [
        ([1e300, -1.0, 0.0, 1.0], [INF, -INF, 0.0, 1_f64.exp()]),
        ([1e25, 3.0, -3.0, 1e25], [-INF, INF, -INF, -INF]),
        ([1e300, 3.0, -3.0, 1e300], [NAN; 4]),
    ] {
        assert_identical(&matrix_exp(&square(&a, F64)).unwrap(), &square(&expected, F64), a);
    }
}

#[test]
fn a_matrix_that_is_too_much_work_is_named_and_nothing_is_written() {
    let order = 400;
    let entry = |place: usize| {
        let (matrix, i, j) = (place / (order * order), place / order % order, place % order);
        // A rotation, and growth that ends the attempts in floating point after a few squarings.
        matrix as f64 * if i == j { 1e306 } else { 1e300 * (i as f64 - j as f64) }
    };
    let a = tensor(&(0..2 * order * order).map(entry).collect::<Vec<_>>(), &[2, order, order], F64);
    let mut out = full(a.shape(), 7.0, F64).unwrap();
    let error = matrix_exp_out(&a, &mut out).unwrap_err();
    assert!(matches!(error, Error::MatrixTooHard { index: 1, order: 400, .. }), "{error}");
    assert!(reals(&out).iter().all(|&entry| entry == 7.0));
}

#[test]
fn a_batch_that_is_solved_apart_reaches_every_view_of_out_and_counts_as_a_write() {
    let a = varied(4, 3, F64);
    for spare in [0, 1] {
        let whole = full(&[spare + 4, 3, 3], 7.0, F64).unwrap();
        let product = leaf(&[1.0], F64).xlogy(&whole).unwrap();
        assert_eq!(matrix_exp_out(&a, &mut whole.slice(0, spare.., 1).unwrap()), Ok(None));
        assert_eq!(reals(&whole), [vec![7.0; 9 * spare], reals(&matrix_exp(&a).unwrap())].concat());
        assert_eq!(product.backward_with(&whole), Err(Error::Overwritten { op: "xlogy" }));
    }
}

#[test]
fn a_gradient_whose_huge_terms_cancel_is_right_or_refused() {
    // A·G = G·A = 0, so the gradient is G.
    let incoming = square(&[1.0, -1.0, -1.0, 1.0], F64);
    let gradient = |size| Context::default().matrix_exp_backward(&incoming, &square(&[size; 4], F64));
    assert_identical(&gradient(1e3).unwrap(), &incoming, "in range");
    assert!(matches!(gradient(1e6), Err(Error::MatrixTooHard { index: 0, .. })));
}

#[test]
fn a_zero_incoming_gradient_gives_zeros() {
    let gradient = Context::default().matrix_exp_backward(&zeros(&[7, 3, 3], F64).unwrap(), &varied(7, 3, F64));
    assert_eq!(reals(&gradient.unwrap()), [0.0; 63]);
    let of_nan = Context::default().matrix_exp_backward(&square(&[0.0; 4], F64), &square(&[NAN, 0.0, 0.0, 0.0], F64));
    assert!(reals(&of_nan.unwrap()).iter().all(|entry| entry.is_nan()));
}

#[test]
fn matrices_that_other_libraries_get_wrong() {
    let (cos, sin) = (0.9992001066609779, 0.03998933418663416);
    for (dtype, a, expected) in [
        (F64, [0.0, -0.04, 0.04, 0.0], [cos, -sin, sin, cos]),
        (F64, [1.0, 1e17, 0.0, -1.0], [1.0_f64.exp(), 1.1752011936438014e17, 0.0, (-1.0_f64).exp()]),
        (F32, [-3e38, 0.0, -3e38, 0.0], [0.0, 0.0, -1.0, 1.0]),
        (F64, [-1.7e308, 0.0, -1.7e308, 0.0], [0.0, 0.0, -1.0, 1.0]),
    ] {
        assert_eq!(reals(&matrix_exp(&square(&a, dtype)).unwrap()), expected);
    }
    let a = square(&[-3e38, 0.0, -3e38, 0.0], F32);
    assert_ulp(&Context::default().with_mode(Mode::Fast).matrix_exp(&a).unwrap(), &matrix_exp(&a).unwrap(), 8.0);
}

#[test]
fn derivatives_match_differences_to_the_third_order() {
    for (dtype, shape) in [(F64, &[2, 3, 3][..]), (C128, &[2, 2]), (F64, &[1, 1]), (C128, &[0, 2, 2])] {
        let draw = |seed| make_tensor(shape, dtype).low(-1).high(1).noncontiguous(true).requires_grad(true).seed(seed);
        let inputs = [draw(1).build().unwrap(), draw(2).build().unwrap()];
        let plain = |x: &[Tensor]| x[0].transpose(-1, -2)?.matrix_exp();
        let slope = |x: &[Tensor]| Ok(grad(&x[0].matrix_exp()?, &[&x[0]], &x[1], GradMode::Create)?.remove(0));
        assert_eq!((gradcheck(plain, &inputs[..1]), gradgradcheck(plain, &inputs[..1])), (Ok(()), Ok(())), "{dtype}");
        assert_eq!(gradgradcheck(slope, &inputs), Ok(()), "{dtype}");
    }
    let a = [make_tensor(&[2, 2], F64).low(-1).high(1).requires_grad(true).build().unwrap()];
    assert_eq!(gradcheck(|x| x[0].expand(&[3, 2, 2])?.matrix_exp(), &a), Ok(()));
}

#[test]
fn backward_gives_the_bits_of_the_audited_gradient() {
    for dtype in [BF16, F32, F64, C64] {
        let (a, incoming) = (varied(7, 3, dtype).with_requires_grad().unwrap(), any_bits(&[7, 3, 3], dtype, 5));
        a.matrix_exp().unwrap().backward_with(&incoming).unwrap();
        assert_identical(&a.grad().unwrap(), &Context::default().matrix_exp_backward(&incoming, &a).unwrap(), dtype);
    }
}

#[test]
fn the_gradient_is_right_for_an_incoming_one_of_any_size() {
    for context in contexts() {
        for size in [1e-36, 1e-8, 1.0, 1e8, 1e36] {
            let gradient = context.matrix_exp_backward(&square(&[size; 4], F32), &square(&[1.0, 2.0, -1.0, 3.0], F32));
            let expected = square(&[-0.22919, -1.11268, 20.87838, 14.43151].map(|entry| entry * size), F32);
            assert_within(&gradient.unwrap(), &expected, Tolerance::Close { rtol: 0.0, atol: 2e-5 * size });
        }
    }
    // e^A itself overflows or vanishes.
    for (shift, size) in [(-1000.0, 1e300), (1000.0, 1e-300)] {
        let gradient = Context::default().matrix_exp_backward(&square(&[size; 4], F64), &diagonal(2, |_| shift, F64));
        let operands = [square(&[size; 4], F64), square(&[shift; 4], F64)];
        let expected =
            Context::default().apply(&ulplab_kernels::ops::EXP_BACKWARD, &crate::support::operands(&operands));
        assert_ulp(&gradient.unwrap(), &expected.unwrap(), 1.0);
    }
}
