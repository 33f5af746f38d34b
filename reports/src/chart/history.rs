//! The chart of a benchmark over the commits.

use super::ink::Ink;
use super::plot::{Axis, Figure, Mark, draw};
use crate::error::Result;
use crate::model::history::{Machine, Series, Trends};
use crate::notation::{plain, printable, time_unit};
use crate::sequence::distinct;

/// How many commits an axis names.
const TICKS: usize = 4;
/// At most so many points of a series get its shape.
const DOTS: usize = 20;
/// A commit's name is cut to this length on the axis.
const TICK_CHARACTERS: usize = 8;

/// One benchmark over the commits, with a line for each machine. `all` are its series.
pub fn time_against_commit(trends: &Trends, all: &[Series], machines: &[&Machine]) -> Result<Figure> {
    let count = trends.commits.len();
    let places = distinct((0..TICKS).map(|tick| count * (2 * tick + 1) / (2 * TICKS)));
    let tick = |place: usize| (place as f64, trends.short_commit(place).chars().take(TICK_CHARACTERS).collect());
    let x =
        Axis { title: "commit".into(), range: -0.5..count as f64 - 0.5, ticks: places.into_iter().map(tick).collect() };
    let longest = all.iter().flat_map(|series| &series.points).map(|point| point.ns).fold(0.0, f64::max);
    let (scale, unit) = all[0].unit.as_deref().map_or(time_unit(longest), |unit| (1.0, unit));
    let y = Axis::new(format!("{} per iteration", printable(unit)), 0.0..1.1 * longest / scale, 0.0, plain);

    let (mut marks, mut legend) = (Vec::new(), Vec::new());
    for Series { machine, points, changes, .. } in all {
        let ink = Ink::Series(machines.iter().position(|&known| known == machine).unwrap_or(0));
        for step in changes.steps.iter().chain(&changes.suspect) {
            let across = (points[step.point - 1].commit + points[step.point].commit) as f64 / 2.0;
            marks.push((Mark::Line(vec![(across, 0.0), (across, y.range.end)]), Ink::Guide));
        }
        let line: Vec<(f64, f64)> = points.iter().map(|point| (point.commit as f64, point.ns / scale)).collect();
        for drift in &changes.drifts {
            let end = |place: usize, ns: f64| (points[drift.points[place]].commit as f64, ns / scale);
            marks.push((Mark::Line(vec![end(0, drift.before_ns), end(1, drift.after_ns)]), Ink::Guide));
        }
        // The newest always has its shape.
        let dotted = line.iter().rev().step_by(line.len().div_ceil(DOTS).max(1));
        marks.extend(dotted.map(|&(across, up)| (Mark::Dot(across, up), ink)));
        marks.push((Mark::Line(line), ink));
        legend.push(ink.dot_key(&printable(&machine.label())));
    }
    Ok(Figure { caption: printable(&all[0].benchmark), svg: draw(&x, &y, &marks)?, legend })
}
