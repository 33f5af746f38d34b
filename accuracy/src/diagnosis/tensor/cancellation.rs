//! A variance computed as E[x²] − E[x]², which cancels in rows whose mean is large beside their spread.

use super::evidence::{Evidence, Excerpt, Ranked};
use crate::array::{index_of, place_of};
use crate::error::Result;
use crate::exact::Precision;
use crate::score::allowance::Expected;

/// The squared mean of a row that cancels is at least this many times its variance.
const LEAST_CANCELLATION: f64 = 64.0;

/// The results of each row are explained by a wrong variance, which is off by no more than the roundings of E[x²].
pub fn one_pass_variance(evidence: &Evidence<'_>) -> Result<Option<Ranked>> {
    let parameter = |name: &str, default: f64| {
        evidence.contract.parameters.get(name).map_or(Some(default), |text| text.parse().ok())
    };
    // Each result, less any bias, is proportional to this power of the variance plus eps.
    let (power, eps) = match &*evidence.contract.formula.to_string() {
        "var" => (1.0, Some(0.0)),
        "std" => (0.5, Some(0.0)),
        "layer_norm" => (-0.5, parameter("eps", 1e-5)),
        _ => return Ok(None),
    };
    let (Some(eps), Some(axis)) = (eps, parameter("axis", -1.0)) else { return Ok(None) };
    let words = "The variance is off by the roundings of the squared mean, as when it is computed in one pass as E[x²] − E[x]².";
    let fit = evidence.test(&|excerpt| predicted(excerpt, axis as isize, power, eps));
    Ok(fit.map(|fit| evidence.explained("cancellation", words, &fit)))
}

fn predicted(excerpt: &Excerpt, axis: isize, power: f64, eps: f64) -> Option<Vec<Expected>> {
    let (x, shape) = (&excerpt.operands[0], excerpt.program.padded_shape());
    let axis = axis.rem_euclid(x.shape().len().max(1) as isize) as usize + shape.len() - x.shape().len().max(1);
    let (mut x_shape, mut row_shape) = (shape.to_vec(), shape.to_vec());
    row_shape[axis] = 1;
    let row_count: usize = row_shape.iter().product();
    x_shape[axis] = x.count() / row_count;
    let rows_of = |shape: &[usize]| {
        let mut rows = vec![Vec::new(); row_count];
        for index in 0..shape.iter().product() {
            let mut place = index_of(index, shape);
            place[axis] = 0;
            rows[place_of(&place, &row_shape)].push(index);
        }
        rows
    };
    let bias =
        excerpt.operands.get(2).map_or(vec![0.0; excerpt.got.len()], |bias| bias.view().broadcast_to(shape).values());
    let unit = Precision::usual_for(excerpt.dtype).unit();
    let (values, mut predicted) = (x.values(), excerpt.expected.clone());
    for (inputs, results) in rows_of(&x_shape).into_iter().zip(rows_of(shape)) {
        let count = inputs.len() as f64;
        let mean = inputs.iter().map(|&index| values[index]).sum::<f64>() / count;
        let variance = inputs.iter().map(|&index| (values[index] - mean).powi(2)).sum::<f64>() / count + eps;
        // No order of addition loses more than n roundings.
        let may_slip =
            |slip: f64| mean * mean >= LEAST_CANCELLATION * variance && slip.abs() <= count * unit * mean * mean;
        if power > 0.0 {
            let (index, variance_of) = (results[0], |result: f64| result.powf(power.recip()));
            if may_slip(variance_of(excerpt.got[index]) - variance_of(predicted[index].value)) {
                predicted[index].value = excerpt.got[index];
            }
            continue;
        }
        // The least-squares factor between the row's results and their exact values.
        let pairs =
            results.iter().map(|&index| (excerpt.got[index] - bias[index], predicted[index].value - bias[index]));
        let (along, square) =
            pairs.fold((0.0, 0.0), |(along, square), (got, exact)| (along + got * exact, square + exact * exact));
        let factor = along / square;
        for &index in results.iter().filter(|_| may_slip(variance * (factor.powf(power.recip()) - 1.0))) {
            let scaled = factor * (predicted[index].value - bias[index]);
            // The factor is fitted to rounded results.
            let reach = predicted[index].reach * factor.max(1.0) + excerpt.half_spacing(scaled);
            predicted[index] = Expected { value: scaled + bias[index], residual: 0.0, reach };
        }
    }
    (x.count() == x_shape.iter().product::<usize>()).then_some(predicted)
}
