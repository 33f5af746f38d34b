//! Functions, methods, in-place and `out` forms and slices: overlaps, errors and threads.

use ulplab_kernels::DType::{C128, F16, F32, F64};
use ulplab_kernels::{
    Context, Error, Isa, Tensor, Warning, exp, exp_out, ops, reciprocal, reciprocal_out, slice, xlogy, xlogy_out,
};

use crate::support::*;

#[test]
fn every_form_of_a_name_is_the_same_op() {
    type Function = fn(&Tensor) -> ulplab_kernels::Result<Tensor>;
    type Out = fn(&Tensor, &mut Tensor) -> ulplab_kernels::Result<Option<Warning>>;
    type InPlace = fn(&mut Tensor) -> ulplab_kernels::Result<&mut Tensor>;
    type OfSlice = fn(&[f64], &mut [f64]) -> ulplab_kernels::Result<()>;
    type SliceInPlace = fn(&mut [f64]) -> ulplab_kernels::Result<()>;
    type Forms = (f64, Function, Function, Out, InPlace, OfSlice, SliceInPlace);
    let table: [Forms; 3] = [
        (7.38905609893065, exp, Tensor::exp, exp_out, Tensor::exp_, slice::exp, slice::exp_in_place),
        (
            0.5,
            reciprocal,
            Tensor::reciprocal,
            reciprocal_out,
            Tensor::reciprocal_,
            slice::reciprocal,
            slice::reciprocal_in_place,
        ),
        (
            2.1972245773362196,
            |x| xlogy(x, 3),
            |x| x.xlogy(3),
            |x, out| xlogy_out(x, 3, out),
            |x| x.xlogy_(3),
            |x, out| slice::xlogy(x, &[3.0], out),
            |x| slice::xlogy_in_place(x, &[3.0]),
        ),
    ];
    for (expected, function, method, into, in_place, of_slice, slice_in_place) in table {
        let (x, mut out, mut receiver) = (vector(&[2.0], F64), vector(&[0.0], F64), vector(&[2.0], F64));
        assert_eq!(into(&x, &mut out), Ok(None));
        in_place(&mut receiver).unwrap();
        let [mut written, mut overwritten] = [[0.0], [2.0]];
        of_slice(&[2.0], &mut written).and(slice_in_place(&mut overwritten)).unwrap();
        let results = [function(&x).unwrap(), method(&x).unwrap(), out, receiver].map(|result| reals(&result)[0]);
        assert_eq!((results, written, overwritten), ([expected; 4], [expected], [expected]));
    }
}

#[test]
fn slices_must_have_one_length_and_a_dtype_of_the_op() {
    let mut out = [7.0_f32; 2];
    assert!(matches!(slice::exp(&[1.0], &mut out), Err(Error::Length { expected: 2, found: 1, .. })));
    assert_eq!(out, [7.0; 2]);
    let (z, mut complex) = ([ulplab_kernels::C128::ONE], [ulplab_kernels::C128::ZERO]);
    let outcome = Context::default().apply_to_slices(&ops::EXP_BACKWARD, &[&z, &z], &mut complex);
    assert_eq!(outcome, Err(Error::UnsupportedDType { what: "exp_backward", dtype: C128 }));
    assert_eq!(slice::exp_in_place::<ulplab_kernels::C64>(&mut []), Ok(()));
}

#[test]
fn a_scalar_on_either_side_equals_a_tensor_of_it() {
    let t = make_tensor(&[3, 50], F16).low(0).build().unwrap();
    let full = full(t.shape(), 2.5, F16).unwrap();
    assert_identical(&xlogy(&t, 2.5).unwrap(), &xlogy(&t, &full).unwrap(), "y");
    assert_identical(&xlogy(2.5, &t).unwrap(), &xlogy(&full, &t).unwrap(), "x");
}

#[test]
fn overlapping_operands_give_the_right_answer() {
    let mut x = tensor(&[2.0, 3.0, 4.0, 5.0], &[2, 2], F32);
    let column = x.slice(1, ..1, 1).unwrap();
    x.xlogy_(&column).unwrap();
    assert_eq!(reals(&x), [1.3862943649291992, 2.079441547393799, 5.545177459716797, 6.931471824645996]);

    type View = fn(&Tensor) -> ulplab_kernels::Result<Tensor>;
    let pairs: [(View, View); 3] = [
        (|x| x.slice(0, ..39, 1), |x| x.slice(0, 1.., 1)),
        (|x| x.transpose(0, 1), |x| Ok(x.clone())),
        (|x| x.slice(1, .., 2), |x| x.slice(1, .., 2)),
    ];
    for (source, target) in pairs {
        let x = make_tensor(&[40, 40], F64).build().unwrap();
        let (input, mut out) = (source(&x).unwrap(), target(&x).unwrap());
        let expected = exp(&input).unwrap();
        exp_out(&input, &mut out).unwrap();
        assert_identical(&target(&x).unwrap(), &expected, out.strides());
    }
}

#[test]
fn resizing_a_view_leaves_the_rest_of_its_storage_alone() {
    let whole = vector(&[1.0, 2.0, 3.0, 4.0], F32);
    let mut out = whole.slice(0, ..1, 1).unwrap();
    assert!(reciprocal_out(&vector(&[8.0; 3], F32), &mut out).unwrap().is_some());
    assert_eq!((reals(&out), reals(&whole)), (vec![0.125; 3], vec![1.0, 2.0, 3.0, 4.0]));
}

#[test]
fn a_failed_call_changes_nothing() {
    let mut x = vector(&[1.0, 2.0], F32);
    assert!(matches!(x.xlogy_(&zeros(&[2, 2], F32).unwrap()), Err(Error::ShapeMismatch { .. })));
    assert_eq!(x.xlogy_(&vector(&[1.0; 3], F32)).unwrap_err(), Error::Broadcast(vec![2], vec![3]));
    assert_eq!(x.expand(&[3, 2]).unwrap().exp_().unwrap_err(), Error::ExpandedOutput);
    assert_eq!(exp_out(&leaf(&[1.0; 5], F32), &mut x), Err(Error::OutWithGradient));
    let endless = vector(&[1.0], F32).expand(&[1 << 60]).unwrap();
    assert!(matches!(exp_out(&endless, &mut x), Err(Error::OutOfMemory { .. })));
    assert_eq!(reals(&x), [1.0, 2.0]);
}

#[test]
fn an_absent_instruction_set_is_refused() {
    for &isa in Isa::ALL {
        assert_eq!(Context::default().with_isa(isa).is_ok(), isa.is_available());
    }
    let foreign = if Isa::best() == Isa::Neon { Isa::Avx2 } else { Isa::Neon };
    assert!(
        Context::default()
            .with_isa(foreign)
            .unwrap_err()
            .to_string()
            .starts_with(&format!("{foreign} is not available"))
    );
}

#[test]
fn threads_that_write_each_other_s_operands_neither_block_nor_tear() {
    let [a, b] = [2, 4].map(|value| full(&[1 << 18], value, F32).unwrap());
    rayon::scope(|scope| {
        for (source, target) in [(&a, &b), (&b, &a)].repeat(20) {
            scope.spawn(move |_| assert_eq!(reciprocal_out(source, &mut target.clone()), Ok(None)));
        }
    });
    for values in [reals(&a), reals(&b)] {
        assert!(values.iter().all(|&value| value == values[0]));
    }
}
