//! tile and repeat.

use proptest::prelude::*;
use ulplab_kernels::DType::{BF16, F16, F32, F64, U8};
use ulplab_kernels::testing::{gradcheck, gradgradcheck};
use ulplab_kernels::{Context, Error, Tensor, Warning, repeat, tile};

use crate::support::*;

/// The bytes of the result, one element at a time.
fn by_definition(x: &Tensor, shape: &[usize]) -> Vec<u8> {
    let (bytes, size) = (x.to_bytes().unwrap(), x.dtype().size());
    indices(shape).iter().flat_map(|index| &bytes[place(index, x.shape()) * size..][..size]).copied().collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1500, ..seeded() })]

    #[test]
    fn whatever_repeat_accepts_tile_gives_too(
        shape in shapes(),
        reps in prop::collection::vec(prop_oneof![1 => -1..1_i64, 15 => 1..4_i64], 0..5),
        dtype in dtypes(),
        seed: u64,
    ) {
        let x = scrambled(&shape, seed, |shape| any_bits(shape, dtype, seed)).0;
        let (repeated, tiled) = (repeat(&x, &reps), tile(&x, &reps));
        prop_assert_eq!(tiled.is_ok(), reps.iter().all(|&count| count >= 0));
        prop_assert_eq!(repeated.is_ok(), tiled.is_ok() && reps.len() >= shape.len());
        let size = |from_end| shape.iter().rev().nth(from_end).unwrap_or(&1) * *reps.iter().rev().nth(from_end).unwrap_or(&1) as usize;
        for result in [repeated, tiled].into_iter().flatten() {
            prop_assert_eq!(result.shape(), (0..shape.len().max(reps.len())).rev().map(size).collect::<Vec<_>>());
            prop_assert!(result.is_contiguous() && result.dtype() == dtype && !result.shares_storage_with(&x));
            prop_assert_eq!(result.to_bytes().unwrap(), by_definition(&x, result.shape()));
        }
    }
}

#[test]
fn rows_of_every_length_are_copied_whole() {
    for (row, count) in (1..140).flat_map(|row| (2..6).map(move |count| (row, count))) {
        let x = any_bits(&[19, row], U8, 1);
        let result = x.tile(&[count]).unwrap();
        assert_eq!(result.to_bytes().unwrap(), by_definition(&x, result.shape()), "{count} rows of {row}");
    }
}

#[test]
fn large_results_are_the_same_on_many_threads() {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    for (shape, reps) in [([3, 5], [7000, 333]), ([1100, 1001], [2, 2]), ([400_001, 3], [1, 2]), ([1, 1 << 21], [2, 1])]
    {
        let x = any_bits(&shape, F16, 2);
        let copies = x.reshape(&[1, shape[0], 1, shape[1]]).unwrap();
        let expected = copies.expand(&[reps[0] as usize, shape[0], reps[1] as usize, shape[1]]).unwrap().to_bytes();
        assert!(pool.install(|| x.repeat(&reps)).unwrap().to_bytes() == expected, "{shape:?} × {reps:?}");
    }
}

#[test]
fn counts_that_are_zero_negative_too_few_or_too_large() {
    let x = counting(&[2, 2]);
    assert_eq!((x.repeat(&[0, 2]).unwrap().shape(), x.tile(&[0, 2]).unwrap().shape()), (&[0, 4][..], &[0, 4][..]));
    assert_eq!(x.repeat(&[2]).unwrap_err(), Error::TooFewCounts { found: 1, rank: 2 });
    assert_eq!(x.tile(&[-3]).unwrap_err(), Error::NegativeCount(-3));
    assert_eq!(x.tile(&[1; 65]).unwrap_err(), Error::Limit { what: "the rank", found: 65, limit: 64 });
    for count in [1 << 62, 1 << 60, i64::MAX] {
        assert_eq!(zeros(&[4], F32).unwrap().repeat(&[count]).unwrap_err(), Error::SizeOverflow);
    }
}

#[test]
fn the_out_form_fills_any_view_and_warns_when_it_resizes() {
    let (x, context) = (counting(&[2, 3]), Context::default());
    let expected = x.repeat(&[2, 2]).unwrap();
    let whole = counting(&[6, 6]);
    for mut out in [counting(&[0]), whole.slice(0, 1..5, 1).unwrap(), counting(&[6, 4]).transpose(0, 1).unwrap()] {
        assert_eq!(context.repeat_out(&x, &[2, 2], &mut out), Ok(None));
        assert_identical(&out, &expected, out.strides());
    }
    assert_eq!(reals(&whole.slice(0, .., 5).unwrap()), reals(&counting(&[6, 6]).slice(0, .., 5).unwrap()));
    let resized = context.repeat_out(&x, &[2, 2], &mut counting(&[1]));
    assert_eq!(resized, Ok(Some(Warning::Resized { from: vec![1], to: vec![4, 6] })));
}

#[test]
fn the_gradient_is_the_sum_over_the_copies() {
    for (shape, reps) in [(&[2, 3][..], &[2, 1, 2][..]), (&[2, 2], &[3]), (&[], &[2]), (&[2], &[0]), (&[], &[])] {
        let x = [make_tensor(shape, F64).low(-1).high(1).noncontiguous(true).requires_grad(true).build().unwrap()];
        let function = |x: &[Tensor]| x[0].tile(reps)?.exp();
        assert_eq!((gradcheck(function, &x), gradgradcheck(function, &x)), (Ok(()), Ok(())), "{shape:?} × {reps:?}");
    }
    // A running sum in bf16 would stop at 256.
    let x = leaf(&[1.0, 2.0], BF16);
    x.repeat(&[1000]).unwrap().backward_with(&full(&[2000], 1, BF16).unwrap()).unwrap();
    assert_eq!(reals(&x.grad().unwrap()), [1000.0; 2]);
}
