//! The report's charts: error against input or norm, the spread of errors, and throughput against size.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::chart::{Axis, Mark, draw};
use crate::distinct::distinct;
use crate::ink::{Ink, Key};
use crate::notation::{power, printable};
use crate::overview::Entry;
use crate::summary::subject_label;
use crate::{Record, Result, Timing};

/// Past this many ULP, an error axis is logarithmic.
const LINEAR_ERRORS: f64 = 16.0;

#[derive(Serialize)]
pub struct Figure {
    pub caption: String,
    pub svg: String,
    pub legend: Vec<Key>,
}

/// Without the noise in the last digits that a multiple of 0.1 has.
pub fn plain(value: f64) -> String {
    (value as f32).to_string()
}

/// An axis up to `top`, and where an error lies on it.
fn error_axis(title: &str, top: f64) -> (Axis, fn(f64) -> f64) {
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
        let slot = largest.entry((case.size, case.norm.log10().clamp(-12.0, 32.0).round() as i64)).or_default();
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
    let x = if span.end - span.start < 3.0 {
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
    for (steps, sign, ink) in [(&profile.negative, '<', Ink::ORANGE), (&profile.positive, '≥', Ink::BLUE)] {
        let middle = |step: usize| span.start + (span.end - span.start) * (step as f64 + 0.5) / steps.len() as f64;
        let points: Vec<(f64, f64)> =
            steps.iter().enumerate().filter_map(|(step, error)| Some((middle(step), height((*error)?)))).collect();
        match points[..] {
            [] => continue,
            [(across, up)] => marks.push((Mark::Dot(across, up), ink)),
            _ => marks.push((Mark::Line(points), ink)),
        }
        legend.insert(0, ink.line_key(&format!("{name} {sign} 0")));
    }
    Ok(Some(Figure { caption: "Error against input".into(), svg: draw(&x, &y, &marks)?, legend }))
}

pub fn histogram(record: &Record) -> Result<Option<Figure>> {
    let Some(most) = record.histogram.iter().map(|bin| bin.count).max() else { return Ok(None) };
    let largest = record.histogram.iter().map(|bin| bin.up_to).fold(0.5, f64::max);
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
    let bars = record
        .histogram
        .iter()
        .map(|bin| (Mark::Bar(across(bin.above)..across(bin.up_to), (bin.count as f64).log10()), ink(bin.above)));
    let mut legend = vec![Ink::BLUE.line_key("within ½ ULP")];
    legend.extend((largest > 0.5).then(|| Ink::RED.line_key("misrounded")));
    Ok(Some(Figure { caption: "Spread of errors".into(), svg: draw(&x, &y, &bars.collect::<Vec<_>>())?, legend }))
}

/// A dot for each subject that was both audited and timed, if there are several.
pub fn speed_against_error(entries: &[Entry]) -> Result<Option<Figure>> {
    let timed =
        entries.iter().filter_map(|entry| Some((entry, entry.timing?.ns_per_item()))).filter(|(_, time)| *time > 0.0);
    let timed: Vec<(&Entry, f64)> = timed.map(|(entry, time)| (entry, time.log10())).collect();
    if distinct(timed.iter().map(|(entry, _)| &entry.record.subject)).len() < 2 {
        return Ok(None);
    }
    let [least, most] = [f64::min, f64::max].map(|end| timed.iter().map(|(_, time)| *time).reduce(end).unwrap_or(0.0));
    let range = least - 0.2..most + 0.2;
    let factors: &[f64] = if most - least > 1.5 { &[1.0] } else { &[1.0, 2.0, 5.0] };
    let ticks = (-6..12).flat_map(|decade| factors.iter().map(move |factor| factor * 10_f64.powi(decade)));
    let ticks = ticks.map(|time| (time.log10(), plain(time))).filter(|(log, _)| range.contains(log)).collect();
    let item = if timed[0].0.record.matrices.is_empty() { "element" } else { "matrix" };
    let x = Axis { title: format!("ns per {item}"), range, ticks };
    let top = timed.iter().map(|(entry, _)| entry.record.max_ulp).fold(0.5, f64::max);
    let (y, height) = error_axis(&format!("largest error, {}", timed[0].0.summary.unit), top);
    let dot = |(&(entry, time), ink): (&(&Entry, f64), Ink)| {
        let label = format!("{}: {} {}", entry.summary.subject, entry.summary.max_ulp, entry.summary.unit);
        ((Mark::Dot(time, height(entry.record.max_ulp)), ink), ink.dot_key(&label))
    };
    let (marks, legend): (Vec<_>, _) = timed.iter().zip((0..).map(Ink::Series)).map(dot).unzip();
    Ok(Some(Figure {
        caption: "Speed against error: the lower left is best".into(),
        svg: draw(&x, &y, &marks)?,
        legend,
    }))
}

/// A line for each subject, if several sizes were timed.
pub fn throughput(timings: &[&Timing]) -> Result<Option<Figure>> {
    let label = |timing: &Timing| {
        let threads = if timing.threads == 1 { String::new() } else { format!(", {} threads", timing.threads) };
        let elsewhere =
            timing.environment.as_ref().map_or(String::new(), |other| format!(" ({} {})", other.cpu, other.date));
        printable(&format!("{}{threads}{elsewhere}", subject_label(&timing.subject, &timing.settings)))
    };
    let timings = timings
        .iter()
        .filter(|t| t.layout == "contiguous" && t.matrices.is_none() && t.size > 0 && t.ns_per_element > 0.0);
    let point = |timing: &&Timing| ((timing.size as f64).log2(), -timing.ns_per_element.log10());
    let extent = |value: fn((f64, f64)) -> f64| {
        let values = timings.clone().map(point).map(value);
        Some(values.clone().reduce(f64::min)?..values.reduce(f64::max)?)
    };
    let (Some(sizes), Some(rates)) = (extent(|point| point.0), extent(|point| point.1)) else { return Ok(None) };
    if sizes.is_empty() {
        return Ok(None);
    }
    let range = sizes.start - 2.0..sizes.end + 2.0;
    let ticks = (0..=64).step_by(4).map(|log2| (log2 as f64, power(2, log2))).filter(|(log2, _)| range.contains(log2));
    let x = Axis { title: "elements".into(), ticks: ticks.collect(), range: range.clone() };
    let y =
        Axis::new("elements per ns", rates.start.floor()..rates.end.floor() + 1.0, 1.0, |log| plain(10_f64.powf(log)));
    let (mut marks, mut legend) = (Vec::new(), Vec::new());
    // The usual subjects keep their colours from chart to chart.
    let usual = |name: &String| ["ulplab", "std", "ulplab fast", "copy"].iter().position(|usual| usual == name);
    let names = distinct(timings.clone().map(|timing| label(timing)));
    let is_free = |index: &usize| names.iter().all(|name| usual(name) != Some(*index));
    let mut spare = (4..6).chain(0..4).filter(is_free).chain(6..);
    for name in names.iter().cloned() {
        let ink = usual(&name).or_else(|| spare.next()).map_or(Ink::Guide, Ink::Series);
        let mut points: Vec<(f64, f64)> = timings.clone().filter(|timing| label(timing) == name).map(point).collect();
        points.sort_by(|a, b| a.0.total_cmp(&b.0));
        marks.extend(points.iter().map(|&(across, up)| (Mark::Dot(across, up), ink)));
        marks.push((Mark::Line(points), ink));
        legend.push(ink.dot_key(&name));
    }
    Ok(Some(Figure { caption: "Throughput against size".into(), svg: draw(&x, &y, &marks)?, legend }))
}
