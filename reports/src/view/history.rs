//! Trends in words, and their changes as a table.

use crate::model::history::{LEAST_POINTS, Machine, Point, Series, Step, Trends};
use crate::notation::{change, counted, listed, measured, printable};
use crate::sequence::distinct;

/// The digits of a commit's hash: all of them, and as git abbreviates it.
const FULL_HASH: usize = 40;
const SHORT_HASH: usize = 7;
/// A sentence names so many benchmarks.
const NAMED: usize = 3;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Step,
    Drift,
    Newest,
}

/// A change of any kind.
pub struct Move<'a> {
    pub series: &'a Series,
    kind: Kind,
    /// The last point before it, and the first after it.
    points: [usize; 2],
    ns: [f64; 2],
}

impl<'a> Move<'a> {
    fn all_of(series: &'a Series) -> Vec<Self> {
        let of_step = |kind, &Step { point, before_ns, after_ns }: &Step| Self {
            series,
            kind,
            points: [point - 1, point],
            ns: [before_ns, after_ns],
        };
        let drifts = series.changes.drifts.iter().map(|drift| Self {
            series,
            kind: Kind::Drift,
            points: drift.points,
            ns: [drift.before_ns, drift.after_ns],
        });
        let steps = series.changes.steps.iter().map(|step| of_step(Kind::Step, step));
        steps.chain(drifts).chain(series.changes.suspect.iter().map(|step| of_step(Kind::Newest, step))).collect()
    }

    fn ratio(&self) -> f64 {
        self.ns[1] / self.ns[0]
    }

    pub fn is_slower(&self) -> bool {
        self.ratio() > 1.0
    }

    fn ends(&self) -> [&'a Point; 2] {
        self.points.map(|place| &self.series.points[place])
    }

    fn words(&self) -> String {
        let direction = if self.is_slower() { "slower" } else { "faster" };
        match self.kind {
            Kind::Step => format!("a step {direction}"),
            Kind::Newest => "its last run looks slower".into(),
            Kind::Drift => {
                let rate = self.ratio().powf(1.0 / (self.points[1] - self.points[0]) as f64);
                format!("drifts {direction}, {} a commit", change(rate))
            }
        }
    }
}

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

    /// The slowdowns first, the largest of them first, and then the gains in the same way.
    pub(crate) fn moves(&self) -> Vec<Move<'_>> {
        let mut moves: Vec<Move> = self.series.iter().flat_map(Move::all_of).collect();
        let size = |each: &Move| each.ratio().ln().abs();
        moves.sort_by(|a, b| b.is_slower().cmp(&a.is_slower()).then(size(b).total_cmp(&size(a))));
        moves
    }

    /// The conclusion, a sentence an entry.
    pub(crate) fn conclusion(&self) -> Vec<String> {
        let moves = self.moves();
        let count = |is_slower: bool| moves.iter().filter(|each| each.is_slower() == is_slower).count();
        let scope = format!(
            "in {}, over {} on {}",
            counted(self.benchmarks().count(), "benchmark"),
            counted(self.commits.len(), "commit"),
            counted(self.machines().len(), "machine")
        );
        let short = self.series.iter().filter(|series| series.points.len() < LEAST_POINTS);
        let need = format!("It takes {LEAST_POINTS} commits on one machine to tell a change from noise.");
        if short.clone().count() == self.series.len() {
            return vec![format!("There are too few commits to look for changes {scope}."), need];
        }
        let mut sentences =
            vec![format!("{} and {} {scope}.", counted(count(true), "slowdown"), counted(count(false), "gain"))];
        let is_at_the_head =
            |each: &&Move| each.kind == Kind::Newest && each.ends()[1].commit + 1 == self.commits.len();
        sentences.extend(moves.iter().find(is_at_the_head).map(|worst| {
            let (commit, benchmark) = (self.short_commit(worst.ends()[1].commit), printable(&worst.series.benchmark));
            let change = change(worst.ratio());
            format!("The newest commit, {commit}, is suspect: {benchmark} is at {change}. Run it again to be sure.")
        }));
        let short: Vec<String> = short.map(|series| printable(&series.benchmark)).collect();
        if !short.is_empty() {
            let names = listed(&distinct(short.into_iter()), NAMED);
            sentences.push(format!("There are too few commits for {names} on at least one machine. {need}"));
        }
        sentences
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

    /// A heading, and a row for each of the [`moves`](Self::moves).
    pub(crate) fn change_table(&self) -> Vec<Vec<String>> {
        let heading = ["time", "benchmark", "change", "between", "before", "after", "machine", "new toolchain"];
        let row = |each: Move| {
            let (Series { benchmark, unit, machine, .. }, [before, after]) = (each.series, each.ends());
            vec![
                change(each.ratio()),
                printable(benchmark),
                each.words(),
                format!("{}..{}", self.short_commit(before.commit), self.short_commit(after.commit)),
                measured(each.ns[0], unit.as_deref()),
                measured(each.ns[1], unit.as_deref()),
                printable(&machine.label()),
                printable(if before.toolchain == after.toolchain { "" } else { &after.toolchain }),
            ]
        };
        [heading.map(String::from).into()].into_iter().chain(self.moves().into_iter().map(row)).collect()
    }

    /// For each commit, its name and what one benchmark's series measured there.
    pub(crate) fn values(&self, all: &[Series]) -> Vec<String> {
        let line = |commit: usize| {
            let value = |series: &Series| {
                let point = series.points.binary_search_by_key(&commit, |point| point.commit);
                point.map_or("–".into(), |place| measured(series.points[place].ns, series.unit.as_deref()))
            };
            format!("{}: {}", self.short_commit(commit), all.iter().map(value).collect::<Vec<_>>().join(", "))
        };
        (0..self.commits.len()).map(line).collect()
    }
}
