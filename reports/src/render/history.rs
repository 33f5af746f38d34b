//! Trends as charts on one page, and their changes as a table.

use minijinja::context;

use super::{tables, template};
use crate::chart;
use crate::error::Result;
use crate::model::history::{Series, Trends};
use crate::notation::{listed, printable};

impl Trends {
    /// The changes and the conclusion, for a terminal.
    pub fn to_text(&self) -> String {
        let changes = self.change_table();
        let table = if changes.len() > 1 { tables::table(&changes) + "\n" } else { String::new() };
        format!("{table}{}\n", self.conclusion().join("\n"))
    }

    /// One page that needs no network, with a chart for each benchmark. They come in the order of their changes.
    pub fn to_html(&self) -> Result<String> {
        let (moves, machines) = (self.moves(), self.machines());
        let mut benchmarks: Vec<&[Series]> = self.benchmarks().collect();
        benchmarks.sort_by_cached_key(|all| {
            moves.iter().position(|each| each.series.benchmark == all[0].benchmark).unwrap_or(moves.len())
        });
        let chart = |all: &&[Series]| Ok((chart::time_against_commit(self, all, &machines)?, self.values(all)));
        let charts: Vec<_> = benchmarks.iter().map(chart).collect::<Result<_>>()?;
        let names: Vec<String> = benchmarks.iter().map(|all| printable(&all[0].benchmark)).collect();
        let newest = self.commits.len().checked_sub(1).map(|place| self.short_commit(place));
        let title = format!("Speed of {} up to {}", listed(&names, 1), newest.unwrap_or_default());
        let slowdowns = moves.iter().filter(|each| each.is_slower()).count();
        let (conclusion, changes) = (self.conclusion(), self.change_table());
        template::render("history.html", context! { title, conclusion, changes, slowdowns, charts })
    }
}
