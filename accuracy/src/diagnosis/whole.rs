//! The findings on tensors that apply to an elementwise audit too.

use ulplab_reports::Finding;

use super::clues::Clues;
use super::tensor::{self, Contract, Trial};
use crate::array::Array;
use crate::error::Result;
use crate::number::DType;
use crate::score::tensor::{Options, judge};
use crate::score::{Oracle, Sample};

/// Causes that predict each result, and so leave nothing for the [`SYMPTOMS`] to explain.
const CAUSES: [&str; 2] = ["other_function", "scale"];
const SYMPTOMS: [&str; 3] = ["bias", "narrow_intermediate", "truncation"];

fn of_arrays(oracle: &Oracle, operands: &[Array], result: &Array, kinds: &[&str]) -> Result<Vec<Finding>> {
    let Some(written) = oracle.function.written.as_ref().filter(|_| oracle.parts == 1) else { return Ok(Vec::new()) };
    let options = Options { steps: oracle.terms.steps, overflow: oracle.terms.overflow, ..Options::default() };
    let (contract, operands) = (
        Contract { formula: &written.formula, parameters: &written.parameters, options: &options },
        operands.iter().map(Array::view).collect::<Vec<_>>(),
    );
    let judgement = judge(&written.formula, &operands, result, &options)?;
    let found = tensor::findings(
        contract,
        &[Trial { operands: &operands, result: &result.view(), judgement: &judgement }],
        None,
    )?;
    Ok(found.into_iter().filter(|finding| kinds.contains(&finding.kind.as_str())).collect())
}

/// Adds another function or a constant factor to the findings, if that explains a sample of the errors.
pub fn add_cause(findings: &mut Vec<Finding>, clues: &Clues, oracle: &Oracle) -> Result<()> {
    let samples: Vec<&Sample> = clues.sample().map(|(sample, _)| sample).collect();
    if samples.is_empty() || oracle.parts > 1 {
        return Ok(());
    }
    let (dtypes, result) = &oracle.dtypes;
    let operand =
        |(index, &dtype): (usize, &DType)| Array::from_bits(samples.iter().map(|sample| sample.point[index]), dtype);
    let operands: Vec<Array> = dtypes.iter().enumerate().map(operand).collect();
    let results = Array::from_bits(samples.iter().map(|sample| sample.got[0]), *result);
    for cause in of_arrays(oracle, &operands, &results, &CAUSES)? {
        let example =
            cause.example.and_then(|case| case.index).map(|index| oracle.case(samples[index[0]])).transpose()?;
        findings.retain(|finding| !SYMPTOMS.contains(&finding.kind.as_str()));
        findings.push(Finding { example, ..cause });
    }
    Ok(())
}

/// Where in a whole result the errors lie, if that has a pattern.
pub fn region(oracle: &Oracle, operands: &[Array], result: &Array) -> Result<Option<Finding>> {
    Ok(of_arrays(oracle, operands, result, &["region"])?.pop())
}
