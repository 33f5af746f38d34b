//! Dtype names, limits and conversions.

use ulplab_kernels::DType::{BF16, Bool, C64, F8E4M3Fn, F8E4M3Fnuz, F8E5M2, F8E5M2Fnuz, F16, F32, F64, I8, I64, U8};
use ulplab_kernels::{Context, DType, Isa, Overflow, Tensor};

use crate::support::*;

fn two_to(exponent: i32) -> f64 {
    2_f64.powi(exponent)
}

#[test]
fn no_sticky_bit_is_lost_and_nothing_rounds_twice() {
    for (value, dtype, expected) in [
        (1.0 + two_to(-11) + two_to(-22), F16, 1.0 + two_to(-10)),
        (two_to(-25) + two_to(-77), F16, two_to(-24)),
        (2047.5 - two_to(-26), F16, 2047.0),
        (1.0 + two_to(-8) + two_to(-22), BF16, 1.0078125),
        (1.0 + two_to(-8) + two_to(-40), BF16, 1.0078125),
        (-431.99999999999994, F8E4M3Fn, -416.0),
    ] {
        assert_eq!(reals(&vector(&[value], dtype)), [expected], "{value} to {dtype}");
        assert_eq!(reals(&full(&[], value, dtype).unwrap()), [expected], "{value} to {dtype}");
    }
    let from_integer = |value: i64, dtype| reals(&from_slice(&[value], &[]).unwrap().to_dtype(dtype).unwrap());
    assert_eq!(from_integer(16973823, BF16), [16908288.0]);
    assert_eq!(from_integer((1 << 60) + (1 << 52) + 1, BF16), [two_to(60) + two_to(53)]);
}

#[test]
fn each_fp8_format_overflows_in_its_own_way() {
    let x = vector(&[1e9, -INF, -0.0, NAN], F64);
    for (dtype, overflow, expected) in [
        (F8E5M2, Overflow::Saturate, [INF, -INF, -0.0, NAN]),
        (F8E4M3Fn, Overflow::Saturate, [448.0, -448.0, -0.0, NAN]),
        (F8E4M3Fn, Overflow::Nan, [NAN, NAN, -0.0, NAN]),
        (F8E4M3Fnuz, Overflow::Saturate, [NAN, NAN, 0.0, NAN]),
        (F8E5M2Fnuz, Overflow::Saturate, [NAN, NAN, 0.0, NAN]),
    ] {
        let cast = Context::default().with_overflow(overflow).cast(&x, dtype).unwrap();
        assert_identical(&cast.to_dtype(F64).unwrap(), &vector(&expected, F64), (dtype, overflow));
    }
}

#[test]
fn the_fp8_constants_are_the_published_ones() {
    use ulplab_kernels::{F8E4M3Fn, F8E5M2};
    let [max, infinity, nan, last] = [0x7b, 0x7c, 0x7d, 0x7f].map(F8E5M2::from_bits);
    assert!(max == F8E5M2::MAX && max.to_f64() == 57344.0 && !max.is_infinite() && !max.is_nan());
    assert!(infinity.is_infinite() && !infinity.is_nan() && nan.is_nan() && last.is_nan());
    assert_eq!((F8E4M3Fn::MAX.to_bits(), F8E4M3Fn::MAX.to_f64()), (0x7e, 448.0));
    assert!(!F8E4M3Fn::MAX.is_nan() && F8E4M3Fn::from_bits(0x7f).is_nan());
}

#[test]
fn casts_to_integers_bool_and_reals_are_as_documented() {
    let x = vector(&[-1.9, 2.9, 1e9, -INF, NAN, -0.0], F32);
    assert_eq!(reals(&x.to_dtype(I8).unwrap()), [-1.0, 2.0, 127.0, -128.0, 0.0, 0.0]);
    assert_eq!(reals(&x.to_dtype(Bool).unwrap()), [1.0, 1.0, 1.0, 1.0, 1.0, 0.0]);
    assert_eq!(reals(&vector(&[-1.0, 257.0], I64).to_dtype(U8).unwrap()), [255.0, 1.0]);
    let z = complex(&[(0.0, 3.0), (2.0, 5.0)], C64);
    assert_eq!((reals(&z.to_dtype(F16).unwrap()), reals(&z.to_dtype(Bool).unwrap())), (vec![0.0, 2.0], vec![1.0, 1.0]));
}

#[test]
fn every_cast_gives_the_same_bits_on_every_instruction_set() {
    for &from in DType::ALL {
        let x = any_bits(&[3001], from, 1);
        for &to in DType::ALL {
            let one_by_one = |value| Tensor::full(&[], value, to).unwrap().to_bytes().unwrap();
            let bytes: Vec<u8> = x.to_scalars().unwrap().into_iter().flat_map(one_by_one).collect();
            let expected = from_bytes(&bytes, &[3001], to).unwrap();
            for context in Isa::ALL.iter().flat_map(|&isa| Context::default().with_isa(isa)) {
                assert_identical(&context.cast(&x, to).unwrap(), &expected, (from, to, context.isa()));
            }
        }
    }
}

#[test]
fn dtypes_parse_from_each_library_s_spelling() {
    assert!(DType::ALL.iter().all(|dtype| dtype.name().parse() == Ok(*dtype)));
    for (text, dtype) in
        [("torch.bfloat16", BF16), ("HALF", F16), ("np.float32", F32), ("torch.float", F32), ("np.float", F64)]
    {
        assert_eq!(text.parse(), Ok(dtype));
    }
    assert!("f24".parse::<DType>().unwrap_err().to_string().starts_with("unknown dtype \"f24\"; choose from bool, u8"));
}

#[test]
fn every_tie_of_every_small_float_goes_to_even_and_its_neighbours_do_not() {
    for dtype in [F8E4M3Fn, F8E5M2, F8E4M3Fnuz, F8E5M2Fnuz, F16, BF16] {
        let codes = counting(&[1 << (8 * dtype.size() - 1)]).to_dtype(if dtype.size() == 1 { U8 } else { DType::U16 });
        let codes = codes.unwrap();
        let mut values = reals(&from_bytes(&codes.to_bytes().unwrap(), codes.shape(), dtype).unwrap());
        values.retain(|value| value.is_finite());
        for (code, pair) in values.windows(2).enumerate() {
            let tie = pair[0].midpoint(pair[1]);
            let rounded = reals(&vector(&[tie.next_down(), tie, -tie.next_up()], dtype));
            assert_eq!(rounded, [pair[0], pair[code % 2], -pair[1]], "{dtype}");
        }
    }
}
