//! Interleaved timing. A shared machine's speed drifts within seconds, so only neighbouring runs compare.

use std::time::Duration;

use ulplab_kernels::Device;
use ulplab_reports::Timing;

use crate::{Call, Result, Subject, Workload};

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

struct Runner {
    call: Call,
    device: Device,
    calls_per_turn: u32,
    ns_per_call: Vec<f64>,
}

impl Runner {
    fn new(call: Call, device: Device, turn: Duration) -> Result<Self> {
        let mut runner = Self { call, device, calls_per_turn: 1, ns_per_call: Vec::new() };
        while runner.turn()? < turn {
            runner.calls_per_turn *= 2;
        }
        Ok(runner)
    }

    fn turn(&mut self) -> Result<Duration> {
        // The first call refills the caches that the previous subject took.
        (self.call)()?;
        self.device.time(|| (0..self.calls_per_turn).try_for_each(|_| (self.call)()))
    }
}

/// Times each subject on the same data, in turns. The timings are in the subjects' order.
pub fn time(workload: &Workload, subjects: &[Subject], effort: Effort, seed: u64) -> Result<Vec<Timing>> {
    let runner = |subject: &Subject| Runner::new(subject.prepare(workload, seed)?, workload.device, effort.turn);
    let mut runners: Vec<Runner> = subjects.iter().map(runner).collect::<Result<_>>()?;
    for _ in 0..effort.rounds {
        for runner in &mut runners {
            let elapsed = runner.turn()?;
            runner.ns_per_call.push(elapsed.as_nanos() as f64 / f64::from(runner.calls_per_turn));
        }
    }
    let timing = |(subject, mut runner): (&Subject, Runner)| {
        runner.ns_per_call.sort_by(f64::total_cmp);
        let [lower, median, upper] = [1, 2, 3].map(|quarter| runner.ns_per_call[effort.rounds * quarter / 4]);
        Ok(Timing {
            op: workload.op().into(),
            dtype: workload.dtype.to_string(),
            subject: subject.name().into(),
            settings: subject.settings(workload.device)?,
            layout: workload.layout.to_string(),
            size: workload.size(),
            matrices: workload.matrices,
            threads: subject.threads(workload.device),
            ns_per_call: median,
            ns_per_element: median / workload.size as f64,
            ns_quartiles: [lower, upper],
            rounds: effort.rounds,
            environment: None,
        })
    };
    subjects.iter().zip(runners).map(timing).collect()
}
