//! Looks up each byte in a table of 256.

use super::Isa;

/// `target[i] = table[source[i]]`.
pub fn translate(isa: Isa, table: &[u8; 256], source: &[u8], target: &mut [u8]) {
    let ((sources, last_source), (targets, last_target)) = (source.as_chunks(), target.as_chunks_mut());
    match isa {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: the processor has the features of the function.
        Isa::Avx512 if isa.is_available() && is_x86_feature_detected!("avx512vbmi") => unsafe {
            with_vbmi(table, sources, targets);
        },
        #[cfg(target_arch = "x86_64")]
        // SAFETY: as above, since AVX-512 counts as available only beside AVX2.
        Isa::Avx2 | Isa::Avx512 if isa.is_available() => unsafe { with_avx2(table, sources, targets) },
        #[cfg(target_arch = "aarch64")]
        // SAFETY: every aarch64 has NEON.
        Isa::Neon => unsafe { with_neon(table, sources, targets) },
        _ => one_by_one(table, sources.as_flattened(), targets.as_flattened_mut()),
    }
    one_by_one(table, last_source, last_target);
}

fn one_by_one(table: &[u8; 256], source: &[u8], target: &mut [u8]) {
    target.iter_mut().zip(source).for_each(|(slot, &byte)| *slot = table[usize::from(byte)]);
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512bw,avx512vbmi")]
fn with_vbmi(table: &[u8; 256], sources: &[[u8; 64]], targets: &mut [[u8; 64]]) {
    use std::arch::x86_64::*;

    let [first, second, third, fourth]: [__m512i; 4] = bytemuck::cast(*table);
    for (&source, target) in sources.iter().zip(targets) {
        let bytes = bytemuck::cast(source);
        let (low, high) =
            (_mm512_permutex2var_epi8(first, bytes, second), _mm512_permutex2var_epi8(third, bytes, fourth));
        *target = bytemuck::cast(_mm512_mask_blend_epi8(_mm512_movepi8_mask(bytes), low, high));
    }
}

/// A shuffle looks up 16 entries, and gives zero for an index with the top bit set. So each step down by 16 switches
/// some lanes off, and with rows that hold differences, the steps that a lane took part in add up to its entry.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
fn with_avx2(table: &[u8; 256], sources: &[[u8; 64]], targets: &mut [[u8; 64]]) {
    use std::arch::x86_64::*;

    let mut rows = [[_mm256_setzero_si256(); 8]; 2];
    for (rows, entries) in rows.iter_mut().zip(bytemuck::cast::<_, [[u128; 8]; 2]>(*table)) {
        for (index, row) in rows.iter_mut().enumerate() {
            *row = bytemuck::cast([entries[index] ^ if index == 0 { 0 } else { entries[index - 1] }; 2]);
        }
    }
    for (&source, target) in
        sources.as_flattened().as_chunks::<32>().0.iter().zip(targets.as_flattened_mut().as_chunks_mut::<32>().0)
    {
        let bytes = bytemuck::cast(source);
        let (mut index, mut low, mut high) =
            (_mm256_and_si256(bytes, _mm256_set1_epi8(127)), _mm256_setzero_si256(), _mm256_setzero_si256());
        for (&low_row, &high_row) in rows[0].iter().zip(&rows[1]) {
            low = _mm256_xor_si256(low, _mm256_shuffle_epi8(low_row, index));
            high = _mm256_xor_si256(high, _mm256_shuffle_epi8(high_row, index));
            index = _mm256_sub_epi8(index, _mm256_set1_epi8(16));
        }
        *target = bytemuck::cast(_mm256_blendv_epi8(low, high, bytes));
    }
}

#[cfg(target_arch = "aarch64")]
#[target_feature(enable = "neon")]
fn with_neon(table: &[u8; 256], sources: &[[u8; 64]], targets: &mut [[u8; 64]]) {
    use std::arch::aarch64::*;

    let quarters = bytemuck::cast::<_, [[uint8x16_t; 4]; 4]>(*table).map(|[a, b, c, d]| uint8x16x4_t(a, b, c, d));
    for (&source, target) in
        sources.as_flattened().as_chunks::<16>().0.iter().zip(targets.as_flattened_mut().as_chunks_mut::<16>().0)
    {
        // An index past a quarter leaves its lane as it is.
        let (mut index, mut found) = (bytemuck::cast(source), vdupq_n_u8(0));
        for quarter in quarters {
            (found, index) = (vqtbx4q_u8(found, quarter, index), vsubq_u8(index, vdupq_n_u8(64)));
        }
        *target = bytemuck::cast(found);
    }
}
