//! Seeded draws.

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

/// One stream a piece of work, so that the draws do not depend on which thread makes them.
pub fn generator(seed: u64, stream: u64) -> ChaCha8Rng {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    random.set_stream(stream);
    random
}
