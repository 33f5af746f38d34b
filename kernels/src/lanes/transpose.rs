//! Copies a matrix from columns to rows, in squares whose sides are a cache line long.

use bytemuck::{Pod, bytes_of, pod_read_unaligned};

use super::Isa;

/// The bytes of a cache line.
pub const LINE: usize = 64;

/// Fills the row-major `target`, which has `columns` columns of elements of `size` bytes. In `source` a column is
/// contiguous, and the next one starts `stride` bytes later.
pub fn transpose(isa: Isa, size: usize, source: &[u8], stride: usize, target: &mut [u8], columns: usize) {
    match size {
        1 => sized::<1, 16>(isa, source, stride, target, columns),
        2 => sized::<2, 8>(isa, source, stride, target, columns),
        4 => sized::<4, 4>(isa, source, stride, target, columns),
        8 => sized::<8, 2>(isa, source, stride, target, columns),
        _ => sized::<16, 1>(isa, source, stride, target, columns),
    }
}

/// A quarter of a line holds `LANES` elements.
fn sized<const SIZE: usize, const LANES: usize>(
    isa: Isa,
    source: &[u8],
    stride: usize,
    target: &mut [u8],
    columns: usize,
) {
    let square: unsafe fn(&[u8], usize, &mut [u8], usize) = match isa {
        #[cfg(target_arch = "x86_64")]
        Isa::Avx512 if isa.is_available() => x86::square_by_lines::<SIZE, LANES>,
        _ => square_by_quarters::<SIZE, LANES>,
    };
    let (side, row_bytes) = (4 * LANES, columns * SIZE);
    let rows = target.len() / row_bytes;
    let (whole_rows, whole_columns) = (rows - rows % side, columns - columns % side);
    for column in (0..whole_columns).step_by(side) {
        for row in (0..whole_rows).step_by(side) {
            let (from, to) = (column * stride + row * SIZE, row * row_bytes + column * SIZE);
            #[cfg(target_arch = "x86_64")]
            (2 * side..3 * side).for_each(|ahead| x86::prefetch(source.as_ptr().wrapping_add(from + ahead * stride)));
            // SAFETY: the match chose a function whose instructions this processor has.
            unsafe { square(&source[from..], stride, &mut target[to..], row_bytes) };
        }
    }
    for (row, elements) in target.as_chunks_mut::<SIZE>().0.chunks_exact_mut(columns).enumerate() {
        for (column, slot) in elements.iter_mut().enumerate().skip(if row < whole_rows { whole_columns } else { 0 }) {
            slot.copy_from_slice(&source[column * stride + row * SIZE..][..SIZE]);
        }
    }
}

/// A vector of one or more quarters of a line.
trait Quarters: Pod {
    /// Within each quarter, the elements of both by turns.
    fn zip<const SIZE: usize>(self, other: Self) -> [Self; 2];
}

/// Reads `LANES` vectors, and transposes the small square that each of their quarters makes.
#[inline(always)]
fn read_transposed<V: Quarters, const SIZE: usize, const LANES: usize>(source: &[u8], stride: usize) -> [V; LANES] {
    let mut vectors = [V::zeroed(); LANES];
    for (lane, vector) in vectors.iter_mut().enumerate() {
        *vector = pod_read_unaligned(&source[lane * stride..][..size_of::<V>()]);
    }
    // Each round rotates the bits of an element's place by one, so these swap its row and its column.
    for _ in 0..LANES.ilog2() {
        let before = vectors;
        for lane in 0..LANES / 2 {
            [vectors[2 * lane], vectors[2 * lane + 1]] = before[lane].zip::<SIZE>(before[lane + LANES / 2]);
        }
    }
    vectors
}

/// Lines are written whole: with a stride of a power of two, all compete for one set of the cache.
fn square_by_quarters<const SIZE: usize, const LANES: usize>(
    source: &[u8],
    source_stride: usize,
    target: &mut [u8],
    target_stride: usize,
) {
    let mut rows = [[[[0; 16]; 4]; LANES]; 4];
    for quarter in 0..4 {
        for (part, rows) in rows.iter_mut().enumerate() {
            let corner = &source[quarter * LANES * source_stride + 16 * part..];
            let vectors = read_transposed::<[u8; 16], SIZE, LANES>(corner, source_stride);
            rows.iter_mut().zip(vectors).for_each(|(row, vector)| row[quarter] = vector);
        }
    }
    for (index, row) in rows.as_flattened().iter().enumerate() {
        target[index * target_stride..][..LINE].copy_from_slice(bytes_of(row));
    }
}

#[cfg(not(target_arch = "x86_64"))]
impl Quarters for [u8; 16] {
    #[inline(always)]
    fn zip<const SIZE: usize>(self, other: Self) -> [Self; 2] {
        let byte = |place: usize| [self, other][place / SIZE % 2][place / (2 * SIZE) * SIZE + place % SIZE];
        bytemuck::cast::<[u8; 32], _>(std::array::from_fn(byte))
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use super::{LINE, Quarters, bytes_of, read_transposed};

    /// The processor does not foresee reads that are pages apart.
    #[inline(always)]
    pub fn prefetch(address: *const u8) {
        // SAFETY: every x86-64 has SSE, and a prefetch of any address is harmless.
        unsafe { _mm_prefetch::<_MM_HINT_T1>(address.cast()) }
    }

    impl Quarters for [u8; 16] {
        #[inline(always)]
        fn zip<const SIZE: usize>(self, other: Self) -> [Self; 2] {
            let [a, b] = bytemuck::cast([self, other]);
            // SAFETY: every x86-64 has SSE2.
            bytemuck::cast(unsafe {
                match SIZE {
                    1 => [_mm_unpacklo_epi8(a, b), _mm_unpackhi_epi8(a, b)],
                    2 => [_mm_unpacklo_epi16(a, b), _mm_unpackhi_epi16(a, b)],
                    4 => [_mm_unpacklo_epi32(a, b), _mm_unpackhi_epi32(a, b)],
                    _ => [_mm_unpacklo_epi64(a, b), _mm_unpackhi_epi64(a, b)],
                }
            })
        }
    }

    impl Quarters for __m512i {
        #[inline(always)]
        fn zip<const SIZE: usize>(self, other: Self) -> [Self; 2] {
            // SAFETY: only `square_by_lines` uses it, which has these instructions.
            unsafe {
                match SIZE {
                    1 => [_mm512_unpacklo_epi8(self, other), _mm512_unpackhi_epi8(self, other)],
                    2 => [_mm512_unpacklo_epi16(self, other), _mm512_unpackhi_epi16(self, other)],
                    4 => [_mm512_unpacklo_epi32(self, other), _mm512_unpackhi_epi32(self, other)],
                    _ => [_mm512_unpacklo_epi64(self, other), _mm512_unpackhi_epi64(self, other)],
                }
            }
        }
    }

    /// Transposes within the quarters, and then the quarters themselves.
    #[target_feature(enable = "avx512f,avx512bw")]
    pub fn square_by_lines<const SIZE: usize, const LANES: usize>(
        source: &[u8],
        source_stride: usize,
        target: &mut [u8],
        target_stride: usize,
    ) {
        let mut groups = [[_mm512_setzero_si512(); LANES]; 4];
        for (index, group) in groups.iter_mut().enumerate() {
            *group = read_transposed::<__m512i, SIZE, LANES>(&source[index * LANES * source_stride..], source_stride);
        }
        let deal = |a, b| [_mm512_shuffle_i32x4::<0b10_00_10_00>(a, b), _mm512_shuffle_i32x4::<0b11_01_11_01>(a, b)];
        for lane in 0..LANES {
            let (first, second) = (deal(groups[0][lane], groups[1][lane]), deal(groups[2][lane], groups[3][lane]));
            let (even, odd) = (deal(first[0], second[0]), deal(first[1], second[1]));
            for (part, line) in [even[0], odd[0], even[1], odd[1]].iter().enumerate() {
                target[(part * LANES + lane) * target_stride..][..LINE].copy_from_slice(bytes_of(line));
            }
        }
    }
}
