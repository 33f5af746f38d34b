//! Division by a constant as a multiplication (Granlund and Montgomery).

/// With s = ⌈log2 d⌉, ⌊n/d⌋ = ⌊n·m / 2^(64 + s)⌋ for the m that is 2^(64 + s)/d rounded up.
/// That m is 2^64 + the multiplier, and the sum of its two products fits for any n below 2^63.
pub fn multiplier_and_shift(divisor: u64) -> (u64, u32) {
    let shift = divisor.next_power_of_two().ilog2();
    ((1_u128 << (64 + shift)).div_ceil(divisor.into()) as u64, shift)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// No test has the memory to reach such indices through a tensor.
    #[test]
    fn division_by_multiplication_is_exact_for_64_bit_indices() {
        let near_powers =
            || (0..63).flat_map(|power| [-1, 0, 1].map(|step| (1_u64 << power).saturating_add_signed(step)));
        for size in near_powers().chain([3, 7, 641, 1_000_000_007]).filter(|&size| size > 0) {
            let (multiplier, shift) = multiplier_and_shift(size);
            let last_multiple = (u64::MAX >> 1) / size * size;
            for index in near_powers().chain([u64::MAX >> 1, last_multiple, last_multiple - 1]) {
                let high = ((u128::from(index) * u128::from(multiplier)) >> 64) as u64;
                assert_eq!((high + index) >> shift, index / size, "{index} / {size}");
            }
        }
    }
}
