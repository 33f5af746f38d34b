//! Writes the bytes of a repeated tensor, in runs that are as long as its shape allows.

use smallvec::SmallVec;

use crate::lanes::stream;
use crate::threads;

/// A short run is doubled up to this length, and then copied from the first-level cache.
const CACHED: usize = 1 << 14;
/// No thread takes fewer bytes at a time.
const GRAIN: usize = 1 << 20;
/// A result of this many bytes would not stay in the last-level cache, so its long runs go past it.
const UNCACHED: usize = 1 << 26;

#[derive(Clone, Copy)]
struct Manner {
    parallel: bool,
    streaming: bool,
}

/// `count` copies of the source, whose `size` equal parts the next level expands. The last level's parts are bytes.
#[derive(Clone, Copy)]
struct Level {
    count: usize,
    size: usize,
}

/// `factors` are the count and the size of each dimension. `source` is row-major, and `target` is not empty.
pub fn repeat(factors: &[(usize, usize)], element_size: usize, source: &[u8], target: &mut [u8], parallel: bool) {
    let mut levels: SmallVec<[Level; 8]> = SmallVec::new();
    for &(count, size) in factors.iter().chain(&[(1, element_size)]) {
        match levels.last_mut() {
            Some(outer) if count == 1 || outer.size == 1 => {
                *outer = Level { count: outer.count * count, size: outer.size * size }
            }
            _ => levels.push(Level { count, size }),
        }
    }
    let manner = Manner { parallel: parallel && rayon::current_num_threads() > 1, streaming: target.len() >= UNCACHED };
    expand(&levels, source, target, manner);
}

fn expand(levels: &[Level], source: &[u8], target: &mut [u8], manner: Manner) {
    let (Level { count, size }, inner) = (levels[0], &levels[1..]);
    let length = target.len() / count;
    let manner = Manner { parallel: manner.parallel && target.len() >= 2 * GRAIN, ..manner };
    let first = &mut target[..length];
    let (from, to) = (source.len() / size, length / size);
    if manner.parallel && length >= 2 * GRAIN {
        let parts = GRAIN.div_ceil(to);
        let pieces = source.chunks(parts * from).zip(first.chunks_mut(parts * to));
        threads::for_each(pieces, |(source, target)| expand_parts(inner, source, from, target, to, manner));
    } else {
        expand_parts(inner, source, from, first, to, manner);
    }
    replicate(target, length, manner);
}

/// Expands each `from` bytes of the source to `to` bytes.
fn expand_parts(levels: &[Level], source: &[u8], from: usize, target: &mut [u8], to: usize, manner: Manner) {
    let done = match levels {
        [] => return target.copy_from_slice(source),
        [Level { count, .. }] => short_rows(source, from, target, *count),
        _ => 0,
    };
    for (source, target) in source.chunks_exact(from).zip(target.chunks_exact_mut(to)).skip(done) {
        expand(levels, source, target, manner);
    }
}

/// Fills `target` with copies of its first `length` bytes.
fn replicate(target: &mut [u8], mut length: usize, manner: Manner) {
    while length < CACHED.min(target.len()) {
        let more = length.min(target.len() - length);
        target.copy_within(..more, length);
        length += more;
    }
    let (pattern, rest) = target.split_at_mut(length);
    let copy = |run: &mut [u8]| match &pattern[..run.len()] {
        source if manner.streaming => stream(source, run),
        source => run.copy_from_slice(source),
    };
    if manner.parallel {
        let shares = rest.chunks_mut(GRAIN.next_multiple_of(length));
        threads::for_each(shares, |share| share.chunks_mut(length).for_each(copy));
    } else {
        rest.chunks_mut(length).for_each(copy);
    }
}

/// Repeats rows too short to be worth a call of `memcpy` each. Returns how many it has done.
fn short_rows(source: &[u8], row: usize, target: &mut [u8], count: usize) -> usize {
    match row {
        1 => rows_of::<1>(source, target, count),
        2 => rows_of::<2>(source, target, count),
        4 => rows_of::<4>(source, target, count),
        8 => rows_of::<8>(source, target, count),
        ..=16 => overlapping::<16>(source, row, target, count),
        17..=32 => overlapping::<32>(source, row, target, count),
        33..=64 => overlapping::<64>(source, row, target, count),
        65..=128 => overlapping::<128>(source, row, target, count),
        _ => 0,
    }
}

fn rows_of<const ROW: usize>(source: &[u8], target: &mut [u8], count: usize) -> usize {
    /// With both sizes known, the compiler turns this into shuffles.
    fn each<const ROW: usize, const COUNT: usize>(rows: &[[u8; ROW]], copies: &mut [[u8; ROW]]) {
        copies.as_chunks_mut().0.iter_mut().zip(rows).for_each(|(copies, &row)| *copies = [row; COUNT]);
    }
    let (rows, copies) = (source.as_chunks::<ROW>().0, target.as_chunks_mut::<ROW>().0);
    match count {
        2 => each::<ROW, 2>(rows, copies),
        3 => each::<ROW, 3>(rows, copies),
        4 => each::<ROW, 4>(rows, copies),
        _ => copies.chunks_exact_mut(count).zip(rows).for_each(|(copies, &row)| copies.fill(row)),
    }
    rows.len()
}

/// Moves `WIDTH` bytes for every copy, and lets the next copy overwrite the excess. That leaves out the last rows.
fn overlapping<const WIDTH: usize>(source: &[u8], row: usize, target: &mut [u8], count: usize) -> usize {
    let rows = (source.len() / row).saturating_sub(WIDTH.div_ceil(row));
    for index in 0..rows {
        let bytes = &source[index * row..][..WIDTH];
        for copy in index * count..(index + 1) * count {
            target[copy * row..][..WIDTH].copy_from_slice(bytes);
        }
    }
    rows
}
