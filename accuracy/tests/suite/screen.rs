//! The f64 screen and the number of threads never change a record.

use ulplab_accuracy::{Audit, Closure, Plan, Subject, Ulplab};
use ulplab_kernels::{Context, DType, Mode, Operand, Tensor, ops};
use ulplab_reports::Record;

/// The profile and the mean are left out: they have four decimals, of which the last may differ.
fn assert_screen_changes_nothing(audit: Audit, subject: &dyn Subject, dtype: DType) {
    let run = |screen| Record {
        profile: None,
        mean_error: None,
        ..audit.clone().screen(screen).run(subject, dtype).unwrap()
    };
    assert_eq!(run(true), run(false));
}

#[test]
fn screened_and_unscreened_records_are_equal() {
    for &op in ops::ALL {
        let ours = Ulplab::new(op.name(), Context::default().with_mode(Mode::Fast)).unwrap();
        for dtype in [DType::F8E4M3Fn, DType::F16, DType::F32] {
            let sloppy = Closure::new("sloppy", |x: &[Tensor]| {
                let narrowed: Vec<Tensor> = x.iter().flat_map(|x| x.to_dtype(DType::BF16)).collect();
                Context::default().apply(op, &narrowed.iter().map(Operand::from).collect::<Vec<_>>())?.to_dtype(dtype)
            });
            for plan in [Plan::Edges, Plan::Random(10_000)] {
                assert_screen_changes_nothing(Audit::new(op.name()).unwrap().plan(plan), &ours, dtype);
                assert_screen_changes_nothing(Audit::new(op.name()).unwrap().plan(plan), &sloppy, dtype);
            }
        }
    }
}

#[test]
fn a_value_that_rounds_up_to_the_smallest_subnormal_can_be_screened() {
    let audit = Audit::new("reciprocal_backward").unwrap().ranges(&["1e-45..2e-45", "1..1.001"]);
    let ours = Ulplab::new("reciprocal_backward", Context::default()).unwrap();
    assert_screen_changes_nothing(audit, &ours, DType::F32);
}

/// In a sweep the screen also settles faults, flushed operands, and results beside a power of two.
#[test]
fn the_screen_changes_nothing_in_a_sweep_of_a_broken_kernel() {
    type Function = fn(f32) -> f32;
    let table: [(&str, &str, Function); 9] = [
        ("exp", "-1.002e-30..-1e-30", |_| 1_f32.next_down()),
        ("exp", "1e-30..1.002e-30", |_| 1_f32.next_down()),
        ("exp", "88.6..88.8", |x| x.min(88.7).exp()),
        ("exp", "-104.1..-103.2", |x| x.exp() + f32::from_bits(x.to_bits() % 3)),
        ("cos", "1e-20..1.002e-20", |x| f32::from_bits(0x3f7f_fffe + x.to_bits() % 4)),
        ("sin", "1e-20..1.002e-20", f32::next_down),
        ("log", "-1e-41..1e-41", |x| (x * 0.0).ln()),
        ("tanh", "3.4e38..inf", |_| 0.99),
        ("sinc", "16777000..16800000", |x| 0.0 * x.sin()),
    ];
    for (op, range, function) in table {
        let audit = Audit::new(op).unwrap().plan(Plan::All).ranges(&[range]);
        assert_screen_changes_nothing(audit, &Closure::of_scalars("broken", function), DType::F32);
    }
}

#[test]
fn the_number_of_threads_changes_nothing() {
    let ours = Ulplab::new("xlogy", Context::default().with_mode(Mode::Fast)).unwrap();
    let on = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| Audit::new("xlogy").unwrap().run(&ours, DType::F32).unwrap())
    };
    assert_eq!(on(1), on(7));
}
