//! The rules for a row of tensors.
//!
//! A sum in another order moves every figure a little, and the largest error in ULP by any amount, since it lies where
//! the exact value is all but zero. So a row is worse only if a draw's grade falls, or its errors clearly grow.

use ulplab_reports::verdict::{Alert, Status};
use ulplab_reports::{Draw, Grade, Record, grouped};

/// Errors have clearly grown if they are this many times what they were.
const CLEAR_GROWTH: f64 = 2.0;
/// A count below this is mostly chance.
const LEAST_COUNT: u64 = 32;

/// In what way `new` is clearly worse than `old`, if it is.
fn loss(old: &Draw, new: &Draw, is_ordinary: bool) -> Option<String> {
    let has_grown = |old: u64, new: u64| new as f64 > CLEAR_GROWTH * old.max(LEAST_COUNT / 2) as f64;
    let counts = |name: &str, old: u64, new: u64| format!("{name}: {} → {}", grouped(old), grouped(new));
    if new.grade > old.grade.max(Grade::Rounding) {
        Some(format!("the grade: {} → {}", old.grade.describe(), new.grade.describe()))
    } else if new.beyond_rounding > old.beyond_rounding + old.beyond_rounding / 4 {
        Some(counts("beyond rounding", old.beyond_rounding, new.beyond_rounding))
    } else if new.allowance_used > CLEAR_GROWTH * old.allowance_used.max(1.0) {
        Some(format!("the share of the allowance: {} → {}", old.allowance_used, new.allowance_used))
    } else if !is_ordinary {
        // In the hard families whole rows round alike, so their counts jump.
        None
    } else if has_grown(old.misrounded, new.misrounded) {
        Some(counts("misrounded", old.misrounded, new.misrounded))
    } else {
        let is_telling = old.misrounded.min(new.misrounded) >= LEAST_COUNT;
        (is_telling && new.allowance_used > CLEAR_GROWTH * old.allowance_used)
            .then(|| format!("the share of the allowance: {} → {}", old.allowance_used, new.allowance_used))
    }
}

/// For records of the same inputs.
pub fn compare(old: &Record, new: &Record) -> (Status, Vec<Alert>) {
    if old.digest.is_some() && old.digest == new.digest {
        return (Status::Unchanged, Vec::new());
    }
    let pairs = || old.draws.iter().zip(&new.draws).enumerate();
    let alert = |draw: &Draw, text: String| Alert { text: format!("with {}, {text}", draw.name), command: None };
    let mut alerts: Vec<Alert> =
        pairs().filter_map(|(place, (old, new))| Some(alert(new, loss(old, new, place == 0)?))).collect();
    if let Some(first) = alerts.first_mut() {
        first.command = new.audit_command(0);
        return (Status::Worse, alerts);
    }
    match pairs().any(|(place, (old, new))| loss(new, old, place == 0).is_some()) {
        true => (Status::Improved, alerts),
        false => (Status::Changed, vec!["the outputs changed, and are no worse on any draw".to_owned().into()]),
    }
}
