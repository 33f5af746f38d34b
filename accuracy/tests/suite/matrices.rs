//! `matrix_exp` against MPFR, and the matrix audit against known values and planted faults.

use ulplab_accuracy::{Array, Audit, Closure, Subject, Ulplab, plan};
use ulplab_kernels::DType::{BF16, C64, C128, F16, F32, F64};
use ulplab_kernels::{Context, DType, Device, Mode, Tensor, make_tensor};
use ulplab_reports::{Fault, Limit, Record, text};

const OPS: [&str; 2] = ["matrix_exp", "matrix_exp_backward"];

#[track_caller]
fn assert_passes(record: &Record) {
    assert_eq!(record.passed, Some(true), "{}", text::record(record, 0));
    assert!(2 * record.matrices.iter().filter(|case| case.error.is_some()).count() > record.matrices.len());
}

fn audit(op: &str, families: &[&str], sizes: &[usize]) -> Audit<'static> {
    Audit::new(op).unwrap().families(families).sizes(sizes).seed(1).without_conditions()
}

fn ours(op: &str) -> Ulplab {
    Ulplab::new(op, Context::default()).unwrap()
}

fn square(values: &[f64], dtype: DType) -> Tensor {
    Tensor::from_slice(values, &[values.len().isqrt(); 2]).unwrap().to_dtype(dtype).unwrap()
}

fn score(operands: &[Tensor], result: &Tensor) -> Record {
    let bound = Context::default().matrix_exp_bound(result.dtype(), 2).unwrap();
    audit(OPS[operands.len() - 1], &[], &[]).max_ulp(bound).score(operands, result).unwrap()
}

#[test]
fn every_family_meets_the_bound_in_every_dtype() {
    for &dtype in DType::ALL.iter().filter(|dtype| dtype.is_floating()) {
        let record = audit(OPS[0], &[], &[1, 2, 3, 5, 9]).run(&ours(OPS[0]), dtype).unwrap();
        assert_eq!(record.bound.unwrap().max_ulp, if dtype.part() == F64 { 4.0 } else { 1.05 });
        assert_passes(&record);
        assert_passes(&audit(OPS[1], &[], &[1, 2, 3, 5]).run(&ours(OPS[1]), dtype).unwrap());
    }
}

#[test]
fn the_cuda_source_gives_the_cpu_s_bits_on_every_family() {
    for (op, dtype, sizes) in [(OPS[0], F64, &[2, 4, 7, 10, 17][..]), (OPS[0], C64, &[3]), (OPS[1], F64, &[2, 3])] {
        let on_device = ours(op).on(Device::CudaHost).unwrap();
        let both = Closure::of_arrays("both", |operands| {
            let [result, expected] =
                [&on_device, &ours(op)].map(|subject| subject.evaluate(operands, operands[0].shape()).unwrap());
            assert_eq!(format!("{result:?}"), format!("{expected:?}"), "{operands:?}");
            Ok(result)
        });
        assert_passes(&audit(op, &[], sizes).max_ulp(4.0).run(&both, dtype).unwrap());
    }
}

#[test]
fn the_largest_sizes_meet_it_too() {
    // The reference needs thousands of bits for these.
    let slow = ["dense_nilpotent", "badly_scaled"];
    let quick: Vec<&str> = plan::family_names().filter(|name| !slow.contains(name)).collect();
    assert_passes(&audit(OPS[0], &quick, &[22]).run(&ours(OPS[0]), F64).unwrap());
    assert_passes(&audit(OPS[0], &slow, &[13]).run(&ours(OPS[0]), F64).unwrap());
    assert_passes(&audit(OPS[0], &["constant", "decay_chain", "jordan"], &[64]).run(&ours(OPS[0]), F64).unwrap());
    assert_passes(&audit(OPS[0], &["random"], &[31]).run(&ours(OPS[0]), C128).unwrap());
    assert_passes(&audit(OPS[1], &["constant"], &[18]).run(&ours(OPS[1]), C128).unwrap());
}

/// A matrix of each of these 1-norms. Every threshold of the degree, the scaling and the precision lies among them.
fn sweep(order: usize, dtype: DType, steps_per_binade: i32, entries: impl Fn(u64) -> Tensor) -> Tensor {
    let matrix = |step: i32| {
        let values = entries(step as u64).to_vec::<f64>().unwrap();
        let column = |j: usize| values[j..].iter().step_by(order).map(|value| value.abs()).sum::<f64>();
        let factor =
            (f64::from(step) / f64::from(steps_per_binade)).exp2() / (0..order).map(column).fold(0.0, f64::max);
        values.into_iter().map(move |value| value * factor)
    };
    let values: Vec<f64> = (-20 * steps_per_binade..8 * steps_per_binade).flat_map(matrix).collect();
    Tensor::from_slice(&values, &[values.len() / (order * order), order, order]).unwrap().to_dtype(dtype).unwrap()
}

#[test]
fn a_sweep_of_the_norm_crosses_every_threshold_within_the_bound() {
    for (order, steps) in [(2, 64), (4, 32), (7, 8), (17, 2)] {
        // With entries of one sign the powers are as large as they can be, so each coefficient counts the most.
        for (low, high) in [(-1.0, 1.0), (0.9, 1.0), (-1.0, -0.9)] {
            let draw = |seed| make_tensor(&[order, order], F64).low(low).high(high).seed(seed).build().unwrap();
            for dtype in [F32, F64] {
                let a = sweep(order, dtype, steps, draw);
                assert_passes(&score(std::slice::from_ref(&a), &a.matrix_exp().unwrap()));

                let fast = Context::default().with_mode(Mode::Fast).matrix_exp(&a).unwrap();
                for case in score(&[a], &fast).matrices {
                    assert!(case.fault.is_none() && case.error.unwrap_or(0.0) < 8.0 * case.norm.max(1.0), "{case:?}");
                }
            }
        }
    }
}

#[test]
fn the_bound_holds_at_both_ends_of_the_range() {
    for shift in [709.0, 708.0, -700.0, -708.0, -715.0, -740.0] {
        for order in [2, 12] {
            let mut values =
                make_tensor(&[order * order], F64).low(0).high(0.05).build().unwrap().to_vec::<f64>().unwrap();
            values.iter_mut().step_by(order + 1).for_each(|value| *value += shift);
            let a = square(&values, F64);
            assert_passes(&score(std::slice::from_ref(&a), &a.matrix_exp().unwrap()));
        }
    }
    for a in [
        [-50.0, 1e30, 0.0, -50.0],
        [-800.0, 1e280, 0.0, -800.0],
        [0.0, 1e100, 1e-100, 0.0],
        [5e-324, 1e-300, 0.0, 0.0],
        [710.0, 0.78, -0.78, 710.0],
    ] {
        assert_passes(&score(&[square(&a, F64)], &square(&a, F64).matrix_exp().unwrap()));
    }
}

#[test]
fn the_gradient_is_in_range_where_the_exponential_is_just_outside() {
    for (shift, size) in [(-725.0, 1e9), (-712.0, 300.0), (712.0, 1e-3), (710.0, 0.2), (709.0, 0.6)] {
        let operands = [square(&[size, 0.0, size, -size], F64), square(&[shift, 0.3, 0.2, shift + 0.1], F64)];
        assert_passes(&score(&operands, &Context::default().matrix_exp_backward(&operands[0], &operands[1]).unwrap()));
    }
    for (shift, size) in [(-100.0, 1e9), (90.0, 1e-3)] {
        let operands = [square(&[size; 4], F32), square(&[shift, 0.3, 0.2, shift + 0.1], F32)];
        let fast = Context::default().with_mode(Mode::Fast).matrix_exp_backward(&operands[0], &operands[1]).unwrap();
        assert!(score(&operands, &fast).matrices[0].error.unwrap() < 800.0);
    }
}

#[test]
fn matrices_that_twice_the_precision_cannot_settle() {
    for (seed, dtype) in (0..8).zip([F64, C128, F32, F64].into_iter().cycle()) {
        assert_passes(&audit(OPS[0], &["non_normal"], &[3, 4, 6, 8]).seed(seed).run(&ours(OPS[0]), dtype).unwrap());
    }
    // In twice the precision, a rotation by so much overflows or vanishes.
    for angle in (25..=38).map(|decade| 10_f64.powi(decade)) {
        let a = square(&[0.0, angle, -angle, 0.0], F64);
        assert_passes(&score(std::slice::from_ref(&a), &a.matrix_exp().unwrap()));
    }
}

#[test]
fn large_matrices_meet_their_own_bound() {
    let record = audit(OPS[0], &["constant"], &[65]).run(&ours(OPS[0]), F64).unwrap();
    assert_passes(&record);
    assert_eq!(
        [64, 65].map(|order| ours(OPS[0]).claim(F64.into(), F64.into(), &[order; 2]).unwrap().max_ulp),
        [4.0, 16.0]
    );
    for (dtype, reach) in [(BF16, 0.2), (F64, 0.1), (F32, 12.0), (C128, 3.0)] {
        let a = make_tensor(&[66, 66], dtype).low(-reach).high(reach).build().unwrap();
        assert_passes(&audit(OPS[0], &[], &[]).run_on(&ours(OPS[0]), &[a]).unwrap());
    }
    let operands = [1, 2].map(|seed| make_tensor(&[65, 65], F64).low(-0.3).high(0.3).seed(seed).build().unwrap());
    assert_passes(&audit(OPS[1], &[], &[]).run_on(&ours(OPS[1]), &operands).unwrap());
}

#[test]
fn the_usual_audit_has_large_matrices_and_holds_each_to_the_bound_of_its_size() {
    /// Ours, with every result of one size 2^-50 too large.
    struct Spoilt(usize);
    impl Subject for Spoilt {
        fn name(&self) -> String {
            "spoilt".into()
        }
        fn evaluate(&self, operands: &[Array], shape: &[usize]) -> ulplab_accuracy::Result<Array<'static>> {
            let factor = 1.0 + 4.0 * f64::EPSILON * f64::from(shape[0] == self.0);
            let result: Vec<f64> =
                ours(OPS[0]).evaluate(operands, shape)?.values().iter().map(|entry| entry * factor).collect();
            Array::rounded(&result, F64.into(), shape)
        }
        fn claim(
            &self,
            operand: ulplab_accuracy::DType,
            result: ulplab_accuracy::DType,
            shape: &[usize],
        ) -> Option<Limit> {
            ours(OPS[0]).claim(operand, result, shape)
        }
    }
    for (order, bound, passed) in [(65, 16.0, true), (4, 4.0, false)] {
        let record = audit(OPS[0], &["skew"], &[]).run(&Spoilt(order), F64).unwrap();
        assert!(record.max_ulp > 6.0);
        assert_eq!((record.bound.unwrap().max_ulp, record.passed), (bound, Some(passed)));
    }
}

/// The expected values are closed forms. They test the reference as much as the kernel.
#[test]
fn precision_and_range_rise_as_far_as_a_matrix_needs() {
    let is_near = |a: &[f64], expected: &[f64]| {
        let (a, expected) = ([square(a, F64)], square(expected, F64));
        assert!(score(&a, &expected).matrices[0].error.unwrap() <= 2.0, "the reference of {:#}", a[0]);
        assert_passes(&score(&a, &a[0].matrix_exp().unwrap()));
    };
    for scale in [1e11, 2_f64.powi(47), 2_f64.powi(300)] {
        let (n, squared) =
            ([2.0, 2.0, -2.0, 5.0, 1.0, -3.0, 1.0, 5.0, -3.0], [12.0, -4.0, -4.0, 12.0, -4.0, -4.0, 24.0, -8.0, -8.0]);
        let sum =
            |place: usize| f64::from(place.is_multiple_of(4)) + scale * n[place] + scale * scale * squared[place] / 2.0;
        is_near(&n.map(|entry| entry * scale), &(0..9).map(sum).collect::<Vec<_>>());
    }
    let mut shifted = [2.0, 2.0, -2.0, 5.0, 1.0, -3.0, 1.0, 5.0, -3.0].map(|entry| entry * 2_f64.powi(42));
    shifted.iter_mut().step_by(4).for_each(|entry| *entry -= 700.0);
    assert_passes(&score(&[square(&shifted, F64)], &square(&shifted, F64).matrix_exp().unwrap()));
    for angle in [1e40, 1e300_f64] {
        is_near(&[-angle, angle, angle / 2.0, -angle / 2.0], &[1.0 / 3.0, 2.0 / 3.0, 1.0 / 3.0, 2.0 / 3.0]);
        is_near(&[0.0, angle, -angle, 0.0], &[angle.cos(), angle.sin(), -angle.sin(), angle.cos()]);
    }
    let (large, small) = (2_f64.powi(664), 2_f64.powi(-664));
    is_near(&[0.0, large, small, 0.0], &[1_f64.cosh(), 1_f64.sinh() * large, 1_f64.sinh() * small, 1_f64.cosh()]);
    let root = (-500_f64).exp();
    let (beside, corner) = (root * large * root, (root * large).powi(2) / 2.0);
    is_near(
        &[-1e3, large, 0.0, 0.0, -1e3, large, 0.0, 0.0, -1e3],
        &[0.0, beside, corner, 0.0, 0.0, beside, 0.0, 0.0, 0.0],
    );
}

#[test]
fn a_block_that_overflows_hides_no_error_of_another() {
    let nilpotent = [2.0, 2.0, -2.0, 5.0, 1.0, -3.0, 1.0, 5.0, -3.0];
    for (dtype, scale) in
        [F32, BF16, C64].into_iter().flat_map(|dtype| [256.0, 4096.0, 65536.0].map(|scale| (dtype, scale)))
    {
        let entry = |place: usize| match (place / 4, place % 4) {
            (3, 3) => 300.0,
            (3, _) | (_, 3) => 0.0,
            (i, j) => scale * nilpotent[3 * i + j],
        };
        let a = [square(&(0..16).map(entry).collect::<Vec<_>>(), dtype)];
        for device in [Device::Cpu, Device::CudaHost] {
            assert_passes(&audit(OPS[0], &[], &[]).run_on(&ours(OPS[0]).on(device).unwrap(), &a).unwrap());
        }
    }
}

#[test]
fn errors_of_opposite_signs_in_two_rows_do_not_escape() {
    // A³ = 0, and A² has two entries, each a sum of equal terms.
    let (order, wide, narrow) = (256, 1.18629984457537, 0.003693353968716694);
    let is_inner = |k: usize| ![2, 5, 255].contains(&k);
    let entry = |place: usize| match (place / order, place % order) {
        (2, k) if is_inner(k) => wide,
        (5, k) if is_inner(k) => -wide,
        (k, 255) if is_inner(k) => narrow,
        _ => 0.0,
    };
    let a = [square(&(0..order * order).map(entry).collect::<Vec<_>>(), F64)];
    assert_passes(&audit(OPS[0], &[], &[]).run_on(&ours(OPS[0]), &a).unwrap());
}

#[test]
fn the_condition_number_is_near_its_closed_form() {
    // For a normal matrix ‖L‖ = max |e^λ|. For N² = 0, L has the term N·G·N/6.
    for (a, expected) in [
        ([0.0, 1e6, -1e6, 0.0], 1e6),
        ([30.0, 0.0, 0.0, 1.0], 30.0),
        ([0.0, 1e4, 0.0, 0.0], 1e8 / 6.0),
        ([1e20, 1e20, -1e20, -1e20], 4e40 / 6.0),
    ] {
        for dtype in [F64, C128] {
            let a = [square(&a, dtype)];
            let record = Audit::new(OPS[0]).unwrap().run_on(&ours(OPS[0]), &a).unwrap();
            let condition = record.matrices[0].condition.unwrap();
            assert!((0.7..1.05).contains(&(condition / expected)), "{condition} for {expected}");
            assert!(text::record(&record, 0).contains("condition"));
        }
    }
}

/// Each expected value is a closed form, or a correctly rounded scalar function. None comes from `matrix_exp`.
#[test]
fn the_reference_agrees_with_closed_forms() {
    let exp = |x: f64| Tensor::full(&[], x, F64).unwrap().exp().unwrap().to_vec::<f64>().unwrap()[0];
    let (cos, sin) = (1000_f64.cos(), 1000_f64.sin());
    for (a, expected) in [
        (&[0.0, 1000.0, -1000.0, 0.0][..], &[cos, sin, -sin, cos][..]),
        (&[-30.0, 1024.0, 0.0, -30.0], &[exp(-30.0), 1024.0 * exp(-30.0), 0.0, exp(-30.0)]),
        (&[0.0, 6.0, 0.0, 0.0, 0.0, 6.0, 0.0, 0.0, 0.0], &[1.0, 6.0, 18.0, 0.0, 1.0, 6.0, 0.0, 0.0, 1.0]),
        (&[1e120, 1e120, -1e120, -1e120], &[1e120, 1e120, -1e120, -1e120]),
        (&[-3e15, 3e15, 1e15, -1e15], &[0.25, 0.75, 0.25, 0.75]),
    ] {
        assert!(score(&[square(a, F64)], &square(expected, F64)).matrices[0].error.unwrap() <= 1.0, "{a:?}");
    }
    // At a multiple of I, the gradient is that of exp.
    let [g, z] = [1, 2].map(|seed| make_tensor(&[1, 1], C128).seed(seed).build().unwrap());
    let z = z.with_requires_grad().unwrap();
    z.exp().unwrap().backward_with(&g).unwrap();
    assert!(score(&[g, z.detach()], &z.grad().unwrap()).max_ulp < 4.0);
    // L(N, G) = G + (N·G + G·N)/2 + N·G·N/6 where N² = 0, and here N is Aᵀ.
    let operands = [square(&[0.0, 1.0, 0.0, 0.0], F64), square(&[0.0, 6.0, 0.0, 0.0], F64)];
    assert_eq!(score(&operands, &square(&[3.0, 1.0, 6.0, 3.0], F64)).max_ulp, 0.0);
}

#[test]
fn an_overflow_excuses_only_the_entries_that_it_reaches() {
    let (inf, nan, e) = (f64::INFINITY, f64::NAN, std::f64::consts::E);
    for (a, result, passes) in [
        ([800.0, 0.0, 0.0, 1.0], [inf, 0.0, 0.0, e], true),
        ([800.0, 0.0, 0.0, 1.0], [nan, 7.0, 7.0, 7.0], false),
        ([800.0, 0.0, 0.0, 1.0], [inf, nan, nan, e], false),
        ([800.0, 1.0, 0.0, 1.0], [inf, nan, 0.0, e], true),
        ([800.0, 1.0, 0.0, 1.0], [inf, inf, 0.0, 2.7], false),
        ([800.0, 1.0, 0.0, 1.0], [inf, 7.0, 0.0, e], false),
        ([800.0, 0.0, 0.0, 720.0], [inf, 0.0, 0.0, 7.0], false),
        ([800.0, 1.0, 1.0, 1.0], [nan; 4], true),
        // Too large for MPFR to follow.
        ([1e9, 1.0, 0.0, 1.0], [inf, inf, 0.0, e], true),
        ([1e9, 1.0, 0.0, 1.0], [inf, inf, 0.0, 7.0], false),
        ([1e9, 0.0, 0.0, 1e8], [inf, 0.0, 0.0, inf], true),
        ([1e9, 0.0, 0.0, 1e8], [inf, 0.0, 0.0, 7.0], false),
    ] {
        assert_eq!(score(&[square(&a, F64)], &square(&result, F64)).passed, Some(passes), "{a:?} {result:?}");
    }
    let operands = [square(&[1.0; 4], F64), square(&[800.0, 0.0, 0.0, 1.0], F64)];
    let passes = |corner| score(&operands, &square(&[inf, inf, inf, corner], F64)).passed;
    assert_eq!([passes(e), passes(7.0)], [Some(true), Some(false)]);
}

#[test]
fn triangles_are_drawn_on_both_sides_and_shuffled() {
    for (below, above, form) in [(true, false, None), (false, true, Some("transposed")), (true, true, Some("permuted"))]
    {
        let subject = Closure::new("planted", move |a: &[Tensor]| {
            let (values, order) = (a[0].to_vec::<f64>()?, a[0].shape()[0]);
            let has = |side| {
                (0..order * order).any(|place| (place / order).cmp(&(place % order)) == side && values[place] != 0.0)
            };
            let is_spoilt = [std::cmp::Ordering::Greater, std::cmp::Ordering::Less].map(has) == [below, above];
            if is_spoilt { Tensor::full(a[0].shape(), f64::NAN, F64) } else { a[0].matrix_exp() }
        });
        let record = audit(OPS[0], &["stiff_triangular"], &[4]).run(&subject, F64).unwrap();
        assert!(record.special_mismatches > 0 && record.worst_matrix().unwrap().form.as_deref() == form, "{form:?}");
    }
}

#[test]
fn the_audit_catches_planted_faults() {
    let zero = [square(&[0.0; 4], F32)];
    assert_eq!(score(&zero, &square(&[1.0, 3.0 / 16777216.0, 0.0, 1.0], F32)).max_ulp, 3.0);
    for (a, result, fault) in [
        (0.0, f64::NAN, Fault::WrongNan),
        (5.0, f64::INFINITY, Fault::EarlyOverflow),
        (50.0, 65504.0, Fault::LateOverflow),
        (6e4, 0.0, Fault::LateOverflow),
        (f64::NAN, 1.0, Fault::WrongNan),
    ] {
        let record = score(&[square(&[a; 4], F16)], &square(&[result; 4], F16));
        assert_eq!((record.matrices[0].fault, record.passed), (Some(fault), Some(false)));
    }
    let (inf, nan) = (f64::INFINITY, f64::NAN);
    for (a, result, fault) in [
        (&[710.0, 0.0, 0.0, 1.0][..], &[-5.0, nan, 7.0, -3.0][..], Fault::LateOverflow),
        (&[710.0, 0.0, 0.0, 1.0], &[-inf, 0.0, 0.0, 0.0], Fault::WrongInfinity),
        (&[nan, 0.0, 0.0, 1.0], &[nan, 0.0, 0.0, 1.0], Fault::WrongNan),
        (&[inf], &[-inf], Fault::WrongInfinity),
        (&[-inf], &[nan], Fault::WrongNan),
        // Nilpotent, though roundings send a run of too few bits to infinity.
        (&[1e120, 1e120, -1e120, -1e120], &[nan; 4], Fault::WrongNan),
    ] {
        assert_eq!(score(&[square(a, F64)], &square(result, F64)).matrices[0].fault, Some(fault), "{a:?}");
    }
    for (re, im, fault) in [
        (inf, 1.0, Fault::WrongInfinity),
        (inf, nan, Fault::WrongInfinity),
        (-inf, inf, Fault::WrongInfinity),
        (1.0, nan, Fault::WrongNan),
    ] {
        let a = [Tensor::from_slice(&[ulplab_kernels::C128::new(re, im)], &[1, 1]).unwrap()];
        assert_eq!(score(&a, &a[0].matrix_exp().unwrap()).matrices[0].fault, None);
        assert_eq!(score(&a, &square(&[1.0], C128)).matrices[0].fault, Some(fault));
    }
    // Zeros are rounded exactly, so they do not excuse an error in a small neighbour.
    let diagonal = |value| square(&(0..256).map(|place| value * f64::from(place % 17 == 0)).collect::<Vec<_>>(), F16);
    assert!((19.0..22.0).contains(&score(&[diagonal(-9.0)], &diagonal(1.01 * (-9.0_f64).exp())).max_ulp));
    // Plain f64 is not enough, and the families show it.
    let plain = Closure::new("plain", |a: &[Tensor]| Context::default().with_mode(Mode::Fast).matrix_exp(&a[0]));
    for family in ["ward", "skew", "markov", "overscaled_dense"] {
        assert!(audit(OPS[0], &[family], &[4]).run(&plain, F64).unwrap().max_ulp > 20.0, "{family}");
    }
}
