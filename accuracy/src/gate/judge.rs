//! The rules that decide one row of the gate.

use ulplab_kernels::DType;
use ulplab_reports::verdict::{Alert, Counts, Figures, Row, Status};
use ulplab_reports::{Record, fine_ulp_text, grouped};

use super::Pair;
use super::changes::Changes;
use crate::Result;

pub fn row(Pair { old, new }: &Pair) -> Result<Option<Row>> {
    let measured = new.iter().flatten().next();
    let Some(record) = measured.or(old.as_ref()) else { return Ok(None) };
    let plain = |status, text: &str| (status, vec![Alert { text: text.into(), command: record.audit_command(0) }]);
    let (status, mut alerts) = match (old, new) {
        (Some(old), Some(Ok(new))) => compare(old, new)?,
        (_, Some(Err(reason))) => plain(Status::Incomparable, reason),
        (_, None) => plain(Status::Missing, "the results have no such audit"),
        (None, _) => plain(Status::Added, "the baseline has no such audit; --update adds it"),
    };
    let broken = measured.and_then(broken_bound);
    let status = if broken.is_some() { Status::Broken } else { status };
    alerts.splice(..0, broken);
    let Record { op, dtype, subject, .. } = record.clone();
    let figures =
        Figures::Accuracy { op, dtype, subject, old: old.as_ref().map(Counts::from), new: measured.map(Counts::from) };
    Ok(Some(Row { name: record.label(), status, figures, alerts }))
}

fn broken_bound(record: &Record) -> Option<Alert> {
    let bound = record.bound.filter(|_| record.passed == Some(false) || record.holds_bound() == Some(false))?;
    let text = match bound.correctly_rounded {
        true => "it is not correctly rounded, as it claims to be".into(),
        false => format!("it breaks its bound: {} at most, and right special values", bound.max_ulp),
    };
    Some(Alert { text, command: record.audit_command(0) })
}

fn compare(old: &Record, new: &Record) -> Result<(Status, Vec<Alert>)> {
    let differ = |a: &Option<String>, b: &Option<String>| a.is_some() && b.is_some() && a != b;
    if old.count != new.count || differ(&old.inputs_digest, &new.inputs_digest) {
        let [old, new] = [old, new].map(|record| format!("{} with seed {}", grouped(record.count), record.seed(0)));
        let text = format!("the inputs differ from the baseline's ({old}, now {new}); use the same, or check --update");
        return Ok((Status::Incomparable, vec![text.into()]));
    }
    let (mut status, mut alerts) = (Status::Unchanged, Vec::new());
    for ((name, before), (_, after)) in Counts::from(old).named().into_iter().zip(Counts::from(new).named()) {
        let text = |value: f64| if name == "max error" { fine_ulp_text(value) } else { grouped(value as u64) };
        if after != before {
            status = status.min(if after < before { Status::Improved } else { Status::Worse });
            alerts.push(format!("{name}: {} → {}", text(before), text(after)).into());
        }
    }
    let has_changed = differ(&old.digest, &new.digest);
    if status == Status::Unchanged && !has_changed {
        return Ok((status, alerts));
    }
    if let (Status::Unchanged, Some(before), Some(after)) = (status, &old.digest, &new.digest) {
        alerts.push(format!("the outputs changed, and the figures did not: digest {before} → {after}").into());
    }
    let changes = Changes::between(old, new)?;
    // In so few bits every result matters, so a mended input does not pay for a spoilt one.
    let dtype: Option<DType> = new.result_dtype.as_ref().unwrap_or(&new.dtype).parse().ok();
    let is_narrow = new.matrices.is_empty() && dtype.is_some_and(|dtype| dtype.part().size() <= 2);
    let status = match status {
        _ if is_narrow && changes.worse_count > 0 => Status::Worse,
        Status::Unchanged if is_narrow && !changes.is_complete => {
            alerts.push("too many results are wrong to list, so some may be newly so".to_owned().into());
            Status::Worse
        }
        Status::Unchanged => Status::Changed,
        status => status,
    };
    if status != Status::Improved {
        alerts.extend(changes.alerts);
        alerts.extend(worst_matrix(new));
    }
    if let (false, Some(command)) = (alerts.iter().any(|alert| alert.command.is_some()), new.audit_command(0)) {
        alerts[0].command = Some(command).filter(|_| status != Status::Improved);
    }
    Ok((status, alerts))
}

fn worst_matrix(record: &Record) -> Option<Alert> {
    let case = record.worst_matrix()?;
    let outcome =
        case.fault.map_or_else(|| format!("{} u", fine_ulp_text(record.max_ulp)), |fault| fault.describe().into());
    let alone = Record { families: vec![case.family.clone()], sizes: vec![case.size], ..record.clone() };
    let text = format!(
        "the worst is a {0}×{0} matrix of the family {1}, with norm {2:.2e}: {outcome}",
        case.size, case.family, case.norm
    );
    Some(Alert { text, command: alone.audit_command(0) })
}
