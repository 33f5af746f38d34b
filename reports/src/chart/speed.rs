//! The charts of speed: against the error, and against the size.

use super::errors::error_axis;
use super::ink::Ink;
use super::plot::{Axis, Figure, Mark, draw};
use crate::error::Result;
use crate::model::{Grade, Record, Timing};
use crate::notation::{plain, power, printable};
use crate::sequence::distinct;
use crate::view::{Entry, subject_label};

/// An axis of times that spans more decades has a tick only at each power of ten.
const FINELY_TICKED_DECADES: f64 = 1.5;
const MOST_FINELY_TICKED_DECADES: f64 = 0.5;
const GRADE_TICKS: [&str; 3] = ["correct", "rounding", "beyond"];
/// The share of the way to the next grade at which a subject with only wrong results is drawn.
const ROOM_IN_A_GRADE: f64 = 0.25;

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
    let factors: &[f64] = match most - least {
        FINELY_TICKED_DECADES.. => &[1.0],
        MOST_FINELY_TICKED_DECADES.. => &[1.0, 2.0, 5.0],
        _ => &[1.0, 1.5, 2.0, 3.0, 5.0, 7.0],
    };
    let ticks = (-6..12).flat_map(|decade| factors.iter().map(move |factor| factor * 10_f64.powi(decade)));
    let ticks = ticks.map(|time| (time.log10(), plain(time))).filter(|(log, _)| range.contains(log)).collect();
    let item = if timed[0].0.record.matrices.is_empty() { "element" } else { "matrix" };
    let x = Axis { title: format!("ns per {item}"), range, ticks };
    let records = timed.iter().map(|(entry, _)| entry.record);
    let (caption, y, heights) = match records.clone().map(standing).collect::<Option<Vec<f64>>>() {
        Some(heights) => {
            let ticks = (0..).map(f64::from).zip(GRADE_TICKS.map(String::from)).collect();
            ("Speed against grade", Axis { title: "grade".into(), range: -0.3..2.5, ticks }, heights)
        }
        None => {
            let top = records.clone().map(|record| record.max_ulp).fold(0.5, f64::max);
            let (y, height) = error_axis(&format!("largest error, {}", timed[0].0.summary.unit), top);
            ("Speed against error", y, records.map(|record| height(record.max_ulp)).collect())
        }
    };
    let dot = |((&(entry, time), height), ink): ((&(&Entry, f64), f64), Ink)| {
        ((Mark::Dot(time, height), ink), ink.dot_key(&entry.summary.subject))
    };
    let (marks, legend): (Vec<_>, _) = timed.iter().zip(heights).zip((0..).map(Ink::Series)).map(dot).unzip();
    Ok(Some(Figure { caption: format!("{caption}: the lower left is best"), svg: draw(&x, &y, &marks)?, legend }))
}

/// The height of its grade, and above that a little more for more wrong results. The largest error would not do: where
/// steps cancel, a sound kernel's is as large as a broken one's.
fn standing(record: &Record) -> Option<f64> {
    let level = match record.grade? {
        Grade::CorrectlyRounded => 0.0,
        Grade::Rounding => 1.0,
        Grade::BeyondRounding => 2.0,
        Grade::Inconclusive => return None,
    };
    let share = (record.wrong_results() as f64).ln_1p() / (record.count.max(1) as f64).ln_1p();
    record.matrices.is_empty().then_some(level + ROOM_IN_A_GRADE * share.min(1.0))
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
