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

/// As fast as memory is read. Each lane takes every eighth word, so that none waits for another.
pub fn hash_of_bytes(bytes: &[u8]) -> u64 {
    let (mut lanes, (lines, rest)) = ([0_u64; 8], bytes.as_chunks::<64>());
    for line in lines {
        for (lane, &word) in lanes.iter_mut().zip(line.as_chunks().0) {
            let mixed = (*lane ^ u64::from_le_bytes(word)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
            *lane = mixed ^ mixed >> 29;
        }
    }
    hash(lanes.into_iter().chain(rest.iter().map(|&byte| byte.into())).chain([bytes.len() as u64]))
}

/// Sixteen hex digits that stand for all of these.
pub fn digest(words: impl IntoIterator<Item = u64>) -> String {
    let hasher = words.into_iter().fold(Sha256::new(), |hasher, word| hasher.chain_update(word.to_le_bytes()));
    format!("{:.16x}", hasher.finalize())
}
