//! What the sizes and signs of A's entries allow before any product.

use super::ball::Ball;
use super::square::Square;

/// A chain of so many entries is balanced from end to end. What is left unbalanced only costs precision.
const SWEEPS: usize = 200;

/// Makes A into D·A·D⁻¹, with each row about as large as its column (Osborne, 1960). Returns the exponents of D.
pub fn balance(a: &mut Square<Ball>) -> Vec<i128> {
    let ceilings = a.map(|entry| entry.has_digits().then(|| entry.size().ceiling()));
    let mut shifts = vec![0; a.size];
    for _ in 0..SWEEPS {
        let before = shifts.clone();
        for i in 0..a.size {
            let others = (0..a.size).filter(|&k| k != i);
            let row = others.clone().filter_map(|k| Some((*ceilings.at(i, k))? - shifts[k])).max();
            let column = others.filter_map(|k| Some((*ceilings.at(k, i))? + shifts[k])).max();
            let best = row.zip(column).map_or(shifts[i], |(row, column)| (column - row) / 2);
            shifts[i] = if (best - shifts[i]).abs() > 1 { best } else { shifts[i] };
        }
        if shifts == before {
            break;
        }
    }
    apply(a, |i, j| shifts[i] - shifts[j]);
    shifts
}

/// Multiplies each entry by a power of two.
pub fn apply(matrix: &mut Square<Ball>, bits: impl Fn(usize, usize) -> i128) {
    let size = matrix.size;
    matrix.entries.iter_mut().enumerate().for_each(|(place, entry)| entry.shift(bits(place / size, place % size)));
}

/// Signs s for which no sᵢ·sⱼ·aᵢⱼ off the diagonal is negative, if there are such. Entry (i, j) of e^A then has the sign
/// sᵢ·sⱼ, however large it is.
pub fn signs(a: &Square<Ball>) -> Option<Vec<f64>> {
    let mut signs = vec![0.0; a.size];
    while let Some(first) = signs.iter().position(|&sign| sign == 0.0) {
        signs[first] = 1.0;
        let mut pending = vec![first];
        while let Some(i) = pending.pop() {
            let links = a.row(i).iter().enumerate().chain(a.column(i).enumerate());
            for (j, entry) in links.filter(|(j, entry)| *j != i && entry.has_digits()) {
                let sign = if entry.is_negative() { -signs[i] } else { signs[i] };
                if signs[j] == -sign {
                    return None;
                }
                pending.extend((signs[j] == 0.0).then_some(j));
                signs[j] = sign;
            }
        }
    }
    Some(signs)
}
