//! Tests whether misrounded results are what a narrower format would give, at the end, the start or a known step.

use ulplab_kernels::{DType, Overflow};
use ulplab_reports::Finding;

use super::{Clues, ENOUGH};
use crate::Result;
use crate::bits::Point;
use crate::format::Format;
use crate::metric::Target;
use crate::oracle::{Oracle, Sample};
use crate::reference::Exact;

pub const KIND: &str = "narrow_intermediate";
/// Narrowest first, since a value of one may also be a value of the next.
const SUSPECTS: [DType; 5] = [DType::F8E5M2, DType::F8E4M3Fn, DType::BF16, DType::F16, DType::F32];
/// The share of a sample that a theory must explain.
const CONVINCING: f64 = 0.8;

fn format_of(dtype: DType) -> Format {
    Format::new(dtype, Overflow::Saturate)
}

fn rounded(value: f64, format: Format) -> u64 {
    Target::of_exact(&Exact::of(53, value), format).rounded
}

pub fn finding(clues: &Clues, oracle: &Oracle) -> Result<Option<Finding>> {
    // Each result once: a function that has levelled off repeats one short value.
    let mut sample: Vec<(Sample, usize)> = Vec::new();
    for (entry, part) in clues.sample().filter(|(entry, part)| oracle.output.magnitude(entry.got[*part]) != 0) {
        if sample.iter().all(|(known, known_part)| known.got[*known_part] != entry.got[part]) {
            sample.push((entry, part));
        }
    }
    if sample.len() < ENOUGH || clues.misrounded_share() < 0.02 {
        return Ok(None);
    }
    let theories = [of_result(&sample, oracle), of_operands(&sample, oracle)?, of_step(&sample, oracle)?];
    let found = theories.into_iter().flatten().next();
    found.map(|(detail, example)| Ok(super::finding(KIND, detail, oracle.case(&example)?))).transpose()
}

fn convinces(explained: &[Sample], of: usize) -> Option<Sample> {
    (explained.len() >= ENOUGH && explained.len() as f64 >= CONVINCING * of as f64).then(|| explained[0])
}

/// The results end in zeros.
fn of_result(sample: &[(Sample, usize)], oracle: &Oracle) -> Option<(String, Sample)> {
    let precision = oracle.output.precision;
    (2..precision.saturating_sub(1)).find_map(|bits| {
        let short = sample.iter().filter(|(entry, part)| entry.got[*part].trailing_zeros() >= precision - bits);
        let example = convinces(&short.map(|(entry, _)| *entry).collect::<Vec<_>>(), sample.len())?;
        let like = SUSPECTS.iter().find(|&&dtype| format_of(dtype).precision == bits);
        let like = like.map_or(String::new(), |dtype| format!(", as if they had passed through {dtype}"));
        Some((format!("Results have only {bits} significant bits of {precision}{like}."), example))
    })
}

/// Whether `predicted` accounts for a result that `right` does not. Wide results may have some error of their own.
fn explains(predicted: u64, right: u64, got: u64, format: Format) -> Option<bool> {
    let slack = if format.precision > 11 { 2 } else { 0 };
    let is_near = |other: u64| format.ordinal(other).abs_diff(format.ordinal(got)) <= slack;
    (!is_near(right)).then(|| is_near(predicted))
}

/// The sample that `predict` explains, if that is most of it.
fn test(
    sample: &[(Sample, usize)],
    oracle: &Oracle,
    predict: impl Fn(&Point, usize) -> Result<u64>,
) -> Result<Option<Sample>> {
    let (mut explained, mut tested) = (Vec::new(), 0);
    for &(entry, part) in sample {
        let right = oracle.targets(&entry.point)?[part].rounded;
        let verdict = explains(predict(&entry.point, part)?, right, entry.got[part], oracle.output);
        tested += usize::from(verdict.is_some());
        explained.extend((verdict == Some(true)).then_some(entry));
    }
    Ok(convinces(&explained, tested))
}

/// The results are those of rounded operands: all of them, or one.
fn of_operands(sample: &[(Sample, usize)], oracle: &Oracle) -> Result<Option<(String, Sample)>> {
    let names = oracle.reference.operand_names();
    let choices = [None].into_iter().chain((0..names.len()).filter(|_| names.len() > 1).map(Some));
    for (only, dtype) in choices.flat_map(|only| SUSPECTS.map(|dtype| (only, dtype))) {
        let narrow = format_of(dtype);
        let is_rounded = |component: usize| {
            let format = oracle.inputs[component];
            only.is_none_or(|only| only == component / oracle.parts)
                && format.is_float()
                && narrow.precision < format.precision
        };
        let predict = |point: &Point, part: usize| {
            let mut point = *point;
            for (component, &format) in oracle.inputs.iter().enumerate().filter(|(component, _)| is_rounded(*component))
            {
                point[component] = rounded(narrow.value(rounded(format.value(point[component]), narrow)), format);
            }
            Ok(oracle.targets(&point)?[part].rounded)
        };
        if (0..oracle.inputs.len()).any(is_rounded)
            && let Some(example) = test(sample, oracle, predict)?
        {
            let which = only.map_or(names.join(" and "), |only| names[only].into());
            return Ok(Some((format!("Results are those of {which} rounded to {dtype} first."), example)));
        }
    }
    Ok(None)
}

/// The results follow from the reference's usual intermediate, rounded. In 16 bits even their own format is too narrow.
fn of_step(sample: &[(Sample, usize)], oracle: &Oracle) -> Result<Option<(String, Sample)>> {
    let Some(step) = oracle.reference.step.filter(|_| oracle.parts == 1) else { return Ok(None) };
    for dtype in SUSPECTS {
        let narrow = format_of(dtype);
        let predict = |point: &Point, _| {
            let operands = oracle.values(point);
            Ok(rounded((step.rest)(&operands, narrow.value(rounded((step.value)(&operands), narrow))), oracle.output))
        };
        if (narrow.precision < oracle.output.precision || narrow.precision <= 11)
            && let Some(example) = test(sample, oracle, predict)?
        {
            return Ok(Some((
                format!("Results are what comes of rounding {} to {dtype} on the way.", step.name),
                example,
            )));
        }
    }
    Ok(None)
}
