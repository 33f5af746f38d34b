//! The f64 screen and the number of threads never change a record.

use ulplab_accuracy::{Audit, Closure, Plan, Subject, Ulplab};
use ulplab_kernels::{Context, DType, Mode, Operand, Tensor, ops};
use ulplab_reports::Record;

/// The profile is left out: it has four decimals, of which the last may differ.
fn assert_screen_changes_nothing(audit: Audit, subject: &dyn Subject, dtype: DType) {
    let run = |screen| Record { profile: None, ..audit.clone().screen(screen).run(subject, dtype).unwrap() };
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

#[test]
fn the_number_of_threads_changes_nothing() {
    let ours = Ulplab::new("xlogy", Context::default().with_mode(Mode::Fast)).unwrap();
    let on = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| Audit::new("xlogy").unwrap().run(&ours, DType::F32).unwrap())
    };
    assert_eq!(on(1), on(7));
}
