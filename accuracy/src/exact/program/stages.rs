//! Chooses the instructions that are computed once and kept whole.
//!
//! Each block of a result computes what it needs from the operands. In a layer of a model that is most of the layer,
//! and so the program is cut into stages, each of which reads the earlier ones as it would read operands.

use super::{Move, Program, Step};

/// The most elements in one stage, and in all of them. An element takes 24 bytes.
const MAX_STAGE: usize = 1 << 23;
const MAX_KEPT: usize = 1 << 25;
/// More parts than this are taken for the turns of a loop, each of which needs the one before.
const FEW_PARTS: usize = 4;

pub fn mark_stages(program: &mut Program) {
    let count = program.instructions.len();
    // Whether an instruction does any arithmetic, and how many matrix products lie in a chain before it.
    let (mut computes, mut depths) = (Vec::<bool>::with_capacity(count), Vec::<usize>::with_capacity(count));
    let mut is_wanted = vec![false; count];
    for instruction in &program.instructions {
        let (step, inputs) = (&instruction.step, &instruction.inputs);
        for (place, &input) in inputs.iter().enumerate() {
            is_wanted[input] |= match step {
                // The weights of attention are a left factor after one product. They are large, and used once.
                Step::Product => depths[input] + place >= 2,
                Step::Move(Move::Take(_)) => program.operand_behind(input).is_none(),
                Step::Move(Move::Concatenate(_)) => inputs.len() > FEW_PARTS && computes[input],
                _ => false,
            };
        }
        let is_arithmetic = matches!(step, Step::Pointwise(_) | Step::Along(..) | Step::Product);
        computes.push(is_arithmetic && instruction.known.is_none() || inputs.iter().any(|&input| computes[input]));
        depths.push(usize::from(*step == Step::Product) + inputs.iter().map(|&input| depths[input]).max().unwrap_or(0));
    }

    // What two stages need is a stage too.
    let (mut owners, mut room) = (vec![None; count], MAX_KEPT);
    for (id, instruction) in program.instructions.iter_mut().enumerate().rev() {
        let size = instruction.shape.iter().product::<usize>();
        instruction.is_stage = is_wanted[id] && size <= room.min(MAX_STAGE);
        room -= if instruction.is_stage { size } else { 0 };
        let owner = owners[id].filter(|_| !instruction.is_stage).unwrap_or(id);
        for &input in &instruction.inputs {
            is_wanted[input] |= *owners[input].get_or_insert(owner) != owner && computes[input];
        }
    }
}
