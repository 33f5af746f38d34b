//! Hashes that stay the same in every release.

use sha2::{Digest, Sha256};

/// Chains the finaliser of SplitMix64 (Steele, Lea and Flood, 2014). Stored baselines depend on it.
pub fn hash(words: impl IntoIterator<Item = u64>) -> u64 {
    words.into_iter().fold(0, |state, word| {
        let mixed = (state ^ word).wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (mixed ^ mixed >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    })
}

/// Sixteen hex digits that stand for all of these.
pub fn digest(words: impl IntoIterator<Item = u64>) -> String {
    let hasher = words.into_iter().fold(Sha256::new(), |hasher, word| hasher.chain_update(word.to_le_bytes()));
    format!("{:.16x}", hasher.finalize())
}
