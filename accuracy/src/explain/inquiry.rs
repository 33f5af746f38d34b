//! Finds the result to explain, and judges it.

use super::digits::deciding_digits;
use super::explanation::{Explanation, Neighbour, REFERENCE, distance_text};
use crate::array::Array;
use crate::error::{Error, Result};
use crate::exact::Precision;
use crate::number::{self, Class, DType, Enclosed, Format, Number, Overflow, Target};
use crate::reference::{Metric, Reference};
use crate::score::allowance::Standing;
use crate::score::{Oracle, Point, Sample, Score, Terms};
use crate::subject::Subject;
use ulplab_reports::Grade;

/// A subject gets so many copies of the input, which reach both its vector loop and its tail.
const COPIES: usize = 259;

/// Explains `got`, or if there is none the subject's result, for typed operands.
///
/// `dtypes` holds one for all operands, or one for each. `got` has the subject's dtype, unless one comes with it. With
/// no subject it has that of the first operand, and with neither the correctly rounded result is explained.
///
/// ```
/// use ulplab_accuracy::{DType, Overflow, explain, reference};
///
/// let exp = reference::find("exp")?;
/// let explanation = explain(&exp, &["8.875"], &[DType::BF16], Some(("7136", None)), None, Overflow::Saturate, None)?;
/// assert_eq!(explanation.verdict, "7136 is the correctly rounded value of 7150.946, 0.467 ULP away.");
/// # Ok::<(), ulplab_accuracy::Error>(())
/// ```
pub fn explain(
    reference: &Reference,
    operands: &[impl AsRef<str>],
    dtypes: &[DType],
    got: Option<(&str, Option<DType>)>,
    subject: Option<&dyn Subject>,
    overflow: Overflow,
    steps: Option<Precision>,
) -> Result<Explanation> {
    if reference.metric() != Metric::Elementwise {
        return Err(Error::refused(format!(
            "{} takes whole arrays, so audit it; only elementwise functions are explained",
            reference.name()
        )));
    }
    reference.check_arity(operands.len())?;
    let dtype = dtypes.iter().map(|dtype| dtype.name()).collect::<Vec<_>>().join(",");
    let dtypes = if let [dtype] = dtypes { vec![*dtype; operands.len()] } else { dtypes.to_vec() };
    if dtypes.len() != operands.len() {
        return Err(Error::text(&dtype, "the dtypes", "give one for all operands, or one for each"));
    }
    let terms = Terms { overflow, steps, allows_flush: false };
    let mut notes = Vec::new();
    let mut read = |text: &str, dtype: DType| -> Result<Number> {
        let reading = number::read(text, dtype, overflow)?;
        let number = Number::new(Format::new(dtype, overflow), &reading.bits[..dtype.parts()]);
        if !reading.is_exact && number.to_string() != text.trim() {
            notes.push(format!("{dtype} does not hold {}; it becomes {number}", text.trim()));
        }
        Ok(number)
    };
    let inputs = operands.iter().zip(&dtypes).map(|(text, &dtype)| read(text.as_ref(), dtype));
    let inputs: Vec<Number> = inputs.collect::<Result<_>>()?;
    let copies = |(number, &dtype): (&Number, &DType)| Array::from_bits(number.parts.repeat(COPIES).into_iter(), dtype);
    let compute = |subject: &dyn Subject| {
        subject.evaluate_checked(&inputs.iter().zip(&dtypes).map(copies).collect::<Vec<_>>(), &[COPIES], None)
    };
    let point: Point = inputs.iter().flat_map(|input| &input.parts).copied().collect();
    let natural = if dtypes[0].is_floating() { dtypes[0] } else { DType::F32 };
    let (source, result, got) = match (got, subject) {
        (Some((text, dtype)), _) => {
            let computed = subject.filter(|_| dtype.is_none()).map(compute).transpose()?;
            let dtype = dtype.or(computed.map(|computed| computed.dtype())).unwrap_or(natural);
            ("given".into(), dtype, read(text, dtype)?)
        }
        (None, None) => {
            let oracle = Oracle::new(reference, &dtypes, natural, terms)?;
            let rounded: Vec<u64> = oracle.targets(&point)?.iter().map(|target| target.rounded).collect();
            (REFERENCE.into(), natural, Number::new(oracle.output, &rounded))
        }
        (None, Some(subject)) => {
            let computed = compute(subject)?;
            let (oracle, all) = (Oracle::new(reference, &dtypes, computed.dtype(), terms)?, computed.bits());
            let mut results: Vec<(usize, Number)> =
                all.chunks(oracle.parts).map(|parts| Number::new(oracle.output, parts)).enumerate().collect();
            results.dedup_by_key(|(_, number)| number.to_string());
            if let [(_, first), (place, other), ..] = &results[..] {
                notes.push(format!("it gives {first} at the start of {COPIES} elements, and {other} as element {place}; the worse is shown"));
            }
            let scored = results.into_iter().rev().map(|(_, number)| Ok((badness(&oracle, &point, &number)?, number)));
            let worst = scored.collect::<Result<Vec<_>>>()?.into_iter().max_by(|a, b| a.0.total_cmp(&b.0));
            let (_, number) = worst.expect("there is a result for each copy");
            (subject.name(), computed.dtype(), number)
        }
    };
    let oracle = Oracle::new(reference, &dtypes, result, terms)?;
    let inputs: Vec<Number> = inputs.into_iter().map(|input| input.beside(oracle.output)).collect();
    let parts = oracle.parts;
    let (exact, targets) = (oracle.decide(&point)?, oracle.targets(&point)?);
    let scores = oracle.score(&point, &[got.parts[0], got.parts[parts - 1]])?;
    let fault = scores[0].fault.or(scores[1].fault);
    let score =
        Score { error: scores[0].error.max(scores[1].error), misrounded: scores.iter().any(|s| s.misrounded), fault };
    let rounded = Number::new(oracle.output, &targets.iter().map(|target| target.rounded).collect::<Vec<_>>());
    let digits = |extra: usize| {
        let count = (f64::from(oracle.output.precision) * 2_f64.log10()).ceil() as usize + extra;
        number::join_parts(&exact.iter().map(|part| deciding_digits(part, count, oracle.output)).collect::<Vec<_>>())
    };
    let overflows = matches!(targets[0].class, Class::Overflow | Class::Infinite);
    if result == DType::F8E4M3Fn && overflows && fault.is_some() {
        notes.push(format!(
            "an overflow saturates in PyTorch and gives NaN in ml_dtypes and JAX; the policy here is {overflow}"
        ));
    }
    let part_names = if parts == 2 { ["re ", "im "] } else { ["", ""] };
    let neighbours =
        (0..parts).flat_map(|part| neighbours(&exact[part], &targets[part], oracle.output, part_names[part]));
    let sample = Sample { point, got: [got.parts[0], got.parts[parts - 1]] };
    let (grade, allowed, step_bits) = graded(&oracle, &sample, &targets, scores);
    Ok(Explanation {
        grade,
        allowed,
        step_bits,
        op: reference.name().into(),
        dtype,
        result_dtype: result.to_string(),
        input_bits: inputs.iter().flat_map(Number::hex).collect(),
        inputs,
        exact: digits(12),
        neighbours: neighbours.collect(),
        verdict: verdict(&got, &rounded, &digits(4), &targets, score),
        rounded_bits: rounded.hex(),
        rounded,
        got_bits: got.hex(),
        got,
        source,
        error_ulp: fault.is_none().then_some(score.error),
        fault,
        correctly_rounded: fault.is_none() && !score.misrounded,
        notes,
    })
}

/// The worse grade of the parts, the larger of their allowed distances, and the bits that the steps seem to have.
fn graded(
    oracle: &Oracle,
    sample: &Sample,
    targets: &[Target],
    scores: [Score; 2],
) -> (Grade, Option<f64>, Option<u32>) {
    let (mut grade, mut allowed, mut strain) = (Grade::CorrectlyRounded, None::<f64>, 0.0_f64);
    for (part, target) in targets.iter().enumerate() {
        let expected = oracle.expected(&sample.point, part, target);
        let own = Some(oracle.allowed(&expected)).filter(|allowed| (allowed + expected.value).is_finite());
        allowed = allowed.into_iter().chain(own).reduce(f64::max);
        if !scores[part].is_right() {
            let verdict = oracle.verdict(sample, part, &expected, scores[part]);
            strain = strain.max(verdict.strain);
            grade = grade.max(match verdict.standing {
                Standing::Beyond => Grade::BeyondRounding,
                Standing::Within if target.is_in_range() && !oracle.rejects_zero(&expected) => Grade::Inconclusive,
                _ => Grade::Rounding,
            });
        }
    }
    (grade, allowed, oracle.step_bits(strain, grade == Grade::BeyondRounding))
}

/// The larger error of the parts. A fault is worse than any.
fn badness(oracle: &Oracle, point: &Point, got: &Number) -> Result<f64> {
    let scores = oracle.score(point, &[got.parts[0], got.parts[oracle.parts - 1]])?;
    Ok(scores.iter().map(|score| score.fault.map_or(score.error, |_| f64::INFINITY)).fold(0.0, f64::max))
}

fn neighbours(exact: &Enclosed, target: &Target, format: Format, part: &str) -> Vec<Neighbour> {
    let neighbour = |side: &str, bits: u64| Neighbour {
        side: format!("{part}{side}"),
        value: Number::new(format, &[bits]),
        bits: format.hex(bits),
        error_ulp: format
            .value(bits)
            .is_finite()
            .then(|| if bits == target.rounded { target.offset.abs() } else { 1.0 - target.offset.abs() }),
    };
    match target.neighbours(format) {
        None => Vec::new(),
        Some(_) if exact.is_exact && target.offset == 0.0 => vec![neighbour("at", target.rounded)],
        Some([inner, outer]) if exact.value < 0 => vec![neighbour("below", outer), neighbour("above", inner)],
        Some([inner, outer]) => vec![neighbour("below", inner), neighbour("above", outer)],
    }
}

fn verdict(got: &Number, rounded: &Number, exact: &str, targets: &[Target], score: Score) -> String {
    let error = distance_text(score.error);
    let all = |classes: &[Class]| targets.iter().all(|target| classes.contains(&target.class));
    match score.fault {
        Some(fault) => {
            format!("{got} is wrong ({}): the exact value is {exact}, which gives {rounded}.", fault.describe())
        }
        None if score.error >= 1.0 => format!(
            "{got} is {error} ULP from {exact}, farther than any single rounding. The correctly rounded value is {rounded}."
        ),
        None if score.misrounded => format!(
            "{got} is next to {exact}, {error} ULP away, but on the wrong side: the correctly rounded value is {rounded}."
        ),
        None if targets[0].is_open => {
            format!("{got} will do: the dtype has nothing for {exact}, so any result may stand for it.")
        }
        None if all(&[Class::Tiny]) && targets[0].nearest == 1 && targets[0].offset == 0.0 => {
            format!("{got} is right: {exact} is below the dtype's smallest number, and it has no zero.")
        }
        None if all(&[Class::Overflow]) => format!("{got} is right: {exact} overflows the dtype."),
        None if all(&[Class::Nan, Class::Infinite, Class::Zero]) => format!("{got} is the right special value."),
        None => format!("{got} is the correctly rounded value of {exact}, {error} ULP away."),
    }
}
