//! Sound and faulty kernels, in plain Rust. They share no code with ulplab.
//!
//! A kernel computes in f32 unless its name says otherwise, and its result is then rounded to the dtype under test.
//! The faults are of the kinds that bug reports on kernel libraries describe.

mod activations;
mod attention;
mod gradients;
mod norms;
mod numerics;
mod products;
mod reductions;
mod rope;
mod softmax;
mod tensor;

pub use numerics::Float;
pub use tensor::Tensor;

const ALL: &[Float] = &[Float::BF16, Float::F16, Float::F32];
const HALVES: &[Float] = &[Float::BF16, Float::F16];
const BF16: &[Float] = &[Float::BF16];
const F16: &[Float] = &[Float::F16];
const F32: &[Float] = &[Float::F32];

/// The finding that a faulty kernel should get.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cause {
    /// `narrow_intermediate`, naming the dtype under test.
    Narrow,
    /// `narrow_intermediate`, with these words.
    NarrowAs(&'static str),
    Truncation,
    /// `scale`, with these words.
    Scale(&'static str),
    /// `other_function`, with these words.
    Other(&'static str),
    Cancellation,
    Region,
    WrongSign,
    WrongSpecial,
    Batch,
    Nondeterministic,
    /// None that the lab knows, so it must name none.
    Unnamed,
}

type Body = fn(Float, &[Tensor]) -> Tensor;

/// One way to compute a reference, in each of some dtypes.
#[derive(Clone, Copy)]
pub struct Design {
    /// A name or a formula, then any parameters: `attention; causal=true`.
    pub reference: &'static str,
    pub name: &'static str,
    pub dtypes: &'static [Float],
    /// `None` for a sound kernel.
    pub fault: Option<Cause>,
    body: Body,
}

const fn sound(reference: &'static str, name: &'static str, dtypes: &'static [Float], body: Body) -> Design {
    Design { reference, name, dtypes, fault: None, body }
}

const fn faulty(
    reference: &'static str,
    name: &'static str,
    dtypes: &'static [Float],
    cause: Cause,
    body: Body,
) -> Design {
    Design { reference, name, dtypes, fault: Some(cause), body }
}

impl Design {
    /// The result, with every value one of the dtype's.
    pub fn run(&self, dtype: Float, operands: &[Tensor]) -> Tensor {
        (self.body)(dtype, operands).map(&|value| dtype.round(value))
    }
}

pub fn designs() -> impl Iterator<Item = &'static Design> {
    let groups = [
        reductions::DESIGNS,
        softmax::DESIGNS,
        norms::DESIGNS,
        products::DESIGNS,
        attention::DESIGNS,
        activations::DESIGNS,
        rope::DESIGNS,
        gradients::DESIGNS,
    ];
    groups.into_iter().flatten()
}
