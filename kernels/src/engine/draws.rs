//! Which random values are wanted.

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use crate::dtype::{C128, DType, Element, FloatFormat};

pub struct Draws {
    pub seed: u64,
    pub span: Span,
    /// Whether a zero becomes [`for_zero`].
    pub excludes_zero: bool,
    /// Every `spread`th element is drawn, and the others are zero.
    pub spread: usize,
    pub dtype: DType,
}

impl Draws {
    pub(super) fn generator(&self) -> ChaCha8Rng {
        ChaCha8Rng::seed_from_u64(self.seed)
    }
}

/// 1, or the smallest normal number in each part.
pub fn for_zero<T: Element>() -> T {
    let smallest = T::DTYPE.float_format().map_or(1.0, FloatFormat::min_normal);
    T::from_scalar(C128::new(smallest, smallest).into())
}

/// The values that may be drawn, both ends included.
pub enum Span {
    Integers {
        first: i128,
        last: i128,
    },
    /// Draws are uniform on `low..high`, then kept to the format's values within it.
    Floats {
        low: f64,
        high: f64,
        first: f64,
        last: f64,
    },
}
