//! Matrix products. Their allowance is that of a sum, from figures of each row and column and a product of squares.

use super::field::{Field, Lane, for_each_row, strides_of};
use super::gemm::{self, Columns, Rows, STRETCH};
use super::lanes::{add_carefully, is_moderate, rounded};
use super::rules::apply;
use super::statistics::{alike, common_grid, count_alike, largest_of, rough_log2, sum_of};
use super::{Estimate, Mode, UNDERFLOW, UNIT};
use crate::exact::graph::Pointwise;
use crate::exact::program::{Noise, Summation};
use crate::number::two_to;
use crate::support::vectorised;

/// The figures of a row of the left factor, or of a column of the right one.
#[derive(Clone, Copy, Default)]
struct Line {
    /// If not, the other figures mean nothing, and its products are taken term by term.
    is_ordinary: bool,
    /// Of the elements that are not zero.
    count: f64,
    /// |Σv|
    sum: f64,
    /// The Euclidean norms of the values and of the bounds.
    norm: f64,
    bound: f64,
    /// The geometric mean of the sizes.
    typical: f64,
    /// The share of the elements that are all but equal.
    alike: f64,
    /// The norm in units of the elements' last bit, or infinity if they are inexact in f64 or in a kernel.
    exact_span: f64,
    kernel_span: f64,
    /// The relative and the absolute error that all elements may have in common.
    common_relative: f64,
    common_absolute: f64,
    /// An element with the reach r adds r·(w₀ + w₁·r) to the square of the product's reach.
    weights: [f64; 2],
}

impl Line {
    /// `mark` is the relative error of the elements' last rounding, if they come straight from a mark.
    #[inline(always)]
    fn of(Lane { values, bounds, reaches }: Lane<'_>, summation: Summation, mark: f64, mode: Mode) -> Self {
        let (size, linear) = (sum_of(values, f64::abs), sum_of(reaches, |reach| reach));
        let all_bounds = sum_of(bounds, |bound| bound);
        if !is_moderate(size) || !is_moderate(size + linear + all_bounds) {
            return Self::default();
        }
        let count = sum_of(values, |value| f64::from(value != 0.0));
        let norm = sum_of(values, |value| value * value).sqrt();
        let logarithms = sum_of(values, |value| if value == 0.0 { 0.0 } else { rough_log2(value.abs()) });
        let span = if all_bounds == 0.0 { norm / common_grid(values) } else { f64::INFINITY };
        let mut line = Self {
            is_ordinary: true,
            count,
            sum: sum_of(values, |value| value).abs(),
            norm,
            // The sum serves where the squares would underflow.
            bound: if all_bounds < two_to(-400) { all_bounds } else { sum_of(bounds, |bound| bound * bound).sqrt() },
            typical: (logarithms / count.max(1.0)).exp2(),
            alike: if size == 0.0 { 0.0 } else { count_alike(values, 2.0 * summation.unit * size) / count },
            exact_span: span,
            kernel_span: if linear == 0.0 { span } else { f64::INFINITY },
            ..Self::default()
        };
        if linear == 0.0 {
            return line;
        }
        let quadrature = Summation::QUADRATURE * Summation::QUADRATURE;
        if linear * linear <= quadrature * sum_of(reaches, |reach| reach * reach) || size == 0.0 {
            // So few elements matter that the worst case is tighter: (Σr·|b|)² ≤ Σr · Σr·b².
            line.weights[0] = linear;
            return line;
        }
        line.weights[1] = if mode == Mode::Systematic && summation.is_last { 0.0 } else { quadrature };
        // A mark rounds elements the same way only if they are alike, or if a few outweigh the rest.
        let mut common = linear;
        if mark > 0.0 {
            let scale = 0.5 / mark;
            let same = alike(
                values,
                #[inline(always)]
                |value| (rough_log2(value.abs()) * scale, value.abs()),
            );
            common -= mark * (size - same.max(2.0 * norm)).max(0.0);
        }
        line.common_relative = common.max(0.0) / size;
        line.common_absolute = common.max(0.0) / linear * -largest_of(reaches, |reach| -reach);
        line
    }
}

/// The figures of every line of a matrix, with each line's contribution to the square of the reach.
fn lines_of(matrix: Lane<'_>, depth: usize, summation: Summation, side: usize, mode: Mode) -> (Vec<Line>, Vec<f64>) {
    let (mut lines, mut weights) = (Vec::new(), vec![0.0; matrix.count()]);
    for (index, weights) in weights.chunks_exact_mut(depth).enumerate() {
        let lane = matrix.part(index * depth, depth);
        lines.push(vectorised(
            #[inline(always)]
            || {
                let line = Line::of(lane, summation, summation.marks[side], mode);
                // The roundings of the additions go with the left factor.
                let additions = if side == 0 { summation.of_random_terms(line.count).powi(2) } else { 0.0 };
                for ((weight, value), reach) in weights.iter_mut().zip(lane.values).zip(lane.reaches) {
                    *weight = additions * value * value + reach * (line.weights[0] + line.weights[1] * reach);
                }
                line
            },
        ));
    }
    (lines, weights)
}

fn squares(values: &[f64]) -> Vec<f64> {
    values.iter().map(|value| value * value).collect()
}

/// One matrix of a right factor.
struct Matrix {
    lines: Vec<Line>,
    values: Columns,
    squares: Columns,
    /// If a kernel's values may be inexact.
    weights: Option<Columns>,
}

/// A right factor, prepared for many blocks of rows.
pub struct RightFactor {
    /// Transposed, so that each column is a lane.
    columns: Field,
    matrices: Vec<Matrix>,
}

impl RightFactor {
    pub fn new(factor: &Field, noise: &Noise, mode: Mode) -> Self {
        let rank = factor.shape.len();
        let mut order: Vec<usize> = (0..rank).collect();
        order.swap(rank - 2, rank - 1);
        let (columns, depth) = (factor.permuted(&order), factor.shape[rank - 2]);
        let size = depth * factor.shape[rank - 1];
        let matrix = |index: usize| {
            let matrix = columns.lane(index * size, size);
            let (lines, weights) = lines_of(matrix, depth, noise.summation, 1, mode);
            let weights = weights.iter().any(|&weight| weight != 0.0).then(|| Columns::new(&weights, depth));
            let (values, squares) = (Columns::new(matrix.values, depth), Columns::new(&squares(matrix.values), depth));
            Matrix { lines, values, squares, weights }
        };
        Self { matrices: (0..columns.count() / size.max(1)).map(matrix).collect(), columns }
    }

    /// `left` times this factor. The result has `shape`, to which the batches of both broadcast.
    pub fn times(&self, left: &Field, shape: &[usize], noise: &Noise, mode: Mode) -> Field {
        let (batch_axes, depth) = (shape.len() - 2, left.shape[shape.len() - 1]);
        let (rows, columns) = (shape[batch_axes], shape[batch_axes + 1]);
        let mut result = Field::filled(shape, Estimate::default());
        result.left_range = left.left_range || self.columns.left_range;
        if depth == 0 || result.count() == 0 {
            return result;
        }
        let [from_left, from_right] = [&left.shape, &self.columns.shape].map(|own| {
            let mut matrices = Vec::new();
            let batches = [&shape[..batch_axes], &[1]].concat();
            for_each_row(&batches, &strides_of(&own[..batch_axes]), 0, &mut |index| matrices.push(index));
            matrices
        });
        for (batch, (a, b)) in from_left.into_iter().zip(from_right).enumerate() {
            let (a, right) =
                (left.lane(a * rows * depth, rows * depth), self.columns.lane(b * columns * depth, columns * depth));
            self.matrices[b].multiply([a, right], noise, mode, &mut result, batch * rows * columns);
        }
        result
    }
}

impl Matrix {
    /// Writes the product into `result`, from `start` on.
    fn multiply(&self, [left, right]: [Lane<'_>; 2], noise: &Noise, mode: Mode, result: &mut Field, start: usize) {
        let (columns, summation) = (self.lines.len(), noise.summation);
        let depth = right.count() / columns;
        let (rows, weights) = lines_of(left, depth, summation, 0, mode);
        let product = gemm::multiply(&Rows::new(left.values, depth), &self.values, true);
        let mut variances = gemm::multiply(&Rows::new(&weights, depth), &self.squares, false).sums;
        if let Some(weights) = &self.weights {
            let more = gemm::multiply(&Rows::new(&squares(left.values), depth), weights, false).sums;
            variances.iter_mut().zip(more).for_each(|(variance, more)| *variance += more);
        }
        let table = Table::of(&self.lines);
        let are_all_ordinary = self.lines.iter().all(|line| line.is_ordinary);
        for (index, row) in rows.iter().enumerate() {
            let (from, to) = (index * product.stride, start + index * columns);
            let found = [&product.sums, &product.peaks, &variances].map(|part| &part[from..][..columns]);
            let parts =
                [&mut result.values, &mut result.bounds, &mut result.reaches].map(|part| &mut part[to..][..columns]);
            vectorised(
                #[inline(always)]
                || table.finish(*row, found, depth as f64, *noise, parts),
            );
            for column in (0..columns).filter(|_| !(row.is_ordinary && are_all_ordinary)) {
                if !(row.is_ordinary && self.lines[column].is_ordinary) {
                    let factors = [left.part(index * depth, depth), right.part(column * depth, depth)];
                    result.set(to + column, term_by_term(factors, noise));
                }
            }
        }
    }
}

/// The columns' figures, each in an array of its own.
struct Table([Vec<f64>; 10]);

impl Table {
    fn of(lines: &[Line]) -> Self {
        let figures = |line: &Line| {
            let Line { count, sum, norm, bound, typical, alike, exact_span, kernel_span, .. } = *line;
            [
                count,
                sum,
                norm,
                bound,
                typical,
                alike,
                exact_span,
                kernel_span,
                line.common_relative,
                line.common_absolute,
            ]
        };
        Self(std::array::from_fn(|figure| lines.iter().map(|line| figures(line)[figure]).collect()))
    }

    /// Gives one row of the product its bounds and its reaches.
    #[inline(always)]
    fn finish(&self, row: Line, found: [&[f64]; 3], depth: f64, noise: Noise, results: [&mut [f64]; 3]) {
        let length = self.0[0].len();
        let figure = |index: usize| &self.0[index][..length];
        let (count, sum, norm, bound, typical) = (figure(0), figure(1), figure(2), figure(3), figure(4));
        let (alike, exact_span, kernel_span, relative, absolute) =
            (figure(5), figure(6), figure(7), figure(8), figure(9));
        let (sums, peaks, variances) = (&found[0][..length], &found[1][..length], &found[2][..length]);
        let [values, bounds, reaches] = results;
        let (values, bounds, reaches) = (&mut values[..length], &mut bounds[..length], &mut reaches[..length]);
        let (unit, additions) = (noise.summation.unit, noise.summation.of_random_terms(row.count));
        let smaller = |a: f64, b: f64| if a < b { a } else { b };
        let larger = |a: f64, b: f64| if a > b { a } else { b };
        for column in 0..length {
            let (value, peak, variance) = (sums[column], peaks[column], variances[column]);
            // Cauchy and Schwarz bound Σ|a·b| by the norms. A partial sum passes the peak by at most a stretch of that.
            let own = UNIT * (depth * peak + STRETCH as f64 * row.norm * norm[column]) + UNDERFLOW;
            let own = if row.exact_span * exact_span[column] * UNIT < 0.5 { 0.0 } else { own };
            let inherited = row.bound * (norm[column] + bound[column]) + row.norm * bound[column];
            let has_no_terms = (variance == 0.0) & (peak == 0.0);

            // Terms round the same way if they are alike, or as small as the spacing of the partial sums.
            let (term, spacing) = (row.typical * typical[column], 2.0 * unit * peak);
            let absorbed = smaller(4.0 * term, spacing) / larger(term, spacing + UNDERFLOW);
            let share = smaller(row.alike * alike[column] + absorbed, 1.0);
            let is_exact = row.kernel_span * kernel_span[column] * unit <= 1.0;
            let same_way = if is_exact { 0.0 } else { share * smaller(row.count, count[column]) * unit * peak };
            let common = larger(row.common_relative * value.abs(), row.common_absolute * sum[column])
                + larger(relative[column] * value.abs(), absolute[column] * row.sum);
            let random = (variance + (additions * peak) * (additions * peak)).sqrt();
            let underflows = smaller(depth * noise.summation.floor, row.norm * norm[column]);

            values[column] = value;
            bounds[column] = if has_no_terms { 0.0 } else { own + inherited };
            reaches[column] =
                if has_no_terms { 0.0 } else { random + same_way + common + underflows + noise.of_result(value) };
        }
    }
}

fn term_by_term([row, column]: [Lane<'_>; 2], noise: &Noise) -> Estimate {
    let of_term = Noise { relative: noise.summation.unit, floor: noise.summation.floor, ..Noise::NONE };
    let terms = row.iter().zip(column.iter()).map(|(a, b)| apply(Pointwise::Multiply, [a, b, b], &of_term));
    rounded(terms.fold(Estimate::exact(-0.0), |sum, term| add_carefully(sum, term, noise.summation)), noise)
}
