//! Interleaved timing. A shared machine's speed drifts within seconds, so only neighbouring runs compare.

use std::time::Duration;

use ulplab_reports::{Settings, Timing};

use crate::error::Result;
use crate::values::Values;
use crate::workload::Workload;

/// Makes so many calls, after one that refills the caches, and gives the time that they took.
pub type Timer<'a> = Box<dyn FnMut(u32) -> Result<Duration> + 'a>;

/// Anything that can take a turn: a [`Subject`](crate::Subject), or a kernel from outside.
pub trait Timed {
    /// Its name in the timing.
    fn name(&self) -> String;
    /// Where and how it does this work.
    fn settings(&self, workload: &Workload) -> Result<Settings>;
    /// The threads that it may use for it.
    fn threads(&self, workload: &Workload) -> usize;
    /// Makes it ready, with the workload's [`operands`](Workload::operands) for this seed.
    fn timer(&self, workload: &Workload, seed: u64) -> Result<Timer<'_>>;
}

/// How long a measurement goes on.
#[derive(Clone, Copy, Debug)]
pub struct Effort {
    rounds: usize,
    turn: Duration,
}

impl Effort {
    /// 5 rounds of 0.2 ms a subject, as in a report.
    pub const QUICK: Self = Self { rounds: 5, turn: Duration::from_micros(200) };
    /// 31 rounds of 2 ms a subject.
    pub const THOROUGH: Self = Self { rounds: 31, turn: Duration::from_millis(2) };

    /// The same turns for another number of rounds, at least one.
    #[must_use]
    pub fn with_rounds(self, rounds: usize) -> Self {
        Self { rounds: rounds.max(1), ..self }
    }
}

struct Runner<'a> {
    timer: Timer<'a>,
    calls_per_turn: u32,
    ns_per_call: Vec<f64>,
}

impl<'a> Runner<'a> {
    fn new(timer: Timer<'a>, turn: Duration) -> Result<Self> {
        let mut runner = Self { timer, calls_per_turn: 1, ns_per_call: Vec::new() };
        while runner.turn()? < turn {
            runner.calls_per_turn *= 2;
        }
        Ok(runner)
    }

    fn turn(&mut self) -> Result<Duration> {
        (self.timer)(self.calls_per_turn)
    }
}

/// Times each subject on the same data, in turns. The timings are in the subjects' order.
pub fn time<S: Timed>(workload: &Workload, subjects: &[S], effort: Effort, seed: u64) -> Result<Vec<Timing>> {
    race(&subjects.iter().map(|subject| (workload, subject)).collect::<Vec<_>>(), effort, seed)
}

/// [`time`] for subjects that each have work of their own.
pub fn race<S: Timed>(entrants: &[(&Workload, &S)], effort: Effort, seed: u64) -> Result<Vec<Timing>> {
    let runners = entrants.iter().map(|(workload, subject)| Runner::new(subject.timer(workload, seed)?, effort.turn));
    let mut runners: Vec<Runner> = runners.collect::<Result<_>>()?;
    for _ in 0..effort.rounds {
        for runner in &mut runners {
            let elapsed = runner.turn()?;
            runner.ns_per_call.push(elapsed.as_nanos() as f64 / f64::from(runner.calls_per_turn));
        }
    }
    let timing = |(&(workload, subject), runner): (&(&Workload, &S), Runner)| {
        let mut sorted = runner.ns_per_call.clone();
        sorted.sort_by(f64::total_cmp);
        let [lower, median, upper] = [1, 2, 3].map(|quarter| sorted[effort.rounds * quarter / 4]);
        Ok(Timing {
            op: workload.op().into(),
            dtype: workload.dtype.to_string(),
            subject: subject.name(),
            settings: subject.settings(workload)?,
            layout: workload.layout.to_string(),
            values: (workload.values != Values::Ordinary).then(|| workload.values.to_string()),
            size: workload.size(),
            matrices: workload.matrices,
            threads: subject.threads(workload),
            ns_per_call: median,
            ns_per_element: median / workload.size as f64,
            ns_quartiles: [lower, upper],
            rounds: effort.rounds,
            ns_by_round: runner.ns_per_call,
            ..Timing::default()
        })
    };
    entrants.iter().zip(runners).map(timing).collect()
}
