//! Sound quantisers pass, and each flaw is named.

use ulplab_accuracy::quantization::{BlockFormat, Quantizer};
use ulplab_accuracy::reference::References;
use ulplab_accuracy::{Array, Audit, Closure, DType, Precision, repeat};
use ulplab_reports::{Grade, Record, text};

use super::model::{Flaw, Model, ordinary};

fn causes(record: &Record) -> Vec<&str> {
    record.findings.iter().filter(|finding| !finding.footnote).map(|finding| finding.kind.as_str()).collect()
}

fn audit(reference: &str) -> Audit<'static> {
    Audit::new(reference).unwrap()
}

/// A quarter of the usual size, with a short last block and padding.
fn drawn(reference: &str, model: Model, dtype: DType) -> Record {
    audit(reference).shapes(&[vec![130, 280]]).run(&model.subject(), dtype).unwrap()
}

fn given(reference: &str, model: Model, x: &Array) -> Record {
    audit(reference).score_quantized(x, &model.run(x).unwrap()).unwrap()
}

#[track_caller]
fn assert_passes(record: &Record) {
    assert!(record.grade.unwrap().passes() && causes(record).is_empty(), "{}", text::record(record, 0));
}

#[track_caller]
fn assert_fails(record: &Record, expected: &[&str]) {
    assert_eq!(
        (record.grade, &causes(record)[..]),
        (Some(Grade::BeyondRounding), expected),
        "{}",
        text::record(record, 0)
    );
}

#[test]
fn a_sound_quantiser_passes_and_its_rule_is_found() {
    let dtypes = [DType::F32, DType::BF16, DType::F16, DType::F64].into_iter().cycle();
    let all = BlockFormat::ALL
        .iter()
        .flat_map(|format| format.rules().iter().map(|rule| Model::new(format.name, rule.name())));
    for (model, dtype) in
        all.step_by(3).chain([Model::new("nvfp4", "nearest"), Model::new("fp8_e4m3", "nearest")]).zip(dtypes)
    {
        for dequantizes in [false, true] {
            let reference =
                format!("{}{}", model.format, if model.format.starts_with("fp8") { ",block=128" } else { "" });
            let record = drawn(&reference, Model { dequantizes, ..model }, dtype);
            assert_passes(&record);
            // Wide elements give the same dequantised values under two scales, unless those saturate or underflow.
            let fitting = record.quantization.unwrap().fitting_rules;
            let is_found = fitting.iter().any(|rule| rule == model.rule) && (dequantizes || fitting.len() == 1);
            assert!(is_found, "{model:?} in {dtype} fits {fitting:?}");
        }
    }
}

#[test]
fn the_exact_rule_is_correctly_rounded_in_every_arrangement() {
    for text in
        ["mxfp4,axis=0", "nvfp4,tensor_scale=amax", "nvfp4,tensor_scale=0.37", "fp8_e4m3,block=16x8", "fp8_e5m2"]
    {
        let quantizer: Quantizer = text.parse().unwrap();
        let exact = Closure::with_results("exact", |operands| {
            let quantized = quantizer.quantize(&operands[0])?;
            Ok([quantized.packed_elements()?, quantized.scales()].map(Array::into_owned).into())
        });
        let record = Audit::against(quantizer).shapes(&[vec![70, 50]]).run(&exact, DType::F32).unwrap();
        assert_eq!(record.grade, Some(Grade::CorrectlyRounded), "{}", text::record(&record, 0));
        assert_eq!(repeat(&record, &References::default(), &exact, &|_, _| ()).unwrap(), record);
    }
}

#[test]
fn the_drawn_inputs_show_each_flaw_and_nothing_else() {
    let (fp4, fp8) = (Model::new("mxfp4", "floor"), Model::new("mxfp8_e4m3", "floor"));
    let (nvfp4, scaled) = (Model::new("nvfp4", "nearest"), Model::new("fp8_e4m3", "nearest"));
    let mut misjudged = Vec::new();
    for (model, expected) in [
        (fp4.with(Flaw::TiesAway), "ties_away"),
        (Model { dequantizes: true, ..fp4.with(Flaw::TiesAway) }, "ties_away"),
        (nvfp4.with(Flaw::TiesAway), "ties_away"),
        (fp8.with(Flaw::TiesToZero), "wrong_ties"),
        (fp4.with(Flaw::Truncation), "truncation"),
        (fp4.with(Flaw::LostSign), "wrong_sign"),
        (fp4.with(Flaw::FlushedElements), "flush_to_zero"),
        (fp8.with(Flaw::Overflow), "element_overflow"),
        (fp4.with(Flaw::SwappedNibbles), "swapped_nibbles"),
        (fp8.with(Flaw::TransposedScales), "scale_layout"),
        (fp4.with(Flaw::ScalesTimesFour), "scale_rule"),
        (Model::new("mxfp8_e4m3", "rceil").with(Flaw::RoundedLogarithm), "scale_rule"),
        (fp4.with(Flaw::NarrowQuotient), "narrow_intermediate"),
        (scaled.with(Flaw::NarrowScale), "narrow_intermediate"),
        (fp4.with(Flaw::LostNan), "nan_block"),
        (Model { dequantizes: true, ..fp8.with(Flaw::LostNan) }, "nan_block"),
        (fp4.with(Flaw::LostInfinity), "infinite_block"),
        (fp8.with(Flaw::HalvedTinyBlocks), "tiny_block"),
        (scaled.with(Flaw::AmaxFloor), "tiny_block"),
        (Model { is_swizzled: true, ..fp4.with(Flaw::DirtyPadding) }, "padding"),
    ] {
        let reference = format!("{}{}", model.format, if model.format.starts_with("fp8") { ",block=128" } else { "" });
        let record = drawn(&reference, model, DType::F32);
        if (record.grade, &causes(&record)[..]) != (Some(Grade::BeyondRounding), &[expected]) {
            misjudged.push(format!("{model:?}\n{}", text::record(&record, 0)));
        }
    }
    assert!(misjudged.is_empty(), "{}", misjudged.join("\n"));
    assert!(causes(&drawn("fp8_e4m3,block=128", scaled.with(Flaw::ZeroOverZero), DType::F16)).contains(&"zero_block"));
}

#[test]
fn what_is_intended_can_be_said() {
    let scaled = Model::new("fp8_e4m3", "nearest");
    assert_passes(&drawn("fp8_e4m3,block=128,min_scale=2.2321429e-7", scaled.with(Flaw::AmaxFloor), DType::F32));
    let x = ordinary(16, 256);
    let narrow = scaled.with(Flaw::NarrowScale).run(&x).unwrap();
    assert_passes(&audit("fp8_e4m3").steps(Precision::of(DType::BF16).unwrap()).score_quantized(&x, &narrow).unwrap());
    assert_passes(&audit("fp8_e4m3,scale_rule=any").score_quantized(&x, &narrow).unwrap());
    assert_fails(&given("fp8_e4m3,scale_rule=any", scaled.with(Flaw::Truncation), &x), &["truncation"]);
}

#[test]
fn another_rule_spoils_the_scales_and_no_element() {
    let x = ordinary(64, 256);
    for dequantizes in [false, true] {
        let record = given("mxfp4,scale_rule=floor", Model { dequantizes, ..Model::new("mxfp4", "rceil") }, &x);
        assert_fails(&record, &["scale_rule"]);
        assert!(record.findings[0].detail.starts_with("The scales follow the rule rceil, not floor."));
        assert_eq!(record.quantization.unwrap().wrong_elements, 0);
    }
}

#[test]
fn one_spoilt_byte_is_one_fault() {
    let x = ordinary(8, 64);
    let sizes: Vec<f64> = x.values()[160..192].iter().map(|value| value.abs()).collect();
    let of_amax = (0..32).max_by(|&a, &b| sizes[a].total_cmp(&sizes[b])).unwrap();
    for (part, place, index, counts) in [(1, 5, [2, 32 + of_amax], (1, 0)), (0, 70, [1, 6], (0, 1))] {
        let mut results = Model::new("mxfp8_e5m2", "even").run(&x).unwrap();
        let mut bytes = results[part].bytes().to_vec();
        bytes[place] -= 3;
        results[part] = Array::new(DType::U8, results[part].shape(), bytes).unwrap();
        let record = audit("mxfp8_e5m2").require(Grade::Rounding).score_quantized(&x, &results).unwrap();
        let found = record.quantization.unwrap();
        assert_eq!(((found.wrong_scales, found.wrong_elements), record.passed), (counts, Some(false)));
        assert_eq!((record.beyond_rounding, record.worst_beyond.unwrap().index), (Some(1), Some(index.into())));
        assert_eq!(record.findings.len(), part);
    }
}

#[test]
fn scales_that_are_stored_in_another_way_are_told() {
    let (x, swizzled) = (ordinary(256, 256), Model { is_swizzled: true, ..Model::new("nvfp4", "nearest") });
    assert_fails(&given("nvfp4", swizzled, &x), &["scale_layout"]);
    assert_passes(&given("nvfp4,scale_layout=swizzled", swizzled, &x));
    assert_fails(&given("nvfp4,scale_layout=swizzled", Model::new("nvfp4", "nearest"), &x), &["scale_layout"]);
    assert_fails(&given("nvfp4", swizzled.with(Flaw::Truncation), &x), &["scale_layout", "truncation"]);
    assert_fails(&given("fp8_e5m2", Model::new("fp8_e5m2", "nearest").with(Flaw::ReciprocalScales), &x), &["scale"]);

    let quantized = "nvfp4,tensor_scale=amax".parse::<Quantizer>().unwrap().quantize(&x).unwrap();
    assert_fails(&audit("nvfp4").score_quantized(&x, &[quantized.elements(), quantized.scales()]).unwrap(), &["scale"]);
    assert_passes(&audit("nvfp4").score(&[&x], &quantized.dequantize(DType::BF16).unwrap()).unwrap());
    let down = "mxfp4,axis=0".parse::<Quantizer>().unwrap().quantize(&x).unwrap().dequantize(DType::F32).unwrap();
    assert_fails(&audit("mxfp4").score(&[&x], &down).unwrap(), &["other_axis"]);
}

#[test]
fn a_rounded_reciprocal_may_give_either_neighbour_of_a_tie_and_no_more() {
    // The scale is 1.75, so the second value is the tie between 2 and 3.
    let judged = |second: f32, code: u8| {
        let results = [vec![7 | code << 4], vec![0x3e]].map(|bytes| Array::new(DType::U8, &[1], bytes).unwrap());
        audit("nvfp4")
            .score_quantized(&Array::from_slice(&[10.5, second], &[2]).unwrap(), &results)
            .unwrap()
            .grade
            .unwrap()
    };
    assert_eq!(
        [4, 5, 6].map(|code| judged(4.375, code)),
        [Grade::CorrectlyRounded, Grade::Rounding, Grade::BeyondRounding]
    );
    assert_eq!([4.375_f32.next_up(), 4.3751].map(|second| judged(second, 4)), [Grade::Rounding, Grade::BeyondRounding]);
}

#[test]
fn results_that_hold_nothing_never_pass() {
    let x = ordinary(4, 64);
    let zeros = Array::rounded(&[0.0; 256], DType::F32, &[4, 64]).unwrap();
    for format in BlockFormat::ALL {
        for result in [&zeros, &x, &Array::rounded(&[f64::NAN; 256], DType::F32, &[4, 64]).unwrap()] {
            assert_eq!(audit(format.name).score(&[&x], result).unwrap().grade, Some(Grade::BeyondRounding), "{format}");
        }
        assert_eq!(audit(format.name).score(&[&zeros], &zeros).unwrap().grade, Some(Grade::Inconclusive));
    }
    // One NaN must not excuse the rest of a tensor that has one scale.
    let with_nan =
        |values: &Array| Array::rounded(&[&[f64::NAN], &values.values()[1..]].concat(), DType::F32, &[4, 64]);
    let record = audit("fp8_e4m3,block=tensor").score(&[with_nan(&x).unwrap()], &with_nan(&zeros).unwrap()).unwrap();
    assert_eq!(record.grade, Some(Grade::Inconclusive));
    let bytes = |byte: u8, columns: usize| Array::new(DType::U8, &[4, columns], vec![byte; 4 * columns]).unwrap();
    let grade =
        |reference: &str, results: &[Array]| audit(reference).score_quantized(&x, results).unwrap().grade.unwrap();
    assert_eq!(grade("mxfp4,scale_rule=any", &[bytes(0, 32), bytes(200, 2)]), Grade::Inconclusive);
    for tensor_scale in [0.0, -1.0, f64::NAN, f64::INFINITY, 1e30] {
        let tensor_scale = Array::rounded(&[tensor_scale], DType::F32, &[]).unwrap();
        assert!(!grade("nvfp4", &[bytes(0, 32), bytes(8, 4), tensor_scale]).passes());
    }
}

#[test]
fn the_record_does_not_depend_on_the_threads() {
    let (x, model) = (ordinary(600, 256), Model::new("mxfp4", "ceil").with(Flaw::Truncation));
    let pool = |threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
    assert_eq!(pool(1).install(|| given("mxfp4", model, &x)), pool(3).install(|| given("mxfp4", model, &x)));
}
