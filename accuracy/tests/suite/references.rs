//! The reference functions against values from elsewhere.

use ulplab_accuracy::{Audit, Closure, Overflow, Plan, Ulplab, explain, reference};
use ulplab_kernels::{Context, DType, Tensor, bf16};

/// The nearest f64 to what mpmath gives with 300 bits or more, mostly where a formula would cancel or overflow.
const VALUES: &str = "
    exp2 0.3 = 1.2311444133449163
    exp10 -0.3 = 0.5011872336272722
    expm1 1e-10 = 1.00000000005e-10
    log 3 = 1.0986122886681098
    log2 3 = 1.584962500721156
    log10 3 = 0.47712125471966244
    log1p -1e-10 = -1.00000000005e-10
    sqrt 3 = 1.7320508075688772
    rsqrt 3 = 0.5773502691896257
    cbrt 3 = 1.4422495703074083
    square 1.1 = 1.2100000000000002
    sin 1e300 = -0.8178819121159085
    cos 1.5707963267948966 = 6.123233995736766e-17
    tan 2 = -2.185039863261519
    asin 0.9 = 1.1197695149986342
    acos 0.9 = 0.45102681179626236
    atan 9 = 1.460139105621001
    sinh 710 = 1.1169973830808555e+308
    cosh 2 = 3.7621956910836314
    tanh 0.3 = 0.2913126124515909
    asinh 1e308 = 709.889355822726
    acosh 1.0000000000000002 = 2.1073424255447014e-08
    atanh 0.9 = 1.4722194895832204
    erf 0.3 = 0.3286267594591274
    erfc 26 = 5.663192408856143e-296
    gamma -170.5 = -3.3127395215386074e-308
    lgamma -2.4570247382208006 = 5.619192358950097e-17
    digamma 1.4616321449683622 = -9.241265521729427e-17
    j0 2.404825557695773 = -6.10876525973673e-17
    j1 1e15 = 2.4468665123771328e-08
    y0 0.8935769662791675 = -2.3389279284062102e-17
    y1 3 = 0.3246744247918
    sinc 3.0000000000000004 = -1.480297366166875e-16
    sinc 1e-8 = 0.9999999999999999
    sigmoid -700 = 9.85967654375977e-305
    sigmoid 1e-15 = 0.5000000000000002
    logit 0.5000000000000001 = 4.440892098500626e-16
    logit 1e-300 = -690.7755278982137
    softplus -700 = 9.85967654375977e-305
    softplus 30 = 30.000000000000092
    silu -740 = -3.09967e-319
    silu -1.3 = -0.2784145220446738
    gelu -37 = -2.1184613523340935e-298
    gelu 1e-9 = 5.000000003989423e-10
    gelu_tanh -20 = -3.3754509563109673e-261
    gelu_tanh 0.7 = 0.5305701347051167
    mish -700 = -6.90177358063184e-302
    mish -1.3 = -0.30738246474949593
    elu -1e-10 = -9.999999999500001e-11
    xlog1py 3 1e-20 = 2.9999999999999997e-20
    div 1 3 = 0.3333333333333333
    pow 1.0000000000000002 1e18 = 2.7086111089766717e+96
    atan2 1 -3 = 2.819842099193151
    hypot 1e308 1e308 = 1.4142135623730951e+308
    logaddexp -0.6931471805599453 -0.6931471805599453 = 2.3190468138462996e-17
    logaddexp -1e-20 -46.0517018598809 = 1.3476907675783886e-34
    logaddexp 700 701 = 701.3132616875182";

/// From IEEE 754, C and the limits. The last few are ties that only a term far below the last place decides.
const SPECIAL_VALUES: &str = "
    rsqrt -0 = -inf
    gamma -0 = -inf
    gamma -3 = nan
    lgamma -3 = inf
    digamma 0 = -inf
    y0 0 = -inf
    sinc 0 = 1
    sinc inf = 0
    pow -1 inf = 1
    pow nan 0 = 1
    hypot inf nan = inf
    atan2 -0 -1 = -3.141592653589793
    xlog1py 0 -1 = 0
    xlog1py 0 nan = nan
    sigmoid 0 = 0.5
    sigmoid -1e308 = 0
    logit 0.5 = 0
    logit 1 = inf
    logit 2 = nan
    softplus 1e308 = 1e308
    softplus -inf = 0
    silu -inf = -0
    gelu -1e308 = -0
    gelu_tanh 1e308 = 1e308
    mish -0 = -0
    elu -inf = -1
    logaddexp -inf -inf = -inf
    logaddexp -0 -inf = 0
    logaddexp 1e308 -1e308 = 1e308
    silu 5e-324 = 5e-324
    gelu -5e-324 = -0
    gelu_tanh -1.5e-323 = -5e-324";

#[test]
fn every_function_has_its_known_values() {
    let mut tested = vec!["exp", "reciprocal", "xlogy", "cast"];
    for line in VALUES.lines().chain(SPECIAL_VALUES.lines()).filter(|line| !line.is_empty()) {
        let words: Vec<&str> = line.split_whitespace().collect();
        let [op, operands @ .., "=", value] = &words[..] else { panic!("{line}") };
        let explanation = explain(
            &reference::find(op).unwrap(),
            operands,
            &[DType::F64.into()],
            Some((value, None)),
            None,
            Overflow::Saturate,
            None,
        )
        .unwrap();
        assert!(explanation.correctly_rounded, "{explanation}");
        tested.push(op);
    }
    assert!(
        reference::all()
            .iter()
            .filter(|function| function.metric() == reference::Metric::Elementwise)
            .all(|function| tested.contains(&function.name()) || function.name().contains("_backward"))
    );
}

#[test]
fn our_casts_pass_and_a_cast_that_rounds_twice_does_not() {
    for (from, to) in [DType::F64, DType::F32, DType::I64]
        .into_iter()
        .flat_map(|from| [(from, DType::BF16), (from, DType::F8E5M2Fnuz)])
    {
        let record =
            Audit::new("cast").unwrap().result_dtype(to).run(&Ulplab::cast(to, Context::default()), from).unwrap();
        assert_eq!((record.passed, record.findings), (Some(true), vec![]), "{from} to {to}");
    }
    let audit = Audit::new("cast").unwrap().result_dtype(DType::BF16).plan(Plan::Hard);
    let of_floats = audit.run(&Closure::of_scalars("twice", |x: f64| bf16::from_f32(x as f32)), DType::F64);
    let of_integers = audit.run(&Closure::of_scalars("twice", |x: i64| bf16::from_f32(x as f32)), DType::I64);
    assert!(of_floats.unwrap().misrounded > 100 && of_integers.unwrap().misrounded > 100);
}

#[test]
fn the_edges_hold_the_zeros_of_a_function() {
    // 2^-30 is nothing beside the amplitude, but hundreds of ULP next to a zero.
    let offset = Closure::of_scalars("offset", |x: f32| (f64::from(x).cos() + 2_f64.powi(-30)) as f32);
    assert!(
        Audit::new("cos").unwrap().plan(Plan::Edges).ranges(&["1..60"]).run(&offset, DType::F32).unwrap().max_ulp > 1e5
    );
}

#[test]
fn a_custom_reference_gives_the_record_of_the_one_built_in() {
    // Without its extra precision this would lose everything near zero.
    let custom = reference::Reference::custom("my_expm1", |[x]| x.exp() - 1);
    let subject = Closure::of_scalars("std", f64::exp_m1);
    let run = |audit: Audit| audit.plan(Plan::Spaced(500)).ranges(&["1e-300..700"]).run(&subject, DType::F64).unwrap();
    let (custom, built_in) = (run(Audit::against(custom)), run(Audit::new("expm1").unwrap()));
    assert_eq!((custom.worst, custom.misrounded), (built_in.worst, built_in.misrounded));
}

#[test]
fn a_signalling_nan_may_give_nan_where_a_quiet_one_may_not() {
    let faults = |exponent: u32, result: f32, screen: bool| {
        let tensor = |value: f32| Tensor::from_slice(&[value], &[1]).unwrap();
        let audit = Audit::new("pow").unwrap().screen(screen);
        audit.score(&[tensor(1.0), tensor(f32::from_bits(exponent))], &tensor(result)).unwrap().special_mismatches
    };
    for screen in [false, true] {
        let cases = [(0x7f80_0001, f32::NAN), (0xffbf_ffff, f32::NAN), (0x7f80_0001, 1.0), (0x7fc0_0000, f32::NAN)];
        assert_eq!(cases.map(|(exponent, result)| faults(exponent, result, screen)), [0, 0, 0, 1]);
    }
}

#[test]
fn a_limit_or_a_custom_reference_that_no_file_could_carry_is_refused() {
    let (ours, sine) =
        (ulplab_accuracy::Ulplab::new("exp", Default::default()).unwrap(), |[x]: [rug::Float; 1]| x.sin());
    for (audit, cause) in [
        (Audit::new("exp").unwrap().max_ulp(f64::INFINITY), "a finite number"),
        (Audit::against(reference::Reference::custom("exp", sine)), "the name of another"),
    ] {
        assert!(audit.run(&ours, DType::BF16).unwrap_err().to_string().contains(cause), "{cause}");
    }
}
