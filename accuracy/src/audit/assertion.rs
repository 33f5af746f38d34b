//! An audit as one line of a test.

use ulplab_reports::text;

use super::builder::Audit;
use crate::subject::{Closure, ScalarFunction};

/// Panics with the whole audit unless `function` is within `max_ulp` of the reference `op`, with the right special
/// values, on the inputs of the `auto` plan.
///
/// ```
/// ulplab_accuracy::assert_accurate("hypot", f32::hypot, 1.0);
/// ```
///
/// ```should_panic
/// ulplab_accuracy::assert_accurate("expm1", |x: f32| x.exp() - 1.0, 1.0);
/// ```
#[track_caller]
pub fn assert_accurate<Signature, F: ScalarFunction<Signature>>(op: &str, function: F, max_ulp: f64) {
    let (subject, (dtype, result)) = (Closure::of_scalars(std::any::type_name::<F>(), function), F::DTYPES);
    match Audit::new(op).and_then(|audit| audit.max_ulp(max_ulp).result_dtype(result).run(&subject, dtype)) {
        Ok(record) => assert!(record.passed == Some(true), "{}", text::record(&record, 0)),
        Err(error) => panic!("{error}"),
    }
}
