//! Finds the step or the accumulator that is too narrow, by replaying the reference with each one narrowed in turn.

use super::evidence::{Evidence, Ranked};
use super::replay::{Change, Narrowing, term_count};
use super::summation::{Adder, FP8_ACCUMULATOR_BITS};
use crate::error::Result;
use crate::exact::graph::{Along, Pointwise};
use crate::exact::{Instruction, Precision, Program, Step};
use crate::number::DType;
use crate::score::allowance::Expected;

pub const KIND: &str = "narrow_intermediate";
/// The sizes of the blocks and the counts of the lanes in which kernels add.
const BLOCKS: [usize; 9] = [4, 8, 16, 32, 64, 128, 256, 512, 1024];
const LANES: [usize; 5] = [2, 4, 8, 16, 32];

/// Each fault with its name.
type Suspects = Vec<(Change, String)>;

pub fn rounded_step(evidence: &Evidence<'_>) -> Result<Option<Ranked>> {
    let program = &evidence.excerpt.program;
    let mut suspects = roundings(evidence);
    if !sums(program).is_empty() {
        let words =
            format!("a narrow accumulator that cuts to {FP8_ACCUMULATOR_BITS} bits, as in tensor cores for fp8");
        suspects.push((Change::Sums(sums(program), Adder::Fp8TensorCore), words));
    }
    suspects.extend(precisions(evidence).into_iter().flat_map(|precision| accumulators(program, precision)));
    let found = suspects.iter().find_map(|(change, what)| Some((what, evidence.test_replay(change)?)));
    Ok(found.map(|(what, fit)| evidence.explained(KIND, &format!("Results are what comes of {what}."), &fit)))
}

/// A logarithm that is taken of a stored value, as in `log(softmax(x))`. The reference has no step for that value.
pub fn rounded_before_log(evidence: &Evidence<'_>) -> Result<Option<Ranked>> {
    let is_log = |instruction: &Instruction| matches!(instruction.step, Step::Pointwise(Pointwise::Function(function)) if ["log", "log1p"].contains(&function.name));
    let has_log = evidence.excerpt.program.instructions.iter().any(is_log);
    // A loss is minus a logarithm.
    let mut suspects = precisions(evidence).into_iter().flat_map(|precision| [(precision, 1.0), (precision, -1.0)]);
    let explain = |(precision, sign): (Precision, f64)| {
        let round = Narrowing::Rounded(precision).function();
        let stored = |exact: &Expected| sign * round((sign * exact.value).exp()).ln();
        let fit = evidence.test(&|excerpt| Some(excerpt.moved_to(excerpt.expected.iter().map(stored))))?;
        Some(evidence.explained(
            KIND,
            &format!("Results are logarithms of values that were rounded to {precision}."),
            &fit,
        ))
    };
    Ok(has_log.then(|| suspects.find_map(explain)).flatten())
}

/// The values that a kernel might round on the way.
pub fn roundings(evidence: &Evidence<'_>) -> Suspects {
    let products = ids(&evidence.excerpt.program, &|instruction| instruction.step == Step::Product);
    let to_tf32 =
        [(Narrowing::Cut(Precision::TF32.bits()), "cutting"), (Narrowing::Rounded(Precision::TF32), "rounding")].map(
            |(narrowing, verb)| {
                (
                    Change::Factors(products.clone(), narrowing),
                    format!("{verb} the factors of matrix products to the 11 bits of tf32"),
                )
            },
        );
    let has_tf32 =
        !products.is_empty() && evidence.excerpt.operands.iter().any(|operand| operand.dtype() == DType::F32);
    let steps = precisions(evidence).into_iter().flat_map(|precision| steps(evidence, precision));
    to_tf32.into_iter().filter(|_| has_tf32).chain(steps).collect()
}

/// Those that a kernel might compute in, and may not: first the dtypes of its own operands and result.
pub fn precisions(evidence: &Evidence<'_>) -> Vec<Precision> {
    let excerpt = &evidence.excerpt;
    let allowed = evidence.contract.options.steps.unwrap_or(Precision::usual_for(excerpt.dtype));
    let own = std::iter::once(excerpt.dtype).chain(excerpt.operands.iter().map(|operand| operand.dtype()));
    let mut precisions = Vec::new();
    for precision in own.chain([DType::F32, DType::F16, DType::BF16]).filter_map(|dtype| Precision::of(dtype).ok()) {
        if precision.bits() < allowed.bits() && !precisions.contains(&precision) {
            precisions.push(precision);
        }
    }
    precisions
}

pub fn ids(program: &Program, is_wanted: &dyn Fn(&Instruction) -> bool) -> Vec<usize> {
    (0..program.instructions.len()).filter(|&id| is_wanted(&program.instructions[id])).collect()
}

/// The instructions whose results a kernel rounds, other than operands and constants.
pub fn computed_steps(program: &Program) -> Vec<usize> {
    let is_operand = |instruction: &Instruction| matches!(instruction.step, Step::Operand(_));
    ids(program, &|instruction| {
        instruction.known.is_none() && !is_operand(instruction) && name(instruction, &[]).is_some()
    })
}

/// The instructions that add up several terms.
pub fn sums(program: &Program) -> Vec<usize> {
    ids(program, &|instruction| term_count(program, instruction).is_some_and(|count| count > 1))
}

fn steps(evidence: &Evidence<'_>, precision: Precision) -> Suspects {
    let (program, narrowing) = (&evidence.excerpt.program, Narrowing::Rounded(precision));
    let rounding = |ids: Vec<usize>, what: &str| {
        (Change::Results(ids, narrowing), format!("rounding {what} to {precision} on the way"))
    };
    let name = |instruction: &Instruction| name(instruction, evidence.contract.formula.operands());
    let is_operand = |instruction: &Instruction| matches!(instruction.step, Step::Operand(_));

    let mut suspects: Suspects = (program.instructions.iter().enumerate())
        .filter_map(|(id, instruction)| Some(rounding(vec![id], &name(instruction)?)))
        .collect();
    suspects.push(rounding(ids(program, &is_operand), "the operands"));
    suspects.push(rounding(computed_steps(program), "every step"));
    suspects.push(rounding(ids(program, &|instruction| name(instruction).is_some()), "every step and constant"));
    suspects
}

/// What an instruction's result is called, if rounding it could change it.
fn name(instruction: &Instruction, operands: &[String]) -> Option<String> {
    Some(match &instruction.step {
        Step::Pointwise(Pointwise::Mark) => return None,
        _ if instruction.known.is_some() => format!("the constant {}", instruction.known?.value as f32),
        Step::Operand(index) => operands[*index].clone(),
        Step::Pointwise(Pointwise::Function(function)) => format!("the result of {}", function.name),
        Step::Pointwise(Pointwise::Add) | Step::Along(Along::Sum, _) => "a sum".into(),
        Step::Pointwise(Pointwise::Subtract) => "a difference".into(),
        Step::Pointwise(Pointwise::Multiply) => "a product".into(),
        Step::Pointwise(Pointwise::Divide) => "a quotient".into(),
        Step::Pointwise(Pointwise::Power) => "a power".into(),
        Step::Pointwise(Pointwise::Atan2) => "the result of atan2".into(),
        Step::Pointwise(Pointwise::Hypot) => "the result of hypot".into(),
        Step::Along(Along::Mean, _) => "a mean".into(),
        Step::Along(Along::RunningSum | Along::RunningSumFromEnd, _) => "a running sum".into(),
        Step::Product => "a matrix product".into(),
        _ => return None,
    })
}

fn accumulators(program: &Program, precision: Precision) -> Suspects {
    let all = sums(program);
    let longest = all.iter().filter_map(|&id| term_count(program, &program.instructions[id])).max().unwrap_or(0);
    let narrow = |how: String| format!("a narrow accumulator, of {precision}, that adds {how}");
    let mut adders = vec![
        (Adder::Blocks(1, precision), narrow("one term at a time".into())),
        (Adder::Tree(precision), narrow("in a tree".into())),
    ];
    adders.push((Adder::Blocks(usize::MAX, precision), format!("rounding a sum to {precision} on the way")));
    for size in BLOCKS.into_iter().filter(|&size| size < longest) {
        adders.push((Adder::Blocks(size, precision), narrow(format!("blocks of {size} terms"))));
        let words = format!("storing the sums of blocks of {size} terms in {precision}");
        adders.push((Adder::StoredBlocks(size, precision), words));
    }
    adders.extend(LANES.map(|count| (Adder::Lanes(count, precision), narrow(format!("in {count} lanes")))));

    let mut choices: Vec<Vec<usize>> = all.iter().map(|&id| vec![id]).collect();
    choices.extend((all.len() > 1).then_some(all));
    adders
        .iter()
        .flat_map(|(adder, words)| choices.iter().map(|ids| (Change::Sums(ids.clone(), *adder), words.clone())))
        .collect()
}
