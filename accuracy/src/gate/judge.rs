//! The rules that decide one row of the gate.

use ulplab_reports::verdict::{Alert, Counts, Figures, Row, Status};
use ulplab_reports::{Grade, Record, fine_ulp_text, grouped, ulp_texts};

use super::changes::Changes;
use super::pairs::Pair;
use super::{draws, regions};
use crate::error::Result;
use crate::number::DType;
use crate::reference::References;
use crate::score::Oracle;

pub fn row(Pair { old, new }: &Pair, references: &References) -> Result<Option<Row>> {
    let measured = new.iter().flatten().next();
    let Some(record) = measured.or(old.as_ref()) else { return Ok(None) };
    let plain = |status, text: &str| (status, vec![Alert { text: text.into(), command: record.audit_command(0) }]);
    let (status, mut alerts) = match (old, new) {
        (Some(old), Some(Ok(new))) if old.limit_only => by_limit_alone(old, new),
        (Some(old), Some(Ok(new))) => compare(old, new, references)?,
        (_, Some(Err(reason))) => plain(Status::Incomparable, reason),
        (_, None) => plain(Status::Missing, "the results have no such audit"),
        (None, _) => plain(Status::Added, "the baseline has no such audit; --update adds it"),
    };
    // Results that were saved without a limit, or with a looser one, are held to the baseline's too.
    let as_in_baseline = measured.zip(old.as_ref()).filter(|_| !status.is_failure()).map(|(new, old)| Record {
        bound: old.bound,
        required: old.required,
        allow_flush: old.allow_flush,
        passed: None,
        ..new.clone()
    });
    let broken = measured.and_then(broken_bound).or_else(|| broken_bound(&as_in_baseline?));
    let status = if broken.is_some() { Status::Broken } else { status };
    alerts.splice(..0, broken);
    let Record { op, dtype, subject, .. } = record.clone();
    let figures =
        Figures::Accuracy { op, dtype, subject, old: old.as_ref().map(Counts::from), new: measured.map(Counts::from) };
    Ok(Some(Row { name: record.label(), status, figures, alerts }))
}

fn broken_bound(record: &Record) -> Option<Alert> {
    if let Some(required) = record.required.filter(|_| record.has_required_grade() == Some(false)) {
        let grade = record.grade.map_or("unknown", Grade::describe);
        let text = format!("its grade is {grade}, and must be {} or better", required.describe());
        return Some(Alert { text, command: record.audit_command(0) });
    }
    let bound = record.bound.filter(|_| record.passed == Some(false) || record.holds_bound() == Some(false))?;
    let text = match bound.correctly_rounded {
        true => "it is not correctly rounded, as it claims to be".into(),
        false => format!("it breaks its bound: {} at most, and right special values", bound.max_ulp),
    };
    Some(Alert { text, command: record.audit_command(0) })
}

fn differ(a: &Option<String>, b: &Option<String>) -> bool {
    a.is_some() && b.is_some() && a != b
}

fn by_limit_alone(old: &Record, new: &Record) -> (Status, Vec<Alert>) {
    match old.bound {
        None if old.required.is_none() => {
            (Status::Incomparable, vec!["it is gated on its limit alone, and has none".to_owned().into()])
        }
        _ if differ(&old.digest, &new.digest) => (Status::Changed, Vec::new()),
        _ => (Status::Unchanged, Vec::new()),
    }
}

fn other_inputs(old: &Record, new: &Record) -> Option<Alert> {
    let advice = match old.seed(0) != new.seed(0) || new.inputs == "given" {
        true => "use the same, or adopt these with check --update",
        false => "the baseline is from a release with another plan, so renew the row with check --update",
    };
    let [before, after] = [old, new].map(|record| format!("{} with seed {}", grouped(record.count), record.seed(0)));
    let text = format!("the inputs differ from the baseline's ({before}, now {after}); {advice}");
    (old.count != new.count || differ(&old.inputs_digest, &new.inputs_digest)).then(|| text.into())
}

fn compare(old: &Record, new: &Record, references: &References) -> Result<(Status, Vec<Alert>)> {
    if let Some(alert) = other_inputs(old, new) {
        return Ok((Status::Incomparable, vec![alert]));
    }
    if !new.draws.is_empty() {
        return Ok(draws::compare(old, new));
    }
    let regions = regions::Comparison::between(old, new)?;
    let (before, after) = (Counts::from(old), Counts::from(new));
    let has_only_more_probes = regions.is_none() && old.digest.is_some() && old.digest == new.plan_digest;
    let may_misround_more = has_only_more_probes || regions.as_ref().is_some_and(|regions| regions.has_mended);
    let (mut status, mut alerts) = (Status::Unchanged, Vec::new());
    for ((name, before), (_, after)) in before.named().into_iter().zip(after.named()).filter(|(a, b)| a.1 != b.1) {
        let rise = if name == "misrounded" && may_misround_more { Status::Unchanged } else { Status::Worse };
        status = status.min(if after < before { Status::Improved } else { rise });
        let [before, after] = if name == "max error" {
            ulp_texts([before, after])
        } else {
            [before, after].map(|count| grouped(count as u64))
        };
        alerts.push(format!("{name}: {before} → {after}").into());
    }
    // With the same results, another grade would only be another release's.
    if let Some((before, after)) = old.grade.zip(new.grade).filter(|(a, b)| a != b && differ(&old.digest, &new.digest))
    {
        status = if before.passes() && !after.passes() { Status::Worse } else { status };
        alerts.insert(0, format!("the grade: {} → {}", before.describe(), after.describe()).into());
    }
    if has_only_more_probes {
        let text = "the plan's results are the same, but the baseline does not count those of the probes; check --update adds them";
        alerts.push(Alert { text: text.into(), command: new.audit_command(0) });
        return Ok((if status == Status::Worse { status } else { Status::Incomparable }, alerts));
    }
    if alerts.is_empty()
        && !differ(&old.digest, &new.digest)
        && !regions.as_ref().is_some_and(|regions| regions.has_changed)
    {
        return Ok((status, alerts));
    }
    if let (true, Some(before), Some(after)) = (alerts.is_empty(), &old.digest, &new.digest) {
        alerts.push(format!("the outputs changed, and the figures did not: digest {before} → {after}").into());
    }
    let oracle = Oracle::of_record(new, references)?;
    let changes = oracle.as_ref().map(|oracle| Changes::between(old, new, oracle)).transpose()?.unwrap_or_default();
    // In so few bits every result matters, so a mended input does not pay for a spoilt one.
    let dtype: Option<DType> = new.result_dtype.as_ref().unwrap_or(&new.dtype).parse().ok();
    let is_narrow = new.matrices.is_empty() && dtype.is_some_and(|dtype| dtype.part_size() <= 2);
    let mut because = |status, text: &str| (alerts.push(text.to_owned().into()), status).1;
    let status = match (status, &regions) {
        (Status::Worse, _) => Status::Worse,
        _ if is_narrow && changes.worse_count > 0 => Status::Worse,
        (_, Some(regions)) if regions.is_worse() => Status::Worse,
        (Status::Unchanged, _) if is_narrow && !changes.is_complete => {
            because(Status::Worse, "too many results are wrong to list, so some may be newly so")
        }
        (_, None) if old.max_ulp > 1.0 && differ(&old.digest, &new.digest) => because(
            Status::Incomparable,
            "the baseline has no regions, so its largest error may hide new ones; renew it with check --update, on the kernel that it was made from",
        ),
        (Status::Unchanged, Some(regions)) if regions.has_mended => Status::Improved,
        (Status::Unchanged, _) => Status::Changed,
        (status, _) => status,
    };
    if status != Status::Improved {
        // A full list tells all that the regions would.
        let is_told = changes.is_complete && changes.worse_count > 0;
        alerts.extend(
            regions
                .filter(|_| !is_told)
                .map(|regions| regions.alerts(new, oracle.as_ref()))
                .transpose()?
                .into_iter()
                .flatten(),
        );
        alerts.extend(changes.alerts);
        alerts.extend(worst_matrix(new).filter(|_| {
            after.max_ulp > before.max_ulp || after.special_mismatches > 0 && before.special_mismatches == 0
        }));
    }
    if let (false, Some(command)) = (alerts.iter().any(|alert| alert.command.is_some()), new.audit_command(0)) {
        alerts
            .iter_mut()
            .take(1)
            .for_each(|alert| alert.command = Some(command.clone()).filter(|_| status != Status::Improved));
    }
    Ok((status, alerts))
}

fn worst_matrix(record: &Record) -> Option<Alert> {
    let case = record.worst_matrix()?;
    let outcome =
        case.fault.map_or_else(|| format!("{} u", fine_ulp_text(record.max_ulp)), |fault| fault.describe().into());
    let condition = case.condition.map_or(String::new(), |condition| format!(" and condition {condition:.1e}"));
    let alone = Record { families: vec![case.family.clone()], sizes: vec![case.size], ..record.clone() };
    let text = format!(
        "the worst is a {0}×{0} matrix of the family {1}, with norm {2:.2e}{condition}: {outcome}",
        case.size, case.family, case.norm
    );
    Some(Alert { text, command: alone.audit_command(0) })
}
