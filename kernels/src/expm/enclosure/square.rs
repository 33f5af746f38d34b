//! Square matrices of any element, and the products of those of magnitudes.

use super::magnitude::Magnitude;
use crate::dtype::two_to;
use crate::threads;

/// Smaller matrices are not worth a thread.
const LEAST_SHARED: usize = 24;

#[derive(Clone)]
pub struct Square<T> {
    pub size: usize,
    pub entries: Vec<T>,
    /// Whether threads may share the rows.
    pub parallel: bool,
}

impl<T: Sync> Square<T> {
    pub fn row(&self, i: usize) -> &[T] {
        &self.entries[i * self.size..][..self.size]
    }

    pub fn column(&self, j: usize) -> impl Iterator<Item = &T> + Clone {
        self.entries[j..].iter().step_by(self.size)
    }

    pub fn at(&self, i: usize, j: usize) -> &T {
        &self.entries[i * self.size + j]
    }

    /// A matrix of the same size.
    pub fn by_rows<U: Send>(&self, row: &(dyn Fn(usize) -> Vec<U> + Sync)) -> Square<U> {
        let mut entries = Vec::with_capacity(self.size * self.size);
        if self.parallel && self.size >= LEAST_SHARED {
            let mut rows: Vec<Vec<U>> = (0..self.size).map(|_| Vec::new()).collect();
            threads::for_each(rows.iter_mut().enumerate(), |(i, slot)| *slot = row(i));
            rows.iter_mut().for_each(|row| entries.append(row));
        } else {
            (0..self.size).for_each(|i| entries.append(&mut row(i)));
        }
        Square { size: self.size, entries, parallel: self.parallel }
    }

    pub fn by_entries<U: Send>(&self, entry: impl Fn(usize, usize) -> U + Sync) -> Square<U> {
        self.by_rows(&|i| (0..self.size).map(|j| entry(i, j)).collect())
    }

    pub fn map<U: Send>(&self, entry: impl Fn(&T) -> U) -> Square<U> {
        Square { size: self.size, entries: self.entries.iter().map(entry).collect(), parallel: self.parallel }
    }
}

fn ceiling<'a>(line: impl Iterator<Item = &'a Magnitude>) -> i128 {
    line.fold(Magnitude::ZERO, |most, &entry| most.max(entry)).ceiling()
}

impl Square<Magnitude> {
    /// For each row, a power of two above its entries.
    pub fn row_ceilings(&self) -> Vec<i128> {
        (0..self.size).map(|i| ceiling(self.row(i).iter())).collect()
    }

    pub fn column_ceilings(&self) -> Vec<i128> {
        (0..self.size).map(|j| ceiling(self.column(j))).collect()
    }

    /// The 1-norm.
    pub fn norm(&self) -> Magnitude {
        let sum = |j| self.column(j).fold(Magnitude::ZERO, |sum, &entry| sum + entry);
        (0..self.size).map(sum).fold(Magnitude::ZERO, Magnitude::max)
    }

    /// An upper bound, which is zero wherever the product is. Its roundings are the same on every processor.
    pub fn times(&self, other: &Self) -> Self {
        let (rows, columns, size) = (self.row_ceilings(), &other.column_ceilings(), self.size);
        let scaled = other.by_entries(|k, j| other.at(k, j).in_units(columns[j]));
        self.by_rows(&|i| {
            let (mut sums, row) = (vec![0.0; size], rows[i]);
            for (k, factor) in self.row(i).iter().enumerate().filter(|(_, factor)| !factor.is_zero()) {
                let factor = factor.in_units(row);
                sums.iter_mut().zip(scaled.row(k)).for_each(|(sum, entry)| *sum += factor * entry);
            }
            let bound = |(j, sum): (usize, f64)| {
                if sum == 0.0 || sum > two_to(-300) {
                    return Magnitude::new(sum * (1.0 + two_to(-30)), row + columns[j]);
                }
                // Here the floor of the scaled entries counts.
                let terms = self.row(i).iter().zip(other.column(j)).filter(|(a, b)| !a.is_zero() && !b.is_zero());
                terms.fold(Magnitude::ZERO, |sum, (&a, &b)| sum + a * b)
            };
            sums.into_iter().enumerate().map(bound).collect()
        })
    }

    /// 1 where a path leads from the row to the column, along entries that are not zero or along none. Elsewhere 0.
    pub fn paths(&self) -> Self {
        let one_if = |is_linked: bool| Magnitude::new(is_linked.into(), 0);
        let mut paths = self.by_entries(|i, j| one_if(i == j || !self.at(i, j).is_zero()));
        loop {
            let longer = paths.times(&paths).map(|entry| one_if(!entry.is_zero()));
            if longer.entries == paths.entries {
                return paths;
            }
            paths = longer;
        }
    }
}
