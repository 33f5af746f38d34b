//! Gradients against central differences, with PyTorch's step and tolerances.

use bytemuck::{cast_slice, pod_collect_to_vec};

use crate::api::make_tensor;
use crate::autograd::{GradMode, grad};
use crate::dtype::DType;
use crate::error::{Error, Result};
use crate::tensor::Tensor;

/// The Jacobian is held whole.
const MAX_DERIVATIVES: usize = 1 << 26;
const STEP: f64 = 1e-6;
const ABSOLUTE_TOLERANCE: f64 = 1e-5;
const RELATIVE_TOLERANCE: f64 = 1e-3;

/// Checks every first derivative of `function` at `inputs`, for the inputs that require a gradient.
///
/// Those, and the result, must be f64 or c128. There may be up to 2^26 derivatives.
///
/// ```
/// use ulplab_kernels::testing::gradcheck;
/// use ulplab_kernels::{DType, make_tensor, xlogy};
///
/// let x = make_tensor(&[2, 3], DType::F64).requires_grad(true).build()?;
/// let y = make_tensor(&[3], DType::F64).low(1).requires_grad(true).build()?;
/// gradcheck(|inputs| xlogy(&inputs[0], &inputs[1]), &[x, y])?;
/// # Ok::<(), ulplab_kernels::Error>(())
/// ```
pub fn gradcheck(function: impl Fn(&[Tensor]) -> Result<Tensor>, inputs: &[Tensor]) -> Result<()> {
    check_first(&function, inputs)
}

/// Behind `dyn`, so that each caller does not compile the checks again.
type Function<'a> = &'a dyn Fn(&[Tensor]) -> Result<Tensor>;

fn check_first(function: Function, inputs: &[Tensor]) -> Result<()> {
    let inputs = leaves(inputs)?;
    let output = function(&inputs)?;
    check_precision(&output)?;
    let variables: Vec<&Tensor> = inputs.iter().filter(|input| input.requires_grad()).collect();
    let count = |tensor: &Tensor| tensor.numel().saturating_mul(tensor.dtype.parts());
    let (outputs, width) = (count(&output), variables.iter().copied().map(count).fold(0, usize::saturating_add));
    Error::check_limit("the number of derivatives", outputs.saturating_mul(width), MAX_DERIVATIVES)?;
    let row = |component: usize| {
        let unit = (0..outputs).map(|other| f64::from(other == component)).collect::<Vec<_>>();
        let unit = Tensor::from_bytes(cast_slice(&unit), output.shape(), output.dtype)?.to(output.device())?;
        gradients(&output, &variables, &unit, GradMode::Discard)?.iter().map(components).collect()
    };
    let jacobian: Vec<Vec<Vec<f64>>> = (0..outputs).map(row).collect::<Result<_>>()?;

    let places = inputs.iter().enumerate().filter(|(_, input)| input.requires_grad());
    for (variable, (input, tensor)) in places.enumerate() {
        let values = components(tensor)?;
        for (component, &value) in values.iter().enumerate() {
            let at = |value: f64| {
                let (mut values, mut inputs) = (values.clone(), inputs.clone());
                values[component] = value;
                let on_host = Tensor::from_bytes(cast_slice(&values), tensor.shape(), tensor.dtype)?;
                inputs[input] = on_host.to(tensor.device())?.with_requires_grad()?;
                let moved = components(&function(&inputs)?)?;
                Error::check_length(outputs, moved.len(), "components of the result").map(|()| moved)
            };
            let (above, below) = (at(value + STEP)?, at(value - STEP)?);
            for (output, row) in jacobian.iter().enumerate() {
                let (analytic, numeric) = (row[variable][component], (above[output] - below[output]) / (2.0 * STEP));
                let allowed = ABSOLUTE_TOLERANCE + RELATIVE_TOLERANCE * numeric.abs();
                if !(numeric.is_finite() && (analytic - numeric).abs() <= allowed) {
                    return Err(Error::GradientMismatch { input, component, output, analytic, numeric });
                }
            }
        }
    }
    Ok(())
}

/// Checks the second derivatives: [`gradcheck`] of each gradient, as a function of the inputs and of a seeded
/// random incoming gradient. In an error, that counts as one more input.
pub fn gradgradcheck(function: impl Fn(&[Tensor]) -> Result<Tensor>, inputs: &[Tensor]) -> Result<()> {
    check_second(&function, inputs)
}

fn check_second(function: Function, inputs: &[Tensor]) -> Result<()> {
    let mut arguments = leaves(inputs)?;
    let output = function(&arguments)?;
    check_precision(&output)?;
    let incoming = make_tensor(output.shape(), output.dtype).device(output.device()).low(-1).high(1);
    arguments.push(incoming.requires_grad(true).build()?);
    (0..inputs.len()).filter(|&input| inputs[input].requires_grad()).try_for_each(|input| {
        let gradient = |arguments: &[Tensor]| {
            let (inputs, incoming) = arguments.split_at(inputs.len());
            Ok(gradients(&function(inputs)?, &[&inputs[input]], &incoming[0], GradMode::Create)?.remove(0))
        };
        gradcheck(gradient, &arguments)
    })
}

/// The inputs as independent leaves, since the differences move each one alone.
fn leaves(inputs: &[Tensor]) -> Result<Vec<Tensor>> {
    if !inputs.iter().any(Tensor::requires_grad) {
        return Err(Error::NoGradient("every input"));
    }
    let leaf = |input: &Tensor| check_precision(input).and_then(|()| input.with_requires_grad());
    inputs.iter().map(|input| if input.requires_grad() { leaf(input) } else { Ok(input.clone()) }).collect()
}

fn check_precision(tensor: &Tensor) -> Result<()> {
    match tensor.dtype {
        DType::F64 | DType::C128 => Ok(()),
        dtype => Err(Error::UnsupportedDType { what: "gradcheck, which needs f64 or c128,", dtype }),
    }
}

/// [`grad`], with zeros for an output that was not recorded.
fn gradients(output: &Tensor, inputs: &[&Tensor], incoming: &Tensor, graph: GradMode) -> Result<Vec<Tensor>> {
    if output.requires_grad() {
        return grad(output, inputs, incoming, graph);
    }
    inputs.iter().map(|input| Tensor::zeros_on(input.shape(), input.dtype, input.device())).collect()
}

/// Two for each complex element.
fn components(tensor: &Tensor) -> Result<Vec<f64>> {
    Ok(pod_collect_to_vec(&tensor.to_bytes()?))
}
