//! A block of estimates, and the copies that rearrange it.

use std::ops::Range;

use super::Estimate;

/// Estimates in row-major order, with each of their three parts in an array of its own.
#[derive(Clone, Debug)]
pub struct Field {
    pub shape: Vec<usize>,
    pub values: Vec<f64>,
    pub bounds: Vec<f64>,
    pub reaches: Vec<f64>,
    /// Whether a step on the way to it left the normal range of its precision.
    pub left_range: bool,
}

/// Some adjacent elements of a field.
#[derive(Clone, Copy)]
pub struct Lane<'a> {
    pub values: &'a [f64],
    pub bounds: &'a [f64],
    pub reaches: &'a [f64],
}

/// In elements. An axis of size 1 has stride 0, so that it broadcasts.
pub fn strides_of(shape: &[usize]) -> Vec<usize> {
    (0..shape.len()).map(|axis| if shape[axis] == 1 { 0 } else { shape[axis + 1..].iter().product() }).collect()
}

impl Field {
    pub fn filled(shape: &[usize], estimate: Estimate) -> Self {
        let part = |value: f64| vec![value; shape.iter().product()];
        let (values, bounds, reaches) = (part(estimate.value), part(estimate.bound), part(estimate.reach));
        Self { shape: shape.into(), values, bounds, reaches, left_range: false }
    }

    pub fn exact(shape: &[usize], values: Vec<f64>) -> Self {
        let zeros = vec![0.0; values.len()];
        Self { shape: shape.into(), values, bounds: zeros.clone(), reaches: zeros, left_range: false }
    }

    pub fn count(&self) -> usize {
        self.values.len()
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> Estimate {
        Estimate { value: self.values[index], bound: self.bounds[index], reach: self.reaches[index] }
    }

    #[inline(always)]
    pub fn set(&mut self, index: usize, estimate: Estimate) {
        (self.values[index], self.bounds[index], self.reaches[index]) =
            (estimate.value, estimate.bound, estimate.reach);
    }

    #[inline(always)]
    pub fn lane(&self, start: usize, length: usize) -> Lane<'_> {
        Lane { values: &self.values, bounds: &self.bounds, reaches: &self.reaches }.part(start, length)
    }

    /// The elements at `start + Σ index·stride`.
    pub fn gathered(&self, shape: &[usize], strides: &[usize], start: usize) -> Self {
        let (count, last) = (shape.iter().product::<usize>(), shape.len() - 1);
        let (length, stride) = (shape[last], strides[last]);
        let part = |source: &[f64]| {
            if source.len() <= count && source.iter().all(|number| number.to_bits() == 0) {
                return vec![0.0; count];
            }
            if last > 0 && stride > 1 && strides[last - 1] == 1 {
                return transposed(source, shape, strides, start);
            }
            let mut part = Vec::with_capacity(count);
            for_each_row(shape, strides, start, &mut |offset| match stride {
                0 => part.resize(part.len() + length, source[offset]),
                1 => part.extend_from_slice(&source[offset..][..length]),
                _ => part.extend((0..length).map(|place| source[offset + place * stride])),
            });
            part
        };
        let [values, bounds, reaches] = [&self.values, &self.bounds, &self.reaches].map(|source| part(source));
        Self { shape: shape.into(), values, bounds, reaches, left_range: self.left_range }
    }

    pub fn expanded(&self, shape: &[usize]) -> Self {
        self.gathered(shape, &strides_of(&self.shape), 0)
    }

    pub fn permuted(&self, order: &[usize]) -> Self {
        let reordered = |sizes: &[usize]| order.iter().map(|&axis| sizes[axis]).collect::<Vec<_>>();
        self.gathered(&reordered(&self.shape), &reordered(&strides_of(&self.shape)), 0)
    }

    pub fn sliced(&self, ranges: &[Range<usize>]) -> Self {
        let strides = strides_of(&self.shape);
        let start = ranges.iter().zip(&strides).map(|(range, stride)| range.start * stride).sum();
        self.gathered(&ranges.iter().map(Range::len).collect::<Vec<_>>(), &strides, start)
    }

    /// With these places of its last axis, each negated or not.
    pub fn picked(&self, sources: &[(usize, bool)]) -> Self {
        let mut shape = self.shape.clone();
        let length = std::mem::replace(&mut shape[self.shape.len() - 1], sources.len());
        let mut picked = Self { left_range: self.left_range, ..Self::filled(&shape, Estimate::default()) };
        for index in 0..picked.count() {
            let (place, is_negated) = sources[index % sources.len()];
            let estimate = self.get(index / sources.len() * length + place);
            picked
                .set(index, Estimate { value: if is_negated { -estimate.value } else { estimate.value }, ..estimate });
        }
        picked
    }

    /// The elements at these row-major indices.
    pub fn at(&self, indices: &[usize], shape: &[usize]) -> Self {
        let part = |source: &Vec<f64>| indices.iter().map(|&index| source[index]).collect();
        let [values, bounds, reaches] = [&self.values, &self.bounds, &self.reaches].map(part);
        Self { shape: shape.into(), values, bounds, reaches, left_range: self.left_range }
    }

    /// Copies a smaller field into these ranges.
    pub fn paste(&mut self, part: &Self, ranges: &[Range<usize>]) {
        let (strides, length, mut from) = (strides_of(&self.shape), part.shape[part.shape.len() - 1], 0);
        let start = ranges.iter().zip(&strides).map(|(range, stride)| range.start * stride).sum();
        for_each_row(&part.shape, &strides, start, &mut |to| {
            self.values[to..][..length].copy_from_slice(&part.values[from..][..length]);
            self.bounds[to..][..length].copy_from_slice(&part.bounds[from..][..length]);
            self.reaches[to..][..length].copy_from_slice(&part.reaches[from..][..length]);
            from += length;
        });
        self.left_range |= part.left_range;
    }

    /// Joins two fields along an axis.
    pub fn joined(&self, other: &Self, axis: usize) -> Self {
        let mut shape = self.shape.clone();
        shape[axis] += other.shape[axis];
        let runs = [self, other].map(|field| field.shape[axis..].iter().product::<usize>().max(1));
        let part = |first: &[f64], second: &[f64]| {
            first.chunks(runs[0]).zip(second.chunks(runs[1])).flat_map(|(a, b)| a.iter().chain(b)).copied().collect()
        };
        Self {
            shape,
            values: part(&self.values, &other.values),
            bounds: part(&self.bounds, &other.bounds),
            reaches: part(&self.reaches, &other.reaches),
            left_range: self.left_range || other.left_range,
        }
    }
}

/// A gather whose last axis but one is the contiguous one. It goes by strips, so that it uses all of each cache line.
fn transposed(source: &[f64], shape: &[usize], strides: &[usize], start: usize) -> Vec<f64> {
    const STRIP: usize = 16;
    let batch_axes = shape.len() - 2;
    let (rows, length, stride) = (shape[batch_axes], shape[batch_axes + 1], strides[batch_axes + 1]);
    let mut result = vec![0.0; shape.iter().product()];
    let mut matrices = result.chunks_exact_mut((rows * length).max(1));
    for_each_row(&shape[..=batch_axes], strides, start, &mut |offset| {
        let Some(matrix) = matrices.next() else { return };
        for first in (0..length).step_by(STRIP) {
            for (row, target) in matrix.chunks_exact_mut(length).enumerate() {
                for place in first..length.min(first + STRIP) {
                    target[place] = source[offset + row + place * stride];
                }
            }
        }
    });
    result
}

/// Calls `visit` with the offset of each run along the last axis.
pub fn for_each_row(shape: &[usize], strides: &[usize], start: usize, visit: &mut dyn FnMut(usize)) {
    match shape {
        [] | [0] => (),
        [_] => visit(start),
        [size, inner @ ..] => {
            (0..*size).for_each(|index| for_each_row(inner, &strides[1..], start + index * strides[0], visit))
        }
    }
}

impl Lane<'_> {
    #[inline(always)]
    pub fn count(self) -> usize {
        self.values.len()
    }

    #[inline(always)]
    pub fn part(self, start: usize, length: usize) -> Self {
        let (values, bounds, reaches) = (&self.values[start..], &self.bounds[start..], &self.reaches[start..]);
        Self { values: &values[..length], bounds: &bounds[..length], reaches: &reaches[..length] }
    }

    #[inline(always)]
    pub fn get(self, index: usize) -> Estimate {
        Estimate { value: self.values[index], bound: self.bounds[index], reach: self.reaches[index] }
    }

    pub fn iter(self) -> impl DoubleEndedIterator<Item = Estimate> + Clone {
        (0..self.count()).map(move |index| self.get(index))
    }
}
