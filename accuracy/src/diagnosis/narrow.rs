//! Tests whether misrounded results are what a narrower format would give, at the end, the start or a known step.

use std::collections::BTreeSet;

use ulplab_reports::Finding;

use super::clues::Clues;
use super::evidence::{ENOUGH, Evidence, is_at_least};
use crate::error::{Error, Result};
use crate::number::{DType, Enclosed, Format, Target};
use crate::score::{Oracle, Point};

pub const KIND: &str = "narrow_intermediate";
/// Widest first: where a narrower one explains the same errors, it also predicts others that were not made.
const SUSPECTS: [DType; 5] = [DType::F32, DType::F16, DType::BF16, DType::F8E4M3Fn, DType::F8E5M2];
/// The percentage of the errors that a theory must explain.
const CONVINCING: u64 = 90;
/// And that two roundings must, since many other errors lie beside ties too.
const ALL_BUT_A_FEW: u64 = 98;
/// The least percentage of results that use the last bit of a narrower format, if they have passed through it.
const OF_FULL_LENGTH: u64 = 30;
/// The precision of f16, the most that a format of 16 bits has.
const HALF_BITS: u32 = 11;
/// Below this share of misrounded results, the operands and steps are not suspected.
const LEAST_SHARE: f64 = 0.02;

/// What is said, and of which results.
type Theory = Option<(String, Evidence)>;

fn rounded(value: f64, format: Format) -> u64 {
    Target::of_exact(&Enclosed::of(53, value), format).rounded
}

fn with_precision(bits: u32) -> Option<DType> {
    SUSPECTS.into_iter().find(|&dtype| Format::of(dtype).precision == bits)
}

pub fn finding(clues: &Clues, oracle: &Oracle) -> Result<Option<Finding>> {
    if clues.variety() < ENOUGH {
        return Ok(None);
    }
    let share = clues.telling_wrong.iter().sum::<u64>() as f64 / clues.telling.iter().sum::<u64>().max(1) as f64;
    let mut theory = of_two_roundings(clues, oracle);
    if theory.is_none() && share >= LEAST_SHARE {
        theory = of_result(clues, oracle).or(of_operands(clues, oracle)?).or(of_steps(clues, oracle)?);
    }
    theory.map_or(Ok(None), |(detail, evidence)| evidence.finding(KIND, detail, oracle))
}

/// The errors lie beside ties, on the even side. How far from them they reach gives the precision of the first rounding.
fn of_two_roundings(clues: &Clues, oracle: &Oracle) -> Theory {
    let explained = |bits: u32| Evidence::sum(clues.rounded_twice.range(bits..).map(|(_, evidence)| evidence));
    let single = Format::of(DType::F32).precision;
    let bits = (oracle.output.precision + 1..=single)
        .rfind(|&bits| is_at_least(ALL_BUT_A_FEW, explained(bits).count, clues.errors()))?;
    // Steps in f32 are what a kernel of narrow operands should take, and a few bits fewer are its own error.
    let is_suspect =
        bits <= HALF_BITS || bits == single && oracle.inputs.iter().any(|format| format.precision > single);
    let first = with_precision(bits).map_or(format!("about {bits} bits"), |dtype| dtype.to_string());
    let detail =
        format!("Results are rounded twice, to {first} first. That explains {}.", clues.share(&explained(bits)));
    is_suspect.then(|| (detail, explained(bits)))
}

/// The results end in zeros.
fn of_result(clues: &Clues, oracle: &Oracle) -> Theory {
    let precision = oracle.output.precision;
    let within = |bits: u32| Evidence::sum(clues.by_length.range(..=bits).map(|(_, evidence)| evidence));
    let bits =
        (2..precision.saturating_sub(1)).find(|&bits| is_at_least(CONVINCING, within(bits).count, clues.errors()))?;
    // Half of the values of a format need all its bits. After a cancellation, any number is as likely.
    let is_a_format = is_at_least(OF_FULL_LENGTH, within(bits).count - within(bits - 1).count, within(bits).count);
    // A subtraction such as 1 − erf leaves two or three zeros too.
    let is_a_format = is_a_format && (bits + 3 < precision || with_precision(bits).is_some());
    let like = with_precision(bits).map_or(String::new(), |dtype| format!(", as if they had passed through {dtype}"));
    let detail = format!("{} have only {bits} significant bits of {precision}{like}.", clues.share(&within(bits)));
    is_a_format.then(|| (detail, within(bits)))
}

/// The theory `words`, if `predict` explains nearly all of the sampled errors that `sound` does not.
fn test(
    words: String,
    clues: &Clues,
    oracle: &Oracle,
    predict: impl Fn(&Point, usize) -> Result<u64>,
    sound: impl Fn(&Point) -> Option<u64>,
) -> Result<Theory> {
    // Wide results may have some error of their own.
    let (format, slack) = (oracle.output, if oracle.output.precision > HALF_BITS { 2 } else { 0 });
    let (mut explained, mut results, mut tested) = (Evidence::default(), BTreeSet::new(), 0);
    for (sample, part) in clues.sample() {
        let is_near = |other: u64| format.ordinal(other).abs_diff(format.ordinal(sample.got[part])) <= slack;
        if is_near(oracle.targets(&sample.point)?[part].rounded) || sound(&sample.point).is_some_and(is_near) {
            continue;
        }
        tested += 1;
        if is_near(predict(&sample.point, part)?) {
            explained.add(sample, tested as u32);
            results.insert(sample.got[part]);
        } else if tested - explained.count > 2 * ENOUGH as u64 {
            return Ok(None);
        }
    }
    let detail = format!("{words} That explains {} of {tested} errors drawn at random.", explained.count);
    Ok((results.len() >= ENOUGH && is_at_least(CONVINCING, explained.count, tested)).then_some((detail, explained)))
}

/// The first of those that explain the most.
fn best(theories: impl Iterator<Item = Result<Theory>>) -> Result<Theory> {
    let found: Vec<_> = theories.filter_map(Result::transpose).collect::<Result<_>>()?;
    Ok(found.into_iter().rev().max_by_key(|(_, evidence)| evidence.count))
}

/// The results are those of rounded operands: all of them, or one.
fn of_operands(clues: &Clues, oracle: &Oracle) -> Result<Theory> {
    let names = oracle.function.operand_names();
    let choices = [None].into_iter().chain((0..names.len()).filter(|_| names.len() > 1).map(Some));
    best(choices.flat_map(|only| SUSPECTS.map(|dtype| (only, dtype))).map(|(only, dtype)| {
        let narrow = Format::of(dtype);
        let is_rounded = |component: usize| {
            let format = oracle.inputs[component];
            only.is_none_or(|only| only == component / oracle.parts)
                && format.is_float()
                && narrow.precision < format.precision
        };
        let predict = |point: &Point, part: usize| {
            let mut point = point.clone();
            for (component, &format) in oracle.inputs.iter().enumerate().filter(|(component, _)| is_rounded(*component))
            {
                point[component] = rounded(narrow.value(rounded(format.value(point[component]), narrow)), format);
            }
            match oracle.targets(&point) {
                // The theory leads to an input that is none of the audit's.
                Err(Error::Undecided { .. }) => Ok(oracle.output.nan()),
                targets => Ok(targets?[part].rounded),
            }
        };
        if !(0..oracle.inputs.len()).any(is_rounded) {
            return Ok(None);
        }
        let which = only.map_or(names.join(" and "), |only| names[only].into());
        test(format!("Results are those of {which} rounded to {dtype} first."), clues, oracle, predict, |_| None)
    }))
}

/// The results follow from a usual formula with its intermediates rounded. In 16 bits even their own format is too narrow.
fn of_steps(clues: &Clues, oracle: &Oracle) -> Result<Theory> {
    let is_narrow = |&dtype: &DType| Format::of(dtype).precision < oracle.output.precision.max(HALF_BITS + 1);
    let steps = oracle.function.steps.iter().filter(|_| oracle.parts == 1);
    best(steps.flat_map(|step| SUSPECTS.into_iter().filter(is_narrow).map(move |dtype| (step, dtype))).map(
        |(step, dtype)| {
            let with_steps_of = |dtype: DType, point: &Point| {
                let format = Format::of(dtype);
                rounded(
                    (step.formula)(&oracle.values(point), &|value| format.value(rounded(value, format))),
                    oracle.output,
                )
            };
            let words = format!("Results are what comes of rounding {} to {dtype} on the way.", step.name);
            let sound =
                |point: &Point| (oracle.output.precision <= HALF_BITS).then(|| with_steps_of(DType::F32, point));
            test(words, clues, oracle, |point, _| Ok(with_steps_of(dtype, point)), sound)
        },
    ))
}
