//! The report as one page that needs no network and no script.

use minijinja::context;
use serde::Serialize;

use crate::figures::{self, Figure};
use crate::notation::{printable, three_digits};
use crate::overview::{Cell, Overview};
use crate::summary::subject_label;
use crate::{Result, Results, template};

#[derive(Serialize)]
struct Section<'a> {
    dtype: &'a str,
    cell: &'a Cell<'a>,
    /// For each of the cell's entries.
    figures: Vec<Vec<Figure>>,
    throughput: Option<Figure>,
    trade_off: Option<Figure>,
    /// Subject, layout, size, threads and time per element at the largest size of each, or per matrix.
    speeds: Vec<[String; 5]>,
}

impl<'a> Section<'a> {
    fn new((dtype, cell): (&'a str, &'a Cell<'a>)) -> Result<Self> {
        let of_record = |record| {
            Ok([
                figures::error_against_input(record)?,
                figures::histogram(record)?,
                figures::error_against_norm(record)?,
            ]
            .into_iter()
            .flatten()
            .collect())
        };
        let is_largest =
            |size: u64, layout: &str| cell.timings.iter().all(|other| other.layout != layout || other.size <= size);
        let speeds = cell
            .timings
            .iter()
            .filter(|timing| timing.matrices.is_some() || is_largest(timing.size, &timing.layout))
            .map(|timing| {
                let subject = subject_label(&timing.subject, &timing.settings);
                let time = three_digits(timing.ns_per_item());
                [subject, printable(&timing.operands()), timing.extent(), timing.threads.to_string(), time]
            });
        Ok(Self {
            dtype,
            cell,
            figures: cell.entries.iter().map(|entry| of_record(entry.record)).collect::<Result<_>>()?,
            throughput: figures::throughput(&cell.timings)?,
            trade_off: figures::speed_against_error(&cell.entries)?,
            speeds: speeds.collect(),
        })
    }
}

/// Renders the report.
pub fn to_html(results: &Results) -> Result<String> {
    let overview = Overview::new(results);
    let sections: Vec<Section> = overview.cells().map(Section::new).collect::<Result<_>>()?;
    template::render("report.html", context! { overview, sections })
}
