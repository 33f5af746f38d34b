//! The charts of errors: against the input, against a matrix's norm, and their spread.

use std::collections::BTreeMap;

use super::ink::Ink;
use super::plot::{Axis, Figure, Mark, draw};
use crate::error::Result;
use crate::model::{Bin, Record};
use crate::notation::{plain, power, printable};
use crate::sequence::distinct;

/// Past this many ULP, an error axis is logarithmic.
const LINEAR_ERRORS: f64 = 16.0;
/// Norms beyond these powers of ten are drawn at them.
const LEAST_NORM_DECADE: f64 = -12.0;
const MOST_NORM_DECADE: f64 = 32.0;
/// An axis of inputs that spans fewer binades has decimal ticks, and not powers of two.
const NARROW_SPAN: f64 = 3.0;
/// The bin of a histogram that begins at a tie is so wide.
const BIN_WIDTH: f64 = 1.0 / 16.0;

/// An axis up to `top`, and where an error lies on it.
pub fn error_axis(title: &str, top: f64) -> (Axis, fn(f64) -> f64) {
    if top > LINEAR_ERRORS {
        (Axis::new(title, -1.0..top.log10() * 1.05, 1.0, |log| power(10, log as i64)), f64::log10)
    } else {
        (Axis::new(title, 0.0..top * 1.1, 0.0, plain), f64::from)
    }
}

/// For each size, the largest error in each decade of the norm.
pub fn error_against_norm(record: &Record) -> Result<Option<Figure>> {
    let mut largest: BTreeMap<(u64, i64), f64> = BTreeMap::new();
    for (case, error) in record.matrices.iter().filter_map(|case| Some((case, case.error?))) {
        let decade = case.norm.log10().clamp(LEAST_NORM_DECADE, MOST_NORM_DECADE).round() as i64;
        let slot = largest.entry((case.size, decade)).or_default();
        *slot = slot.max(error);
    }
    let decades = largest.keys().map(|&(_, decade)| decade);
    let (Some(first), Some(last)) = (decades.clone().min(), decades.max()) else { return Ok(None) };
    let x = Axis::new("1-norm of A", first as f64 - 1.0..last as f64 + 1.0, 1.0, |log| power(10, log as i64));
    let bound = record.bound.map(|bound| bound.max_ulp);
    let (y, height) = error_axis("largest error, u", record.max_ulp.max(bound.unwrap_or(1.0)));

    let (mut marks, mut legend) = (Vec::new(), Vec::new());
    for (size, ink) in distinct(largest.keys().map(|key| key.0)).into_iter().zip((0..).map(Ink::Series)) {
        let points = largest.iter().filter(|(key, _)| key.0 == size);
        marks.extend(points.map(|(key, &error)| (Mark::Dot(key.1 as f64, height(error)), ink)));
        legend.push(ink.dot_key(&format!("{size}×{size}")));
    }
    if let Some(bound) = bound {
        marks.push((Mark::Line(vec![(x.range.start, height(bound)), (x.range.end, height(bound))]), Ink::Guide));
        legend.push(Ink::Guide.line_key("bound"));
    }
    Ok(Some(Figure { caption: "Error against norm".into(), svg: draw(&x, &y, &marks)?, legend }))
}

pub fn error_against_input(record: &Record) -> Result<Option<Figure>> {
    let Some(profile) = &record.profile else { return Ok(None) };
    let name = printable(&profile.operand);
    let span = profile.log2_from..profile.log2_to;
    let x = if span.end - span.start < NARROW_SPAN {
        // The narrower the span, the more digits it takes to tell its ticks apart.
        let digits = (2.0 - (span.end - span.start).log10()).clamp(2.0, 9.0) as usize;
        Axis::new(format!("|{name}|"), span.clone(), 0.0, |log2| format!("{:.digits$e}", log2.exp2()))
    } else {
        Axis::new(format!("|{name}|"), span.clone(), 1.0, |log2| power(2, log2 as i64))
    };
    let bound = record.bound.map(|bound| bound.max_ulp);
    let top = record.max_ulp.max(bound.unwrap_or(0.5).min(LINEAR_ERRORS)).max(0.5);
    let (y, height) = error_axis("largest error, ULP", top);
    let (mut marks, mut legend) = (Vec::new(), Vec::new());
    if let Some(bound) = bound.filter(|&bound| bound <= top) {
        marks.push((Mark::Line(vec![(span.start, height(bound)), (span.end, height(bound))]), Ink::Guide));
        legend.push(Ink::Guide.line_key("bound"));
    }
    let points = |steps: &[Option<f64>]| -> Vec<(f64, f64)> {
        let middle = |step: usize| span.start + (span.end - span.start) * (step as f64 + 0.5) / steps.len() as f64;
        steps.iter().enumerate().filter_map(|(step, error)| Some((middle(step), height((*error)?)))).collect()
    };
    let trace = |steps: &[Option<f64>]| match points(steps)[..] {
        [] => None,
        [(across, up)] => Some(Mark::Dot(across, up)),
        ref several => Some(Mark::Line(several.into())),
    };
    if let Some(signs) = &profile.allowed {
        // Half an ULP is always allowed. Where nothing is misrounded, no more was worked out.
        let filled = |(allowed, errors): (&Vec<Option<f64>>, &Vec<Option<f64>>)| {
            trace(&allowed.iter().zip(errors).map(|(own, error)| own.or(error.and(Some(0.5)))).collect::<Vec<_>>())
        };
        let traces = signs.iter().zip([&profile.positive, &profile.negative]).filter_map(filled);
        marks.extend(traces.map(|mark| (mark, Ink::GREEN)));
        legend.push(Ink::GREEN.line_key("allowance"));
    }
    for (steps, sign, ink) in [(&profile.negative, '<', Ink::ORANGE), (&profile.positive, '≥', Ink::BLUE)] {
        let Some(mark) = trace(steps) else { continue };
        marks.push((mark, ink));
        legend.insert(0, ink.line_key(&format!("{name} {sign} 0")));
    }
    if let Some(signs) = &profile.beyond {
        marks
            .extend(signs.iter().flat_map(|steps| points(steps)).map(|(across, up)| (Mark::Dot(across, up), Ink::RED)));
        legend.push(Ink::RED.dot_key("beyond rounding"));
    }
    Ok(Some(Figure { caption: "Error against input".into(), svg: draw(&x, &y, &marks)?, legend }))
}

/// A record's bins. A result on the wrong side of a tie is ½ ULP off, like the right one. It moves to the next bin.
fn bins(record: &Record) -> Vec<Bin> {
    let mut bins = record.histogram.clone();
    let shown = bins.iter().filter(|bin| bin.above >= 0.5).fold(0, |sum, bin| bin.count.saturating_add(sum));
    let mut ties = 0;
    if let Some(last) = bins.iter_mut().find(|bin| bin.up_to == 0.5) {
        ties = record.misrounded.saturating_sub(shown).min(last.count);
        last.count -= ties;
    }
    match bins.iter_mut().find(|bin| bin.above == 0.5) {
        Some(next) => next.count = next.count.saturating_add(ties),
        None => bins.push(Bin { above: 0.5, up_to: 0.5 + BIN_WIDTH, count: ties }),
    }
    bins.retain(|bin| bin.count > 0);
    bins
}

pub fn histogram(record: &Record) -> Result<Option<Figure>> {
    let bins = bins(record);
    let Some(most) = bins.iter().map(|bin| bin.count).max() else { return Ok(None) };
    let largest = bins.iter().map(|bin| bin.up_to).fold(0.5, f64::max);
    // Linear up to 1 ULP. The binades above it take at most as much room again.
    let binade = 1.0 / largest.log2().max(4.0);
    let across = |error: f64| if error <= 1.0 { error } else { 1.0 + error.log2() * binade };
    let mut x = Axis::new("error, ULP", 0.0..largest.min(1.0), if largest > 1.0 { 0.5 } else { 0.0 }, plain);
    if largest > 1.0 {
        x.title += " (logarithmic above 1)";
        x.range.end = across(largest);
        let tick =
            |error: f64| (across(error), if error < 1000.0 { plain(error) } else { power(2, error.log2() as i64) });
        x.ticks.extend((largest >= 16.0).then(|| tick((largest.log2() / 2.0).round().exp2())));
        x.ticks.push(tick(largest));
    }
    let y = Axis::new("results", -0.5..(most as f64).log10().max(1.0) * 1.05, 1.0, |log| power(10, log as i64));
    let ink = |above: f64| if above < 0.5 { Ink::BLUE } else { Ink::RED };
    let bars = bins
        .iter()
        .map(|bin| (Mark::Bar(across(bin.above)..across(bin.up_to), (bin.count as f64).log10()), ink(bin.above)));
    let mut legend = vec![Ink::BLUE.line_key("correctly rounded")];
    legend.extend((largest > 0.5).then(|| Ink::RED.line_key("misrounded")));
    Ok(Some(Figure { caption: "Spread of errors".into(), svg: draw(&x, &y, &bars.collect::<Vec<_>>())?, legend }))
}
