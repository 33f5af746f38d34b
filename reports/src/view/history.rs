//! Trends in words, and their steps as a table.

use crate::model::history::{Machine, Series, Trends};
use crate::notation::{change, measured, printable};
use crate::sequence::distinct;

/// The digits of a commit's hash: all of them, and as git abbreviates it.
const FULL_HASH: usize = 40;
const SHORT_HASH: usize = 7;

impl Machine {
    pub(crate) fn label(&self) -> String {
        let Self { name, cpu, isa, cores, platform } = self;
        let hardware = format!("{cpu}, {isa}, {cores} cores, {platform}");
        if name.is_empty() { hardware } else { format!("{name} ({hardware})") }
    }
}

impl Trends {
    pub(crate) fn benchmarks(&self) -> impl Iterator<Item = &[Series]> {
        self.series.chunk_by(|a, b| (&a.benchmark, &a.unit) == (&b.benchmark, &b.unit))
    }

    pub(crate) fn machines(&self) -> Vec<&Machine> {
        distinct(self.series.iter().map(|series| &series.machine))
    }

    pub(crate) fn headline(&self) -> String {
        let steps: usize = self.series.iter().map(|series| series.steps.len()).sum();
        let (benchmarks, commits, machines) = (self.benchmarks().count(), self.commits.len(), self.machines().len());
        format!("{steps} step(s) in {benchmarks} benchmark(s), over {commits} commit(s) on {machines} machine(s).")
    }

    /// A hash is cut as git cuts it.
    pub(crate) fn short_commit(&self, place: usize) -> String {
        let commit = &self.commits[place];
        let digits = commit.bytes().take_while(u8::is_ascii_hexdigit).count();
        printable(&if digits >= FULL_HASH {
            [&commit[..SHORT_HASH], &commit[digits..]].concat()
        } else {
            commit.clone()
        })
    }

    pub(crate) fn step_table(&self) -> Vec<Vec<String>> {
        let mut rows = vec![
            ["benchmark", "between", "before", "after", "time", "machine", "new toolchain"].map(String::from).into(),
        ];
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
}
