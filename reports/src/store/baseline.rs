//! A results file cut down to what the accuracy gate compares: one line an audit, and nothing about the machine.

use serde_json::{Map, Value, json};

use crate::model::{Case, Environment, FORMAT, Finding, Record, Results};
use crate::notation::six_decimals;

/// Fields that differ between machines, or that only a report needs.
const LEFT_OUT: &[&str] = &[
    "signal_to_noise",
    "allowance_used",
    "step_bits",
    "footnotes",
    "worst_beyond",
    "arrays",
    "plan_digest",
    "region_examples",
    "subject_version",
    "gpu",
    "isa",
    "mean_error",
    "percentiles",
    "hot_ranges",
    "worst",
    "faults",
    "findings",
    "histogram",
    "profile",
    "error_map",
    "distances",
    "environment",
];

impl Results {
    /// Whether it holds more than a baseline does, which [`to_baseline`](Self::to_baseline) would drop.
    pub fn is_more_than_a_baseline(&self) -> bool {
        let bare = Environment { seed: self.environment.seed, ..Environment::default() };
        self.environment != bare
            || !self.timings.is_empty()
            || self.results.iter().any(|record| !record.histogram.is_empty())
    }

    /// The text of a baseline. It is a results file too, and equal results give equal bytes on any machine.
    pub fn to_baseline(&self) -> String {
        let seed = self.environment.seed;
        let rows: Vec<String> = self.results.iter().map(|record| row(record, seed).to_string()).collect();
        let head = format!(r#""format": {FORMAT}, "environment": {{"seed": {seed}}}"#);
        format!("{{{head}, \"results\": [\n{}\n]}}\n", rows.join(",\n"))
    }
}

fn row(record: &Record, file_seed: u64) -> Value {
    let matrices = record.worst_matrix().cloned().into_iter().collect();
    let short = Record { max_ulp: six_decimals(record.max_ulp), matrices, ..record.clone() };
    let mut fields: Map<String, Value> = serde_json::from_value(json!(short)).expect("a record is an object");
    fields.retain(|key, _| !LEFT_OUT.contains(&key.as_str()));
    if let Some(Case { input_bits, result_bits, .. }) = record.worst.first().filter(|_| record.draws.is_empty()) {
        fields.insert("worst".into(), json!([{"input_bits": input_bits, "result_bits": result_bits}]));
    }
    if !record.findings.is_empty() {
        fields.insert("findings".into(), record.findings.iter().map(kind_of).collect());
    }
    let seed = record.seed(file_seed);
    if seed != file_seed {
        fields.insert("environment".into(), json!({"seed": seed}));
    }
    fields.into()
}

fn kind_of(Finding { kind, footnote, .. }: &Finding) -> Value {
    if *footnote { json!({"kind": kind, "footnote": true}) } else { json!({"kind": kind}) }
}
