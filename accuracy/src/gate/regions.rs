//! Compares two audits region by region.

use std::collections::BTreeMap;

use ulplab_reports::verdict::Alert;
use ulplab_reports::{Case, Record, grouped, ulp_text};

use super::changes::describe_input;
use crate::audit::{parse_list, region_name};
use crate::error::{Error, Result};
use crate::score::{Figures, Oracle, Regional, Sample};

/// How many regions an alert names.
const NAMED: usize = 3;
/// The error that a mended fault may always leave behind.
const AFTER_A_FAULT: f64 = 4.0;

pub struct Comparison {
    /// Whether some region lost an error too large for a mere change in the order of roundings.
    pub has_mended: bool,
    /// The worst first, each with its figures before and after.
    worse: Vec<(String, [Figures; 2])>,
    pub has_changed: bool,
}

/// None for a record that has wrong results and does not say where.
fn figures_of(record: &Record) -> Result<Option<BTreeMap<String, Figures>>> {
    let Some(text) = &record.regions else { return Ok(record.is_flawless().then(BTreeMap::new)) };
    let regional = Regional::parse(text).ok_or_else(|| Error::Damaged { audit: record.label(), field: "regions" })?;
    Ok(Some(regional.0.into_iter().collect()))
}

impl Comparison {
    /// None unless both records have their regions.
    pub fn between(old: &Record, new: &Record) -> Result<Option<Self>> {
        let (Some(before), Some(after)) = (figures_of(old)?, figures_of(new)?) else { return Ok(None) };
        // What correct rounding may cost.
        let least = if new.matrices.is_empty() { 0.5 } else { 1.0 };
        let both = |name: &String| {
            [&before, &after].map(|all| {
                let figures = all.get(name).copied().unwrap_or_default();
                Figures { error: figures.error.max(least), ..figures }
            })
        };
        let is_far_above = |a: Figures, b: Figures| a.error > b.error + b.error.min(1.0).max(b.error / 4.0);
        let has_shrunk = |[old, new]: &[Figures; 2]| old.error > 2.0 * new.error + 1.0;
        let has_mended = before.keys().map(both).any(|pair| has_shrunk(&pair) || pair[0].faults > pair[1].faults);
        // A fault that is mended leaves an error where none was measured, like those that the other mends leave.
        let remains = before.keys().map(both).filter(has_shrunk).map(|[_, new]| 2.0 * new.error);
        let after_a_fault = remains.fold(AFTER_A_FAULT, f64::max);
        // Another method moves every region's error a little. That is the price of a real gain, and otherwise a loss.
        let is_worse = |[old, new]: [Figures; 2]| {
            let has_risen = if has_mended { is_far_above(new, old) } else { new.error > old.error };
            new.faults > old.faults || has_risen && (new.faults == old.faults || new.error > after_a_fault)
        };
        let mut worse: Vec<_> =
            after.keys().map(|name| (name.clone(), both(name))).filter(|(_, pair)| is_worse(*pair)).collect();
        let harm =
            |[old, new]: &[Figures; 2]| if new.faults > old.faults { f64::INFINITY } else { new.error / old.error };
        worse.sort_by(|a, b| harm(&b.1).total_cmp(&harm(&a.1)));
        Ok(Some(Self { has_mended, worse, has_changed: before != after }))
    }

    pub fn is_worse(&self) -> bool {
        !self.worse.is_empty()
    }

    /// Each names an input only if that is surely worse than it was.
    pub fn alerts(&self, new: &Record, oracle: Option<&Oracle>) -> Result<Vec<Alert>> {
        let examples = oracle.zip(new.region_examples.as_ref()).and_then(|(oracle, text)| parse_list(text, oracle));
        let cases_in = |name: &str| -> Result<Vec<Case>> {
            let (Some(oracle), Some(examples)) = (oracle, &examples) else { return Ok(Vec::new()) };
            let inside = examples.iter().filter(|(point, _)| region_name(point, oracle) == name);
            inside.map(|(point, &got)| oracle.case(&Sample { point: point.clone(), got })).collect()
        };
        let alert = |(name, [before, after]): &(String, [Figures; 2])| {
            let (unit, has_faults) = (if new.matrices.is_empty() { "ULP" } else { "u" }, after.faults > before.faults);
            let change = match has_faults {
                true => format!("faults: {} → {}", grouped(before.faults), grouped(after.faults)),
                false => {
                    format!("max error: up to {} → up to {} {unit}", ulp_text(before.error), ulp_text(after.error))
                }
            };
            let is_new = |case: &Case| case.error_ulp.map_or(before.faults == 0, |_| !has_faults);
            let case = cases_in(name)?.into_iter().find(is_new);
            let example = case.as_ref().map_or(String::new(), |case| format!("; {}", describe_input(new, case, None)));
            let command = case.map(|case| new.reproduce_command(&case));
            Ok(Alert { text: format!("in the region {name}, {change}{example}"), command })
        };
        let mut alerts: Vec<Alert> = self.worse.iter().take(NAMED).map(alert).collect::<Result<_>>()?;
        alerts.extend(
            (self.worse.len() > NAMED).then(|| format!("{} more regions are worse", self.worse.len() - NAMED).into()),
        );
        Ok(alerts)
    }
}
