//! Rust functions as subjects, and an assertion for tests.

use std::panic::{self, AssertUnwindSafe};

use ulplab_kernels::{DType, Element, Tensor};
use ulplab_reports::text;

use crate::{Audit, Error, Result, Subject};

type OfTensors<'a> = dyn Fn(&[Tensor]) -> ulplab_kernels::Result<Tensor> + Sync + 'a;

/// A closure as a subject. A panic in it is an error that names the input.
pub struct Closure<'a> {
    name: String,
    function: Box<OfTensors<'a>>,
}

/// A function of one or two numbers of one type. `Signature` only tells those cases apart, and is always inferred.
pub trait ScalarFunction<Signature>: Sync {
    /// The dtypes of the operands and of the result.
    #[doc(hidden)]
    const DTYPES: (DType, DType);

    /// The function of each element.
    #[doc(hidden)]
    fn map(&self, operands: &[Tensor]) -> ulplab_kernels::Result<Tensor>;
}

macro_rules! scalar_function {
    ($($operand:ident: $type:ident),*) => {
        impl<T: Element, R: Element, F: Fn($($type),*) -> R + Sync> ScalarFunction<($($type,)* R)> for F {
            const DTYPES: (DType, DType) = (T::DTYPE, R::DTYPE);

            fn map(&self, operands: &[Tensor]) -> ulplab_kernels::Result<Tensor> {
                let [$($operand),*] = operands else {
                    let expected = [$(stringify!($operand)),*].len();
                    return Err(ulplab_kernels::Error::Arity { op: "the closure", expected, found: operands.len() });
                };
                $(let $operand = $operand.to_vec::<T>()?;)*
                let results: Vec<R> = (0..operands[0].numel()).map(|index| self($($operand[index]),*)).collect();
                Tensor::from_slice(&results, operands[0].shape())
            }
        }
    };
}
scalar_function!(x: T);
scalar_function!(x: T, y: T);

impl<'a> Closure<'a> {
    /// Wraps a function from 1-d operands to their results.
    pub fn new(name: &str, function: impl Fn(&[Tensor]) -> ulplab_kernels::Result<Tensor> + Sync + 'a) -> Self {
        Self { name: name.into(), function: Box::new(function) }
    }

    /// Wraps a function of one or two numbers.
    pub fn of_scalars<Signature>(name: &str, function: impl ScalarFunction<Signature> + 'a) -> Self {
        Self::new(name, move |operands| function.map(operands))
    }
}

impl Subject for Closure<'_> {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn evaluate(&self, operands: &[Tensor]) -> Result<Tensor> {
        let reason = match panic::catch_unwind(AssertUnwindSafe(|| (self.function)(operands))) {
            Ok(Ok(result)) => return Ok(result),
            Ok(Err(error)) => error.to_string(),
            Err(payload) => {
                let message =
                    payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
                format!("it panicked: {}", message.unwrap_or_default())
            }
        };
        Err(Error::subject(self.name(), reason))
    }
}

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
