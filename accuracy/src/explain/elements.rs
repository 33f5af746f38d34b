//! Judges one result of an elementwise function.

use ulplab_reports::Grade;

use super::explanation::REFERENCE;
use super::question::{Answer, GIVEN, Question};
use crate::array::Array;
use crate::error::Result;
use crate::number::{DType, Number, Target};
use crate::score::allowance::Standing;
use crate::score::{Oracle, Point, Sample, Score};
use crate::subject::Subject;

/// A subject gets so many copies of the input, which reach both its vector loop and its tail.
const COPIES: usize = 259;

pub fn answer(question: &mut Question, inputs: &[&Number]) -> Result<Answer> {
    let (reference, dtypes, terms) = (question.reference, question.dtypes.clone(), question.terms);
    let copies =
        |(number, &dtype): (&&Number, &DType)| Array::from_bits(number.parts.repeat(COPIES).into_iter(), dtype);
    let compute = |subject: &dyn Subject| {
        subject.evaluate_checked(&inputs.iter().zip(&dtypes).map(copies).collect::<Vec<_>>(), &[COPIES], None)
    };
    let point: Point = inputs.iter().flat_map(|input| &input.parts).copied().collect();
    let natural = question.natural_dtype();
    let (source, dtype, got) = match (question.got, question.subject) {
        (Some((text, dtype)), _) => {
            let computed = question.subject.filter(|_| dtype.is_none()).map(compute).transpose()?;
            let dtype = dtype.or(computed.map(|computed| computed.dtype())).unwrap_or(natural);
            (GIVEN.into(), dtype, question.number(text, dtype)?)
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
                question.notes.push(format!("it gives {first} at the start of {COPIES} elements, and {other} as element {place}; the worse is shown"));
            }
            let scored = results.into_iter().rev().map(|(_, number)| Ok((badness(&oracle, &point, &number)?, number)));
            let worst = scored.collect::<Result<Vec<_>>>()?.into_iter().max_by(|a, b| a.0.total_cmp(&b.0));
            let (_, number) = worst.expect("there is a result for each copy");
            (subject.name(), computed.dtype(), number)
        }
    };
    let oracle = Oracle::new(reference, &dtypes, dtype, terms)?;
    let (exact, targets) = (oracle.decide(&point)?, oracle.targets(&point)?);
    let sample = Sample { point, got: [got.parts[0], got.parts[oracle.parts - 1]] };
    let scores = oracle.score(&sample.point, &sample.got)?;
    let [re, im] = scores;
    let score = Score {
        error: re.error.max(im.error),
        misrounded: re.misrounded || im.misrounded,
        fault: re.fault.or(im.fault),
    };
    let (grade, allowed, step_bits) = graded(&oracle, &sample, &targets, scores);
    Ok(Answer { source, dtype, index: None, got, exact, score, grade, allowed, step_bits })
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
