//! Rust functions as subjects.

use std::panic::{self, AssertUnwindSafe};

use super::interface::Subject;
use crate::array::{Array, Element};
use crate::error::{Error, Result};
use crate::number::DType;

type OfArrays<'a> = dyn Fn(&[Array]) -> Result<Vec<Array<'static>>> + Sync + 'a;

/// A closure as a subject. A panic in it is an error that names the input.
pub struct Closure<'a> {
    name: String,
    function: Box<OfArrays<'a>>,
}

/// A function of one or two numbers of one type. `Signature` only tells those cases apart, and is always inferred.
pub trait ScalarFunction<Signature>: Sync {
    /// The dtypes of the operands and of the result.
    const DTYPES: (DType, DType);

    /// The function of each element.
    fn map(&self, operands: &[Array]) -> Result<Array<'static>>;
}

macro_rules! scalar_function {
    ($($operand:ident: $type:ident),*) => {
        impl<T: Element, R: Element, F: Fn($($type),*) -> R + Sync> ScalarFunction<($($type,)* R)> for F {
            const DTYPES: (DType, DType) = (T::DTYPE, R::DTYPE);

            fn map(&self, operands: &[Array]) -> Result<Array<'static>> {
                let [$($operand),*] = operands else {
                    let names = vec![$(stringify!($operand).into()),*];
                    return Err(Error::Arity { op: "the closure".into(), names, found: operands.len() });
                };
                $(let $operand = $operand.to_vec::<T>()?;)*
                let results: Vec<R> = (0..operands[0].count()).map(|index| self($($operand[index]),*)).collect();
                Ok(Array::from_slice(&results, operands[0].shape())?.into_owned())
            }
        }
    };
}
scalar_function!(x: T);
scalar_function!(x: T, y: T);

impl<'a> Closure<'a> {
    /// Wraps a function of whole arrays. Those of an elementwise function have one shape.
    pub fn of_arrays(name: &str, function: impl Fn(&[Array]) -> Result<Array<'static>> + Sync + 'a) -> Self {
        Self::with_results(name, move |operands| Ok(vec![function(operands)?]))
    }

    /// Wraps a function that gives several arrays, as a quantiser gives its elements and its scales.
    pub fn with_results(name: &str, function: impl Fn(&[Array]) -> Result<Vec<Array<'static>>> + Sync + 'a) -> Self {
        Self { name: name.into(), function: Box::new(function) }
    }

    /// Wraps a function of one or two numbers.
    pub fn of_scalars<Signature>(name: &str, function: impl ScalarFunction<Signature> + 'a) -> Self {
        Self::of_arrays(name, move |operands| function.map(operands))
    }

    /// Wraps a function of the tensors of ulplab's kernels.
    #[cfg(feature = "kernels")]
    pub fn new(
        name: &str,
        function: impl Fn(&[ulplab_kernels::Tensor]) -> ulplab_kernels::Result<ulplab_kernels::Tensor> + Sync + 'a,
    ) -> Self {
        Self::of_arrays(name, move |operands| {
            Array::from_tensor(&function(&operands.iter().map(Array::to_tensor).collect::<Result<Vec<_>>>()?)?)
        })
    }
}

impl Subject for Closure<'_> {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn evaluate(&self, operands: &[Array], shape: &[usize]) -> Result<Array<'static>> {
        match <[Array; 1]>::try_from(self.evaluate_all(operands, shape)?) {
            Ok([result]) => Ok(result),
            Err(results) => Err(Error::subject(self.name(), format!("it returned {} arrays, not one", results.len()))),
        }
    }

    fn evaluate_all(&self, operands: &[Array], _: &[usize]) -> Result<Vec<Array<'static>>> {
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
