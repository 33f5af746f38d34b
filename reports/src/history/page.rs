//! Trends as charts on one page, and their steps as a table.

use minijinja::context;

use super::{Machine, Series, Trends};
use crate::chart::{Axis, Mark, draw};
use crate::distinct::distinct;
use crate::figures::{Figure, plain};
use crate::ink::Ink;
use crate::notation::{change, measured, printable, time_unit};
use crate::{Result, tables, template};

/// How many commits an axis names.
const TICKS: usize = 4;
/// At most so many points of a series get its shape.
const DOTS: usize = 20;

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
        let figures: Vec<Figure> = benchmarks.iter().map(|all| self.figure(all, &machines)).collect::<Result<_>>()?;
        template::render("history.html", context! { headline => self.headline(), steps => self.step_table(), figures })
    }

    fn benchmarks(&self) -> impl Iterator<Item = &[Series]> {
        self.series.chunk_by(|a, b| (&a.benchmark, &a.unit) == (&b.benchmark, &b.unit))
    }

    fn machines(&self) -> Vec<&Machine> {
        distinct(self.series.iter().map(|series| &series.machine))
    }

    fn headline(&self) -> String {
        let steps: usize = self.series.iter().map(|series| series.steps.len()).sum();
        let (benchmarks, commits, machines) = (self.benchmarks().count(), self.commits.len(), self.machines().len());
        format!("{steps} step(s) in {benchmarks} benchmark(s), over {commits} commit(s) on {machines} machine(s).")
    }

    /// A hash is cut as git cuts it.
    fn short_commit(&self, place: usize) -> String {
        let commit = &self.commits[place];
        let digits = commit.bytes().take_while(u8::is_ascii_hexdigit).count();
        printable(&if digits >= 40 { [&commit[..7], &commit[digits..]].concat() } else { commit.clone() })
    }

    fn step_table(&self) -> Vec<Vec<String>> {
        let mut rows =
            vec![tables::strings(["benchmark", "between", "before", "after", "time", "machine", "new toolchain"])];
        for Series { benchmark, unit, machine, points, steps } in &self.series {
            rows.extend(steps.iter().map(|step| {
                let [last, first] = [&points[step.point - 1], &points[step.point]];
                vec![
                    printable(benchmark),
                    format!("{}..{}", self.short_commit(last.commit), self.short_commit(first.commit)),
                    measured(step.before_ns, unit.as_deref()),
                    measured(step.after_ns, unit.as_deref()),
                    change(step.after_ns / step.before_ns),
                    printable(&machine.label()),
                    printable(if first.toolchain == last.toolchain { "" } else { &first.toolchain }),
                ]
            }));
        }
        rows
    }

    fn figure(&self, all: &[Series], machines: &[&Machine]) -> Result<Figure> {
        let count = self.commits.len();
        let places = distinct((0..TICKS).map(|tick| count * (2 * tick + 1) / (2 * TICKS)));
        let tick = |place: usize| (place as f64, self.short_commit(place).chars().take(8).collect());
        let x = Axis {
            title: "commit".into(),
            range: -0.5..count as f64 - 0.5,
            ticks: places.into_iter().map(tick).collect(),
        };
        let longest = all.iter().flat_map(|series| &series.points).map(|point| point.ns).fold(0.0, f64::max);
        let (scale, unit) = all[0].unit.as_deref().map_or(time_unit(longest), |unit| (1.0, unit));
        let y = Axis::new(format!("{} per iteration", printable(unit)), 0.0..1.1 * longest / scale, 0.0, plain);

        let (mut marks, mut legend) = (Vec::new(), Vec::new());
        for Series { machine, points, steps, .. } in all {
            let ink = Ink::Series(machines.iter().position(|&known| known == machine).unwrap_or(0));
            for step in steps {
                let across = (points[step.point - 1].commit + points[step.point].commit) as f64 / 2.0;
                marks.push((Mark::Line(vec![(across, 0.0), (across, y.range.end)]), Ink::Guide));
            }
            let line: Vec<(f64, f64)> = points.iter().map(|point| (point.commit as f64, point.ns / scale)).collect();
            let dotted = line.iter().step_by(line.len().div_ceil(DOTS).max(1));
            marks.extend(dotted.map(|&(across, up)| (Mark::Dot(across, up), ink)));
            marks.push((Mark::Line(line), ink));
            legend.push(ink.dot_key(&printable(&machine.label())));
        }
        Ok(Figure { caption: printable(&all[0].benchmark), svg: draw(&x, &y, &marks)?, legend })
    }
}
