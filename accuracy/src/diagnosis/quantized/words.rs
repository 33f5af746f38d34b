//! What the findings on a quantiser have in common.

use ulplab_reports::{Case, Finding, grouped};

pub fn finding(kind: &str, detail: String, example: Option<Case>) -> Finding {
    Finding { kind: kind.into(), detail, example, footnote: false }
}

/// Such as `1 scale` or `2,048 scales`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}

/// Whether `part` is at least nine in ten of `whole`, and not nothing.
pub fn is_nearly_all(part: u64, whole: u64) -> bool {
    part > 0 && 10 * part >= 9 * whole
}
