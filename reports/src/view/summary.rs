//! A record in words, shared by the terminal, the Markdown and the page.

use serde::Serialize;

use super::grade::{GradeSummary, place};
use super::matrices::MatrixTables;
use crate::model::{ArrayRead, Case, FaultCount, Finding, Grade, HotRange, Limit, Record, Settings};
use crate::notation::{beside, fine_ulp_text, grouped, printable, ulp_text};

/// From here up, the threshold of a hot range is written with an exponent.
const LEAST_WITH_EXPONENT: f64 = 1e4;

#[derive(Serialize)]
pub struct Summary {
    pub op: String,
    /// Its parameters, steps and shapes, after a comma, if any were named.
    pub terms: String,
    /// With the result's dtype where that differs.
    pub dtype: String,
    pub subject: String,
    /// The subject and all its settings.
    pub run: String,
    pub grade: Option<GradeSummary>,
    /// `pass`, `FAIL` or `no bound`.
    pub verdict: &'static str,
    /// Marked ≥ if sampled.
    pub max_ulp: String,
    pub fine_max_ulp: String,
    /// `ULP`, or `u` for matrices.
    pub unit: &'static str,
    pub bound: String,
    /// `exhaustive` or `sampled`.
    pub coverage: &'static str,
    pub count: String,
    pub plan: String,
    pub misrounded: String,
    pub special: String,
    pub flushed: String,
    /// The arrays that were read, the mean, the percentiles and where errors gather, each after its label.
    pub statistics: Vec<[String; 2]>,
    pub findings: Vec<FindingSummary>,
    /// Runs the audit again, if the command line can.
    pub command: Option<String>,
    /// The largest errors and one example of each fault, the most harmful first.
    pub cases: Vec<CaseSummary>,
    pub matrices: Option<MatrixTables>,
}

#[derive(Serialize)]
pub struct FindingSummary {
    pub kind: String,
    pub is_footnote: bool,
    /// The evidence and the example.
    pub text: String,
}

#[derive(Serialize)]
pub struct CaseSummary {
    /// The error, or the fault and its count.
    pub error: String,
    pub is_fault: bool,
    pub inputs: String,
    pub bits: String,
    pub result: String,
    pub rounded: String,
    pub command: String,
}

/// The subject, its mode unless that is the default, and where it ran unless that is the CPU.
pub fn subject_label(subject: &str, settings: &Settings) -> String {
    let mode = settings.mode.as_deref().filter(|&mode| mode != "accurate");
    let place = settings.place().map(|place| format!("({place})"));
    printable(&[Some(subject), mode, place.as_deref()].into_iter().flatten().collect::<Vec<_>>().join(" "))
}

impl Summary {
    pub fn new(record: &Record, seed: u64) -> Self {
        let at_least = if record.is_conclusive() { "" } else { "≥ " };
        let Settings { backend, isa, mode, overflow, .. } = &record.settings;
        let overflow = overflow.as_ref().map(|policy| format!("overflow {policy}"));
        let place = record.settings.place();
        let settings: Vec<&str> = [&record.subject_version, backend, &place, isa, mode, &overflow]
            .into_iter()
            .flatten()
            .map(String::as_str)
            .collect();
        let settings = if settings.is_empty() { String::new() } else { format!(" ({})", settings.join(", ")) };
        let within =
            if record.ranges.is_empty() { String::new() } else { format!(" within {}", record.ranges.join(", ")) };
        let shard =
            record.shard.as_ref().map_or(String::new(), |shard| format!(", shard {}/{}", shard.index, shard.of));
        let dtype = match (record.operand_formats.join(","), &record.result_dtype) {
            (formats, result) if !formats.is_empty() => {
                format!("{formats} → {}", result.as_ref().unwrap_or(&record.dtype))
            }
            (_, Some(result)) => format!("{} → {result}", record.operand_dtype_list()),
            _ => record.operand_dtype_list(),
        };
        let matrices = MatrixTables::new(record);
        let unit = if matrices.is_some() { "u" } else { "ULP" };
        let elementwise = |count: u64| if matrices.is_some() { "–".into() } else { grouped(count) };
        // An error above its bound must not read as equal to it.
        let largest = |text: fn(f64) -> String| match record.bound {
            Some(Limit { max_ulp, .. }) if record.max_ulp > max_ulp => {
                beside(record.max_ulp, max_ulp, text(record.max_ulp))
            }
            _ => text(record.max_ulp),
        };
        Self {
            op: printable(&record.op),
            grade: GradeSummary::new(record),
            dtype: printable(&dtype),
            unit,
            terms: printable(
                &Some(record.terms())
                    .filter(|terms| !terms.is_empty())
                    .map_or(String::new(), |terms| format!(", {terms}")),
            ),
            subject: subject_label(&record.subject, &record.settings),
            run: printable(&format!("{}{settings}", record.subject)),
            verdict: record.passed.map_or("no bound", |passed| if passed { "pass" } else { "FAIL" }),
            max_ulp: format!("{at_least}{}", largest(ulp_text)),
            fine_max_ulp: format!("{at_least}{}", largest(fine_ulp_text)),
            bound: bound(record, unit),
            coverage: match (record.exhaustive, record.ranges.is_empty()) {
                (true, true) => "exhaustive",
                (true, false) => "exhaustive in range",
                (false, _) => "sampled",
            },
            count: grouped(record.count),
            plan: printable(&format!("{}{within}{shard}", record.inputs)),
            statistics: statistics(record),
            findings: record.findings.iter().map(|finding| FindingSummary::new(finding, record)).collect(),
            misrounded: elementwise(record.misrounded),
            special: grouped(record.special_mismatches),
            flushed: elementwise(record.flushed),
            command: record.audit_command(seed),
            cases: cases(record),
            matrices,
        }
    }
}

fn cases(record: &Record) -> Vec<CaseSummary> {
    // They are footnotes if the kernel passes with them.
    let are_faults_harmless = record.passed != Some(false) && record.grade.is_some_and(Grade::passes);
    let of_fault = |fault: &FaultCount| CaseSummary {
        error: format!("{} × {}", grouped(fault.count), fault.kind.describe()),
        is_fault: !are_faults_harmless,
        ..CaseSummary::new(&fault.example, record)
    };
    let faults: Vec<CaseSummary> = record.faults.iter().map(of_fault).collect();
    let largest: Vec<CaseSummary> = record.worst.iter().map(|case| CaseSummary::new(case, record)).collect();
    let lists = if are_faults_harmless { [largest, faults] } else { [faults, largest] };
    let mut cases: Vec<CaseSummary> = lists.into_iter().flatten().collect();
    if let Some(beyond) = record.worst_beyond.as_ref().map(|case| CaseSummary::new(case, record)) {
        let known = cases.iter().position(|case| (&case.inputs, &case.result) == (&beyond.inputs, &beyond.result));
        let mut first = known.map_or(beyond, |place| cases.remove(place));
        if first.error.is_empty() {
            first.error = "beyond rounding".into();
        }
        cases.insert(0, CaseSummary { is_fault: true, ..first });
    }
    cases
}

fn bound(record: &Record, unit: &str) -> String {
    let limit = record.bound.map(|limit| match limit {
        Limit { correctly_rounded: true, .. } => "correctly rounded".into(),
        Limit { max_ulp, .. } => format!("≤ {max_ulp} {unit}"),
    });
    let grade = record.required.map(|grade| format!("the grade {}", grade.describe()));
    limit.into_iter().chain(grade).reduce(|limit, grade| format!("{limit}, and {grade}")).unwrap_or("none".into())
}

fn statistics(record: &Record) -> Vec<[String; 2]> {
    let mean =
        record.mean_error.map(|mean| format!("{}{} ULP", if mean < 0.0 { "−" } else { "+" }, ulp_text(mean.abs())));
    let percentiles: Vec<String> =
        record.percentiles.iter().map(|each| format!("{} % ≤ {}", each.percent, ulp_text(each.up_to))).collect();
    let range = |HotRange { operand, from, to, above_ulp, inside, count }: &HotRange| {
        let above = if *above_ulp < LEAST_WITH_EXPONENT { above_ulp.to_string() } else { ulp_text(*above_ulp) };
        let text = format!(
            "{operand} in {from}..{to} has {} of the {} errors from {above} ULP up",
            grouped(*inside),
            grouped(*count)
        );
        ("errors gather", Some(printable(&text)))
    };
    let spread =
        [("mean of got − exact", mean), ("percentiles", (!percentiles.is_empty()).then(|| percentiles.join(", ")))];
    let read = |ArrayRead { role, source, dtype, shape }: &ArrayRead| {
        ("read", Some(printable(&format!("{role} from {source}, as {dtype}{shape:?}"))))
    };
    (record.arrays.iter().map(read))
        .chain(super::quantization::statistics(record))
        .chain(spread)
        .chain(record.hot_ranges.iter().map(range))
        .filter_map(|(label, text)| Some([label.into(), text?]))
        .collect()
}

impl FindingSummary {
    fn new(finding: &Finding, record: &Record) -> Self {
        let example = finding.example.as_ref().map_or(String::new(), |case| {
            let CaseSummary { inputs, result, rounded, .. } = CaseSummary::new(case, record);
            let is_name = record.op.chars().all(|c| c.is_alphanumeric() || c == '_');
            let call = if is_name && case.index.is_none() { format!("{}({inputs})", record.op) } else { inputs };
            format!(" For example, {call} gives {result}, and should give {rounded}.")
        });
        Self {
            kind: printable(&finding.kind),
            is_footnote: finding.footnote,
            text: printable(&format!("{}{example}", finding.detail)),
        }
    }
}

impl CaseSummary {
    fn new(case: &Case, record: &Record) -> Self {
        Self {
            error: case.error_ulp.map_or(String::new(), |error| format!("{} ULP", fine_ulp_text(error))),
            is_fault: false,
            inputs: printable(&place(case)),
            bits: printable(&case.input_bits.join(" ")),
            result: printable(&case.result),
            rounded: printable(&case.rounded),
            command: record.explain_command(case),
        }
    }
}

impl Record {
    /// The parameters, steps and shapes that were named, in words.
    pub fn terms(&self) -> String {
        let steps = self.steps.iter().map(|steps| format!("steps of {steps}"));
        let shapes = self.shapes.iter().map(|shape| format!("{shape:?}"));
        self.parameters.iter().cloned().chain(steps).chain(shapes).collect::<Vec<_>>().join(", ")
    }

    /// The op, the dtype, the subject, and whatever else is not the default.
    pub fn label(&self) -> String {
        let Summary { op, dtype, subject, plan, terms, .. } = Summary::new(self, 0);
        let is_usual = ["", "auto", "families", "draws", "given"].contains(&plan.as_str());
        format!("{op} {dtype} {subject}{terms}{}", if is_usual { String::new() } else { format!(", {plan}") })
    }

    /// The subject of a [`label`](Self::label), with the mode and place that follow its name there.
    pub(crate) fn subject_in_label(label: &str, subject: &str) -> String {
        let subject = printable(subject);
        let word = format!(" {subject}");
        let mut rests = label.match_indices(&word).map(|(start, _)| &label[start + word.len()..]);
        let rest = rests.find(|rest| rest.is_empty() || rest.starts_with([' ', ','])).unwrap_or("");
        format!("{subject}{}", rest.split_once(", ").map_or(rest, |(settings, _plan)| settings))
    }
}
