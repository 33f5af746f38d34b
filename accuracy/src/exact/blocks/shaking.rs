//! A second bound on the reach of a long chain of products, from runs with random errors.
//!
//! The rules pass each reach on as if all errors that elements share might conspire. After three products that is
//! a hundred times what any kernel errs by, and after a whole layer it is more than the result.

use crate::exact::binade;
use crate::exact::estimate::Field;
use crate::exact::function::Shape;
use crate::exact::graph::{Along, Pointwise};
use crate::exact::program::{Instruction, Program, Step};
use crate::number::two_to;
use crate::support::hash;

/// The runs with errors. One more has none.
pub const RUNS: u64 = 16;
/// The reach, in root mean squares of what those runs stray by. A kernel whose every error is as large as a run's passes
/// that in one of 36 million elements, by Student's t with 16 degrees of freedom. Real errors are smaller.
pub const DEVIATIONS: f64 = 10.0;
const LEAST_PRODUCTS: usize = 3;
/// The result is kept whole.
const MAX_RESULT: usize = 1 << 25;

/// Whether runs can bound the reach of this program, and are worth their time.
pub fn suits(program: &Program) -> bool {
    let instructions = &program.instructions;
    let (mut depths, mut is_noisy) = (Vec::<usize>::new(), Vec::<bool>::new());
    for instruction in instructions {
        let Instruction { step, inputs, noise, known, .. } = instruction;
        let has_noisy_input = inputs.iter().any(|&input| is_noisy[input]);
        // Indices and positions are converted without error.
        let only_converts = *step == Step::Pointwise(Pointwise::Mark) && noise.limits.bits >= f32::MANTISSA_DIGITS;
        let has_own_noise = noise.relative + noise.library > 0.0 && known.is_none() && !only_converts;
        is_noisy.push(has_noisy_input || has_own_noise);
        depths.push(usize::from(*step == Step::Product) + inputs.iter().map(|&input| depths[input]).max().unwrap_or(0));
    }
    // A few runs would miss a rare leap.
    let may_leap = |id: usize| is_noisy[id] && leaps(program, &instructions[id]);
    let passes_a_leap_on = |instruction: &Instruction| {
        instruction.inputs.iter().any(|&input| may_leap(input) && !is_clamp(&instructions[input], instruction))
    };
    // The runs are in f64, and so cannot show its errors.
    let is_coarse = |instruction: &Instruction| instruction.noise.limits.bits < f64::MANTISSA_DIGITS;
    depths[program.root()] >= LEAST_PRODUCTS
        && instructions.iter().filter(|instruction| instruction.step == Step::Product).all(is_coarse)
        && program.padded_shape().iter().product::<usize>() <= MAX_RESULT
        && !may_leap(program.root())
        && !instructions.iter().any(passes_a_leap_on)
}

fn leaps(program: &Program, instruction: &Instruction) -> bool {
    let is_infinite = |&input: &usize| program.instructions[input].known.is_some_and(|known| known.value.is_infinite());
    match instruction.step {
        Step::Pointwise(Pointwise::Less | Pointwise::AtMost | Pointwise::Equal) => {
            !instruction.inputs.iter().any(is_infinite)
        }
        Step::Pointwise(Pointwise::Function(function)) => matches!(function.shape, Shape::Stepped | Shape::Irregular),
        Step::Pointwise(Pointwise::Atan2) | Step::Along(Along::ShareOfMax, _) => true,
        _ => false,
    }
}

/// Whether it chooses between the two sides of this comparison, as relu does.
fn is_clamp(comparison: &Instruction, user: &Instruction) -> bool {
    user.step == Step::Pointwise(Pointwise::Select)
        && matches!(comparison.inputs[..], [a, b] if user.inputs[1..] == [a, b] || user.inputs[1..] == [b, a])
}

/// Gives each element an error within its reach, and takes the reach away. Run 0 has no errors.
///
/// The error is that of rounding to a grid which each run shifts at random. So equal values err alike, as in a kernel,
/// and an element errs alike in every block that needs it.
pub fn shake(field: &mut Field, run: u64, id: usize, instruction: &Instruction) {
    let (seed, per_binade) = (hash([run, id as u64]), two_to(instruction.noise.limits.bits as i32 - 1));
    for (value, reach) in field.values.iter_mut().zip(&mut field.reaches) {
        if run > 0 && *reach != 0.0 {
            let shift = (hash([seed, value.to_bits() >> 52]) >> 11) as f64 * two_to(-53);
            let place = if value.is_normal() { value.abs() / binade(value.abs()) * per_binade } else { 0.0 };
            *value += *reach * (2.0 * (place.fract() + shift).fract() - 1.0);
        }
        *reach = 0.0;
    }
}
