//! Draws random elements one after the other.

use bytemuck::bytes_of;
use rand::Rng;
use rand_chacha::ChaCha8Rng;

use crate::dtype::{C128, Category, Element, Scalar, with_element};
use crate::engine::draws::{Draws, Span, for_zero};

/// `target` holds zeros.
pub fn random(draws: &Draws, target: &mut [u8]) {
    let mut random = draws.generator();
    with_element!(draws.dtype, T => for slot in target.chunks_exact_mut(draws.spread * size_of::<T>()) {
        slot[..size_of::<T>()].copy_from_slice(bytes_of(&element::<T>(draws, &mut random)));
    });
}

fn element<T: Element>(draws: &Draws, random: &mut ChaCha8Rng) -> T {
    let mut value = draws.span.draw(random);
    if T::DTYPE.category() == Category::Complex {
        value = C128::new(f64::from_scalar(value), f64::from_scalar(draws.span.draw(random))).into();
    }
    let element = T::from_scalar(value);
    if !draws.excludes_zero || bool::from_scalar(element.to_scalar()) { element } else { for_zero() }
}

impl Span {
    /// Uses only the generator's raw words, whose sequence is fixed, and a fixed number of them. random.cuh does the same.
    fn draw(&self, random: &mut ChaCha8Rng) -> Scalar {
        match *self {
            Self::Integers { first, last } => {
                let size = (last - first + 1).unsigned_abs();
                let (high, low) = (u128::from(random.next_u64()), u128::from(random.next_u64()));
                let value = first + ((high * size + ((low * size) >> 64)) >> 64) as i128;
                i64::try_from(value).map_or(Scalar::UInt(value as u64), Scalar::Int)
            }
            Self::Floats { low, high, first, last } => {
                let share = (random.next_u64() >> 11) as f64 / (1_u64 << 53) as f64;
                // Unlike low + share·(high − low), this cannot overflow.
                Scalar::Float((low * (1.0 - share) + high * share).clamp(first, last))
            }
        }
    }
}
