//! The chart of a tensor's errors by their position.

use super::ink::Ink;
use super::plot::{Axis, Figure, Mark, draw};
use crate::error::Result;
use crate::model::{ErrorMap, Record};
use crate::notation::printable;

/// The lab writes no more cells than this along either side.
const MOST_CELLS: usize = 64;
const LEGEND: [&str; ErrorMap::LEVELS.len()] = ["up to ¼", "up to 1", "beyond: up to 10", "up to 1,000", "more"];

pub fn error_map(record: &Record) -> Result<Option<Figure>> {
    let Some(ErrorMap { draw: name, size: [rows, columns], levels }) = &record.error_map else { return Ok(None) };
    let axis = |title: &str, size: usize| {
        let mut axis = Axis::new(title, 0.0..size as f64, 1.0, |place| format!("{place:.0}"));
        // A tick stands in the middle of its row or column.
        axis.ticks.retain(|&(place, _)| place < size as f64);
        axis.range = -0.5..size as f64 - 0.5;
        axis
    };
    let (x, mut y) = (axis("column", *columns), axis("row", *rows));
    y.range = y.range.end..y.range.start;
    let edge = |cell: usize, cells: usize, size: usize| (cell as f64 * size as f64 / cells as f64).ceil() - 0.5;
    let mut marks = Vec::new();
    for (row, digits) in levels.iter().enumerate().take(MOST_CELLS) {
        let (up, mut start) = (edge(row, levels.len(), *rows)..edge(row + 1, levels.len(), *rows), 0);
        for run in digits.as_bytes().chunk_by(u8::eq).take(MOST_CELLS) {
            let across = edge(start, digits.len(), *columns)..edge(start + run.len(), digits.len(), *columns);
            let level = run[0].saturating_sub(b'0').into();
            marks.extend((level > 0).then(|| (Mark::Patch(across, up.clone()), Ink::Heat(level))));
            start += run.len();
        }
    }
    let with = if record.draws.len() > 1 { format!(", with {}", printable(name)) } else { String::new() };
    let legend = (1..).zip(LEGEND).map(|(level, label)| Ink::Heat(level).dot_key(label)).collect();
    Ok(Some(Figure { caption: format!("Error over allowance, by position{with}"), svg: draw(&x, &y, &marks)?, legend }))
}
