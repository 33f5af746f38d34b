//! The verdict on one result.

use ulplab_accuracy::reference::find;
use ulplab_accuracy::{DType, Explanation, Overflow, Ulplab, explain};
use ulplab_kernels::Context;

fn judge(op: &str, operands: &[&str], dtype: DType, got: Option<&str>) -> Explanation {
    explain(
        &find(op).unwrap(),
        operands,
        &[dtype],
        got.map(|text| (text, None)),
        Some(&Ulplab::new(op, Context::default()).unwrap()),
        Overflow::Saturate,
        None,
    )
    .unwrap()
}

#[test]
fn each_kind_of_result_gets_its_verdict() {
    for (op, x, got, is_right, verdict) in [
        ("exp", "8.875", "7136", true, "7136 is the correctly rounded value of 7150.946, 0.467 ULP away."),
        (
            "reciprocal",
            "-0.0009994506803359116",
            "-1000",
            true,
            "-1000 is the correctly rounded value of -1000.55, 0.137",
        ),
        ("exp", "8.875", "7168", false, "7168 is next to 7150.946, 0.533 ULP away, but on the wrong side"),
        ("exp", "8.875", "7232", false, "7232 is 2.533 ULP from 7150.946, farther than any single rounding"),
        ("exp", "8.875", "inf", false, "inf is wrong (early overflow)"),
        ("exp", "-90", "0", false, "0 is wrong (flushed subnormal result)"),
        ("exp", "100", "inf", true, "inf is right: 2.688117e43 overflows the dtype."),
        ("reciprocal", "-inf", "0", false, "0 is wrong (wrong sign of zero)"),
        ("reciprocal", "-0", "-inf", true, "-inf is the right special value."),
    ] {
        let explanation = judge(op, &[x], DType::BF16, Some(got));
        assert!(explanation.verdict.starts_with(verdict), "{explanation}");
        assert_eq!(explanation.correctly_rounded, is_right, "{explanation}");
    }
}

#[test]
fn the_neighbours_enclose_the_exact_value() {
    let explanation = judge("xlogy", &["-0.69140625", "3072"], DType::BF16, None);
    let neighbours: Vec<String> = explanation.neighbours.iter().map(|n| format!("{} {}", n.side, n.value)).collect();
    assert_eq!(neighbours, ["below -5.5625", "above -5.53125"]);
    assert!(explanation.exact.starts_with("-5.55205") && explanation.correctly_rounded);
}

#[test]
fn the_unit_is_that_of_the_exact_value_s_binade() {
    // e^x is just below 1, where the unit is half that above.
    let explanation = judge("exp", &["-1e-30"], DType::F32, Some("1.0000001"));
    assert_eq!(explanation.error_ulp, Some(2.0));
}

#[test]
fn a_number_that_the_dtype_rounds_is_pointed_out() {
    assert_eq!(judge("exp", &["0.1"], DType::BF16, None).notes, ["bf16 does not hold 0.1; it becomes 0.10009765625"]);
    assert!(judge("exp", &[" -1.3636364"], DType::F32, None).notes.is_empty());
}

#[test]
fn a_fault_in_either_the_vector_loop_or_the_tail_is_shown() {
    for is_in_tail in [false, true] {
        let subject = ulplab_accuracy::Closure::new("mine", move |operands| {
            let count = operands[0].numel();
            let result = |index: usize| if (index >= count / 16 * 16) == is_in_tail { 2.5_f32 } else { 2.0 };
            ulplab_kernels::Tensor::from_slice(&(0..count).map(result).collect::<Vec<_>>(), &[count])
        });
        let found =
            explain(&find("sqrt").unwrap(), &["4"], &[DType::F32], None, Some(&subject), Overflow::Saturate, None)
                .unwrap();
        assert!(found.got.to_string() == "2.5" && found.to_string().contains("the worse is shown"), "{found}");
    }
}

#[test]
fn a_verdict_has_the_digits_that_make_it_true() {
    let verdict = |op, x, dtype, got, result| {
        explain(&find(op).unwrap(), &[x], &[dtype], Some((got, Some(result))), None, Overflow::Saturate, None)
            .unwrap()
            .to_string()
    };
    for (text, words) in [
        (
            verdict("exp", "6.84375", DType::BF16, "940", DType::BF16),
            "940 is the correctly rounded value of 938.00005, 0.49999 ULP",
        ),
        (verdict("exp", "6.84375", DType::BF16, "936", DType::BF16), "936 is next to 938.00005, 0.50001 ULP away"),
        (verdict("cast", "1.00390625", DType::F32, "1", DType::BF16), "cast(1.00390625) in f32"),
        (verdict("cast", "1.00390625", DType::F32, "1", DType::BF16), "value of 1.00390625, 0.500 ULP"),
        (verdict("cast", "65519.996", DType::F32, "65504", DType::F16), "value of 65519.996"),
        (verdict("silu", "0x1p-1074", DType::F64, "0", DType::F64), "correctly rounded value is 5e-324"),
        (verdict("tanh", "0x1.03p-120", DType::F32, "0", DType::BF16), "0 is 129.500 ULP from "),
        (verdict("erfc", "27300", DType::F32, "0", DType::F32), "exact     (less than 1e-400000)"),
    ] {
        assert!(text.contains(words), "{text}");
    }
}
