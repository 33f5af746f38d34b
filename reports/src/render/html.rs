//! The report as one page that needs no network. Only its filters need a script.

use minijinja::context;
use serde::Serialize;

use super::template;
use crate::chart::{self, Figure};
use crate::error::Result;
use crate::model::Results;
use crate::model::verdict::Verdict;
use crate::notation::{printable, three_digits};
use crate::view::{Cell, Differences, Overview, is_gradient, subject_label};

/// How many ops fit side by side on a laptop's screen.
const MOST_COLUMNS: usize = 6;

/// One table of the overview.
#[derive(Serialize)]
struct Band<'a> {
    /// Each op, and whether it needs little room because it was only timed.
    columns: Vec<(&'a str, bool)>,
    /// Each dtype that any of these ops has, and its cells.
    rows: Vec<(&'a str, &'a [Cell<'a>])>,
}

/// All ops in one table if they fit, or else the gradients apart, in tables of equal width.
fn bands<'a>(overview: &'a Overview) -> Vec<Band<'a>> {
    let fits = overview.ops.len() <= MOST_COLUMNS;
    let groups = overview.ops.chunk_by(|a, b| fits || is_gradient(a) == is_gradient(b));
    let mut end = 0;
    let band = |ops: &'a [String]| {
        let span = end..end + ops.len();
        end = span.end;
        let rows = overview.rows.iter().map(|row| (row.dtype.as_str(), &row.cells[span.clone()]));
        let is_unaudited = |column: usize| rows.clone().all(|(_, cells)| cells[column].entries.is_empty());
        let columns = ops.iter().enumerate().map(|(column, op)| (op.as_str(), is_unaudited(column))).collect();
        Band { columns, rows: rows.filter(|(_, cells)| !cells.iter().all(Cell::is_empty)).collect() }
    };
    groups.flat_map(|ops| ops.chunks(ops.len().div_ceil(ops.len().div_ceil(MOST_COLUMNS)))).map(band).collect()
}

#[derive(Serialize)]
struct Section<'a> {
    dtype: &'a str,
    cell: &'a Cell<'a>,
    /// For each of the cell's entries.
    figures: Vec<Vec<Figure>>,
    throughput: Option<Figure>,
    trade_off: Option<Figure>,
    /// Subject, time per element or matrix, layout, size and threads, at the largest size of each.
    speeds: Vec<[String; 5]>,
    /// `element` or `matrix`.
    timed_item: &'static str,
}

impl<'a> Section<'a> {
    fn new((dtype, cell): (&'a str, &'a Cell<'a>)) -> Result<Self> {
        let of_record = |record| {
            let charts = [chart::error_map, chart::error_against_input, chart::histogram, chart::error_against_norm];
            charts.into_iter().filter_map(|chart| chart(record).transpose()).collect()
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
                [subject, time, printable(&timing.operands()), timing.extent(), timing.threads.to_string()]
            });
        Ok(Self {
            dtype,
            cell,
            figures: cell.entries.iter().map(|entry| of_record(entry.record)).collect::<Result<_>>()?,
            throughput: chart::throughput(&cell.timings)?,
            trade_off: chart::speed_against_error(&cell.entries)?,
            speeds: speeds.collect(),
            timed_item: if cell.timings.iter().any(|timing| timing.matrices.is_some()) { "matrix" } else { "element" },
        })
    }
}

/// Renders the report.
pub fn to_html(results: &Results) -> Result<String> {
    render(results, None)
}

pub fn render(results: &Results, against_baseline: Option<&Verdict>) -> Result<String> {
    let mut overview = Overview::new(results);
    let differences = against_baseline.map(|verdict| Differences::new(verdict, &mut overview));
    let sections: Vec<Section> = overview.cells().map(Section::new).collect::<Result<_>>()?;
    let Overview { title, headline, scope, is_clear, glossary, environments, .. } = &overview;
    let bands = bands(&overview);
    template::render(
        "report.html",
        context! { title, headline, scope, is_clear, glossary, environments, differences, bands, sections },
    )
}
