//! The errors of a matrix audit, by family and size.

use serde::Serialize;

use crate::model::{MatrixCase, Record};
use crate::notation::{printable, ulp_text};
use crate::sequence::distinct;

/// How many of the worst matrices are listed.
const WORST_SHOWN: usize = 5;

#[derive(Serialize)]
pub struct MatrixTables {
    /// A heading, then a row for each family with its worst result in each size.
    pub by_family: Vec<Vec<String>>,
    /// A heading, then the faults and the largest errors.
    pub worst: Vec<Vec<String>>,
}

fn outcome(case: &MatrixCase) -> String {
    match (case.fault, case.error) {
        (Some(fault), _) => fault.describe().into(),
        (_, Some(error)) => ulp_text(error),
        _ => "not finite".into(),
    }
}

impl MatrixTables {
    pub fn new(record: &Record) -> Option<Self> {
        let cases = record.worst_first();
        let sizes = distinct(record.matrices.iter().map(|case| case.size));
        let square = |size: u64| format!("{size}×{size}");
        let family_row = |family: &String| {
            let worst = |&size: &u64| cases.iter().find(|(_, case)| (&case.family, case.size) == (family, size));
            let cells = sizes.iter().map(|size| worst(size).map_or("–".into(), |(_, case)| outcome(case)));
            [printable(family)].into_iter().chain(cells).collect()
        };
        let mut by_family = vec![["family".into()].into_iter().chain(sizes.iter().copied().map(square)).collect()];
        by_family.extend(distinct(record.matrices.iter().map(|case| &case.family)).into_iter().map(family_row));

        let mut worst = vec![["error, u", "condition", "matrix", "family", "size", "1-norm"].map(String::from).into()];
        worst.extend(cases.iter().take(WORST_SHOWN).map(|(index, case)| {
            vec![
                outcome(case),
                case.condition.map_or("–".into(), ulp_text),
                index.to_string(),
                printable(&case.form.iter().fold(case.family.clone(), |family, form| format!("{family}, {form}"))),
                square(case.size),
                format!("{:.2e}", case.norm),
            ]
        }));
        (!cases.is_empty()).then_some(Self { by_family, worst })
    }
}
