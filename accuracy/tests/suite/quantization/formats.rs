//! The element formats, and quantising by the exact rule.

use ulplab_accuracy::quantization::{BlockFormat, Quantizer};
use ulplab_accuracy::{Array, Audit, Closure, DType, Overflow, explain, reference};
use ulplab_reports::Grade;

use super::model::{Model, ordinary};

fn quantizer(text: &str) -> Quantizer {
    text.parse().unwrap()
}

fn decoded(dtype: DType, codes: impl IntoIterator<Item = u8>) -> Vec<f64> {
    let codes: Vec<u8> = codes.into_iter().collect();
    Array::new(dtype, &[codes.len()], codes).unwrap().values()
}

#[test]
fn the_codes_have_their_published_values() {
    assert_eq!(decoded(DType::E2M1, 0..10), [0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0, -0.0, -0.5]);
    assert_eq!(decoded(DType::E2M3, [1, 8, 31, 63]), [0.125, 1.0, 7.5, -7.5]);
    assert_eq!(decoded(DType::E3M2, [1, 4, 31, 63]), [0.0625, 0.25, 28.0, -28.0]);
    assert_eq!(decoded(DType::E8M0, [0, 127, 254]), [2_f64.powi(-127), 1.0, 2_f64.powi(127)]);
    assert!(decoded(DType::E8M0, [255])[0].is_nan());
    assert!(Array::new(DType::E2M1, &[1], vec![16]).unwrap_err().to_string().contains("may be packed"));
}

#[test]
fn packing_puts_the_first_element_in_the_lowest_bits() {
    let nibbles = Array::new(DType::E2M1, &[2, 3], vec![1, 2, 3, 4, 5, 6]).unwrap();
    assert_eq!(nibbles.packed(1).unwrap().bytes(), [0x21, 0x03, 0x54, 0x06]);
    assert_eq!(nibbles.packed(0).unwrap().bytes(), [0x41, 0x52, 0x63]);
    assert_eq!(nibbles.packed(0).unwrap().unpacked(DType::E2M1, 0).unwrap(), nibbles);
    let sixes = Array::new(DType::E3M2, &[4], vec![0x3f, 0, 0x3f, 1]).unwrap();
    assert_eq!(sixes.packed(0).unwrap().bytes(), [0x3f, 0xf0, 0x07]);
    assert_eq!(sixes.packed(0).unwrap().unpacked(DType::E3M2, 0).unwrap(), sixes);
}

#[test]
fn a_cast_to_an_element_is_audited_on_every_input_and_explained() {
    let cast = |ties_go_up: bool| {
        Closure::of_arrays("mine", move |operands| {
            let code = |value: f64| {
                let ties = [0.25, 0.75, 1.25, 1.75, 2.5, 3.5, 5.0].into_iter().enumerate();
                let passed = ties
                    .filter(|&(below, tie)| value.abs() > tie || value.abs() == tie && (ties_go_up || below % 2 == 1));
                passed.count() as u8 | u8::from(value.is_sign_negative()) << 3
            };
            Array::new(DType::U8, operands[0].shape(), operands[0].values().into_iter().map(code).collect::<Vec<_>>())
        })
    };
    let audit = Audit::new("cast").unwrap().result_dtype(DType::E2M1);
    let [sound, away] = [false, true].map(|ties_go_up| audit.run(&cast(ties_go_up), DType::BF16).unwrap());
    assert_eq!((sound.grade, sound.exhaustive), (Some(Grade::CorrectlyRounded), true));
    assert_eq!((away.misrounded, away.findings[0].kind.as_str()), (8, "ties_away"));

    let cast = reference::find("cast").unwrap();
    for (x, got, dtype, words) in [
        ("2.5", "3", DType::E2M1, "correctly rounded value is 2"),
        ("100", "6", DType::E2M1, "is right"),
        ("3", "4", DType::E8M0, "correctly rounded"),
        ("0", "1", DType::E8M0, "will do"),
    ] {
        let explanation = explain(&cast, &[x], &[DType::F32], Some((got, Some(dtype))), None, Overflow::Saturate, None);
        let verdict = explanation.unwrap().verdict;
        assert!(verdict.contains(words), "{verdict}");
    }
}

#[test]
fn each_rule_steps_up_at_its_own_threshold() {
    let amaxes = [4.0, 4_f32.next_up(), 6.0, 6_f32.next_up(), 7_f32.next_down(), 7.0, 8_f32.next_down()];
    let x = Array::from_slice(&amaxes, &[7, 1]).unwrap();
    for (rule, first_above) in [("floor", 7), ("ceil", 1), ("rceil", 3), ("even", 5)] {
        let scales = quantizer("mxfp4").with("scale_rule", rule).unwrap().quantize(&x).unwrap().scales().values();
        assert_eq!(
            scales,
            (0..7).map(|place| if place < first_above { 1.0 } else { 2.0 }).collect::<Vec<_>>(),
            "{rule}"
        );
    }
    let specials = [0.0, 1e-45, f32::INFINITY, f32::NAN, (448_f32 * 1024.0).next_up()];
    let x = Array::from_slice(&specials, &[5, 1]).unwrap();
    assert_eq!(quantizer("mxfp8_e4m3,scale_rule=rceil").quantize(&x).unwrap().scales().bytes(), [0, 0, 254, 255, 138]);
    assert_eq!(quantizer("nvfp4").quantize(&x).unwrap().scales().bytes(), [0x08, 0x08, 0x7e, 0x7f, 0x7e]);
}

#[test]
fn the_exact_rule_gives_the_bits_of_a_quantiser_that_was_written_apart() {
    let x = ordinary(130, 75);
    for format in &BlockFormat::ALL[..5] {
        for (rule, is_swizzled) in [("floor", true), ("ceil", false), ("rceil", false), ("even", false)] {
            let layout = if is_swizzled { "swizzled" } else { "plain" };
            let ours = quantizer(&format!("{format},scale_rule={rule},scale_layout={layout}")).quantize(&x).unwrap();
            let model = Model { is_swizzled, ..Model::new(format.name, rule) };
            let theirs = model.run(&x).unwrap();
            assert_eq!(ours.packed_elements().unwrap().bytes(), theirs[0].bytes(), "{model:?}");
            assert_eq!(ours.scales().bytes(), theirs[1].bytes(), "{model:?}");
            assert_eq!(ours.dequantize(DType::F32).unwrap(), Model { dequantizes: true, ..model }.run(&x).unwrap()[0]);
        }
    }
}

#[test]
fn blocks_run_along_any_axis_and_are_read_back_in_any_layout() {
    let x = ordinary(6, 350).reshaped(&[6, 35, 10]).unwrap();
    let values = x.values();
    let column: Vec<f64> = (0..35).map(|row| values[4 * 350 + row * 10 + 7]).collect();
    let column = Array::rounded(&column, DType::F32, &[35]).unwrap();
    let whole = quantizer("mxfp4,axis=1").quantize(&x).unwrap().values();
    let expected = quantizer("mxfp4").quantize(&column).unwrap().values();
    assert_eq!((0..35).map(|row| whole[4 * 350 + row * 10 + 7]).collect::<Vec<_>>(), expected);

    let formats =
        ["mxfp4,axis=1", "mxfp6_e2m3,axis=0", "nvfp4,tensor_scale=amax", "fp8_e4m3,block=8x4", "fp8_e5m2,block=row"];
    for format in formats {
        let plain = quantizer(format).quantize(&x).unwrap().values();
        for layout in ["plain", "transposed", "padded", "swizzled"] {
            let quantizer = quantizer(format).with("scale_layout", layout).unwrap();
            let quantized = quantizer.quantize(&x).unwrap();
            let (elements, scales, tensor_scale) =
                (quantized.packed_elements().unwrap(), quantized.scales(), quantized.tensor_scale());
            let read = quantizer.read(&elements, &scales, tensor_scale.as_ref(), Some(x.shape())).unwrap();
            assert_eq!(read.values(), plain, "{format} {layout}");
        }
    }
}

#[test]
fn a_misfit_is_an_error_that_says_what_was_expected() {
    let bytes = |shape: &[usize]| Array::new(DType::U8, shape, vec![0; shape.iter().product()]).unwrap();
    for (format, elements, scales, words) in [
        ("mxfp8_e4m3", [4, 64], [4, 3], "expects scales of shape [4, 2], or 512 swizzled ones"),
        ("mxfp8_e4m3", [4, 64], [1, 64], "they would fit axis=0"),
        ("mxfp8_e4m3", [4, 64], [2, 4], "they would fit scale_layout=transposed"),
        ("mxfp4", [4, 7], [4, 1], "shape [4, 64], or [4, 32] as packed bytes"),
        ("fp8_e4m3", [4, 64], [4, 1], "the scales of fp8_e4m3 are f32, not u8"),
    ] {
        let (elements, scales) = (bytes(&elements), bytes(&scales));
        let error = quantizer(format).read(&elements, &scales, None, Some(&[4, 64])).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
    for (text, words) in [
        ("mxfp8", "choose from mxfp4, mxfp6_e2m3"),
        ("mxfp4,scale_rule=nearest", "choose from floor, ceil, rceil, even, any"),
        ("mxfp4,tensor_scale=2", "only nvfp4"),
        ("nvfp4,tensor_scale=0", "above zero"),
        ("nvfp4,block=0", "a length such as 128"),
        ("nvfp4,size=3", "it takes axis, block"),
    ] {
        let error = text.parse::<Quantizer>().unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
    for text in ["mxfp4,axis=2", "mxfp4,axis=-3", "mxfp4,scale_rule=any", "fp8_e4m3,block=2x2,axis=0"] {
        assert!(quantizer(text).quantize(&ordinary(2, 2)).is_err(), "{text}");
    }
}
