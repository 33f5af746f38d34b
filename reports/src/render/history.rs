//! Trends as charts on one page, and their steps as a table.

use minijinja::context;

use super::{tables, template};
use crate::chart::{self, Figure};
use crate::error::Result;
use crate::model::history::{Series, Trends};

impl Trends {
    /// The steps and a summary, for a terminal.
    pub fn to_text(&self) -> String {
        let steps = self.step_table();
        let table = if steps.len() > 1 { tables::table(&steps) + "\n" } else { String::new() };
        format!("{table}{}\n", self.headline())
    }

    /// One page that needs no network, with a chart for each benchmark. Those with a step come first.
    pub fn to_html(&self) -> Result<String> {
        let mut benchmarks: Vec<&[Series]> = self.benchmarks().collect();
        benchmarks.sort_by_key(|all| all.iter().all(|series| series.steps.is_empty()));
        let machines = self.machines();
        let figures: Vec<Figure> =
            benchmarks.iter().map(|all| chart::time_against_commit(self, all, &machines)).collect::<Result<_>>()?;
        template::render("history.html", context! { headline => self.headline(), steps => self.step_table(), figures })
    }
}
