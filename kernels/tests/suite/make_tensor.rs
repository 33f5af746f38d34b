//! `make_tensor`: bounds, options and errors.

use proptest::prelude::*;
use ulplab_kernels::DType::{BF16, Bool, C64, F8E4M3Fn, F16, F32, F64, I8, I64, U8, U64};
use ulplab_kernels::{Category, DType, Element, Error, MakeTensor, MemoryFormat, Warning};

use crate::support::*;

fn extremes(builder: MakeTensor) -> (f64, f64) {
    let values = reals(&builder.build().unwrap());
    (values.iter().copied().fold(INF, f64::min), values.iter().copied().fold(-INF, f64::max))
}

fn refusal(builder: MakeTensor) -> &'static str {
    match builder.build() {
        Err(Error::Bounds { reason, .. }) => reason,
        other => panic!("{builder:?} gave {other:?}"),
    }
}

#[test]
fn the_default_ranges_are_pytorch_s() {
    for &dtype in DType::ALL {
        let (least, greatest) = extremes(make_tensor(&[5000], dtype));
        match dtype.integer_range() {
            _ if dtype == Bool => assert_eq!((least, greatest), (0.0, 1.0)),
            Some(range) => assert_eq!((least, greatest), (if *range.start() == 0 { 0.0 } else { -9.0 }, 9.0)),
            None => assert!((-9.0..=-8.0).contains(&least) && (8.0..9.0).contains(&greatest), "{dtype}"),
        }
    }
}

#[test]
fn rounding_never_reaches_high() {
    for &dtype in DType::ALL.iter().filter(|dtype| dtype.category() == Category::Float) {
        let (least, greatest) = extremes(make_tensor(&[200_000], dtype).low(0).high(1));
        assert!(least >= 0.0 && greatest < 1.0, "{dtype}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, ..seeded() })]

    #[test]
    fn values_lie_within_the_bounds_or_there_are_none(dtype in dtypes(), low in -300.0..300.0, width in -30..10, seed: u64) {
        let high = low + 2_f64.powi(width);
        match make_tensor(&[50], dtype).low(low).high(high).seed(seed).build() {
            Ok(drawn) => prop_assert!(reals(&drawn).iter().all(|value| (low..high).contains(value))),
            Err(error) => {
                prop_assert!(matches!(error, Error::Bounds { .. }), "{error}");
                let nearest = reals(&vector(&[low, low.ceil(), low.midpoint(high), high], dtype));
                prop_assert!(!nearest.iter().any(|value| (low..high).contains(value)));
            }
        }
    }
}

#[test]
fn the_whole_range_of_a_dtype_can_be_drawn() {
    assert_eq!(extremes(make_tensor(&[100_000], U8).high(256)), (0.0, 255.0));
    assert_eq!(extremes(make_tensor(&[100_000], I8).low(-INF).high(INF)), (-128.0, 127.0));
    assert_eq!(extremes(make_tensor(&[1000], I8).low(-2.5).high(1.5)), (-2.0, 1.0));
    let top = make_tensor(&[100], U64).low(u64::MAX - 1).high(INF).build().unwrap().to_vec::<u64>().unwrap();
    assert!(top.contains(&u64::MAX) && top.contains(&(u64::MAX - 1)));
    for (dtype, max) in [(I64, i64::MAX as f64), (F16, 65504.0), (F64, f64::MAX)] {
        let (least, greatest) = extremes(make_tensor(&[5000], dtype).low(-INF).high(INF));
        assert!((-1.0..-0.99).contains(&(least / max)) && (0.99..=1.0).contains(&(greatest / max)), "{dtype}");
    }
}

#[test]
fn draws_are_uniform_and_complex_parts_independent() {
    let mut cells = [0; 16];
    for z in make_tensor(&[160_000], C64).low(0).high(4).build().unwrap().to_vec::<ulplab_kernels::C64>().unwrap() {
        cells[4 * z.re as usize + z.im as usize] += 1;
    }
    // Five standard deviations.
    assert!(cells.iter().all(|count| (9500..10_500).contains(count)), "{cells:?}");
}

#[test]
fn a_seed_fixes_the_values_for_good_whatever_the_layout() {
    let builder = make_tensor(&[2, 3, 2, 2], F32).seed(7);
    let plain = builder.build().unwrap();
    assert_eq!(plain.to_vec::<f32>().unwrap()[..2], [-6.1596704, -5.9761915]);
    assert_eq!(reals(&make_tensor(&[], I64).low(0).high(100_000).seed(7).build().unwrap()), [15779.0]);
    assert_ne!(reals(&builder.clone().seed(8).build().unwrap()), reals(&plain));
    let stepped = builder.clone().noncontiguous(true).build().unwrap();
    let last = builder.memory_format(MemoryFormat::ChannelsLast).build().unwrap();
    assert_eq!((stepped.strides(), last.strides()), (&[24, 8, 4, 2][..], &[12, 1, 6, 3][..]));
    assert_eq!([reals(&stepped), reals(&last)], [reals(&plain), reals(&plain)]);
    assert!(make_tensor(&[1, 1], F32).noncontiguous(true).build().unwrap().strides() == [1, 1]);
    assert!(make_tensor(&[3, 1], F32).noncontiguous(true).build().unwrap().strides() == [2, 2]);
}

#[test]
fn exclude_zero_substitutes_the_smallest_ordinary_value() {
    assert_eq!(extremes(make_tensor(&[100], Bool).exclude_zero(true)), (1.0, 1.0));
    assert_eq!(extremes(make_tensor(&[100], I8).low(0).high(3).exclude_zero(true)), (1.0, 2.0));
    assert_eq!(
        extremes(make_tensor(&[9], F16).low(0).high(1e-9).exclude_zero(true)),
        (2_f64.powi(-14), 2_f64.powi(-14))
    );
    let z = make_tensor(&[], C64).low(0).high(0).exclude_zero(true).build().unwrap().to_scalars().unwrap()[0];
    assert_eq!(ulplab_kernels::C64::from_scalar(z), ulplab_kernels::C64::new(f32::MIN_POSITIVE, f32::MIN_POSITIVE));
}

#[test]
fn equal_bounds_give_a_constant_and_a_warning() {
    let (constant, warning) = make_tensor(&[3], BF16).low(2).high(2.0).build_with_warning().unwrap();
    assert_eq!((reals(&constant), warning), (vec![2.0; 3], Some(Warning::EqualBounds)));
    assert_eq!(make_tensor(&[3], BF16).build_with_warning().unwrap().1, None);
}

#[test]
fn each_error_names_its_cause() {
    let of = |dtype| make_tensor(&[2], dtype);
    assert!(refusal(of(F32).low(NAN)).contains("NaN") && refusal(of(I8).high(NAN)).contains("NaN"));
    for builder in [of(F32).low(2).high(1), of(I8).low(2).high(2), of(F8E4M3Fn).low(2).high(2)] {
        assert_eq!(refusal(builder), "low must be less than high");
    }
    for builder in [of(U8).low(-5).high(-1), of(F16).low(1e5).high(1e6), of(Bool).low(2).high(3)] {
        assert_eq!(refusal(builder), "the range lies wholly outside the dtype");
    }
    for builder in [of(BF16).low(257).high(258), of(I8).low(0.2).high(0.8)] {
        assert_eq!(refusal(builder), "the range holds no value of the dtype");
    }
    assert!(of(F16).requires_grad(true).build().unwrap().requires_grad());
    assert!(matches!(of(I8).requires_grad(true).build(), Err(Error::UnsupportedDType { .. })));
    let both = of(F32).noncontiguous(true).memory_format(MemoryFormat::Contiguous);
    assert_eq!(both.build().unwrap_err(), Error::NoncontiguousWithMemoryFormat);
    assert!(matches!(of(F32).memory_format(MemoryFormat::ChannelsLast).build(), Err(Error::Rank { .. })));
    assert_eq!(make_tensor(&[1 << 62], U8).noncontiguous(true).build().unwrap_err(), Error::SizeOverflow);
}
