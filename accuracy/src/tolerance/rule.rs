//! The rtol and atol that cover a given error, against an exact reference and against a rounded one.

use std::f64::consts::SQRT_2;

use ulplab_reports::tolerances::{Closeness, Tolerance};

use crate::number::{DType, Format, rounded_up, two_to};

/// Against the exact value, and against the correctly rounded one.
pub type Both = [Tolerance; 2];

pub struct Rule {
    format: Format,
    /// `assert_close` takes the modulus of a complex difference, and both parts may be subnormal.
    modulus: f64,
}

impl Rule {
    pub fn new(dtype: DType) -> Self {
        Self { format: Format::of(dtype), modulus: if dtype.is_complex() { SQRT_2 } else { 1.0 } }
    }

    fn of_ulp(&self, ulp: f64) -> Tolerance {
        Tolerance {
            rtol: rounded_up(ulp, 1 - self.format.precision as i32),
            atol: rounded_up(ulp * self.modulus, self.format.min_ulp_exponent()),
        }
    }

    pub fn of_error(&self, ulp: f64) -> Both {
        [self.of_ulp(ulp), self.of_ulp(steps_from_rounded(ulp))]
    }

    pub fn of_correct_rounding(&self, ulp: f64) -> Both {
        let half = self.of_ulp(ulp.min(0.5));
        // The farthest lies halfway from a power of two to the next value.
        let rtol = half.rtol.min(rounded_up(1.0 / (two_to(self.format.precision as i32) + 1.0), 0));
        [Tolerance { rtol, ..half }, Tolerance::default()]
    }

    /// An error in u is half as many eps, and the rounding of a reference adds one more.
    pub fn of_normwise_error(&self, u: f64) -> Both {
        [u, (u + 1.0) / (1.0 - two_to(-(self.format.precision as i32)))].map(|u| self.of_ulp(u / 2.0))
    }

    /// Widened to cover the wrong results that were measured, with a margin on their atol.
    pub fn covering(&self, own: Both, wrong: Closeness, margin: f64) -> Both {
        let factor = margin * self.modulus;
        let scaled = |atol: f64| if factor == 1.0 { atol } else { rounded_up(factor * atol, 0) };
        [(own[0], wrong.exact), (own[1], wrong.rounded)]
            .map(|(own, wrong)| Tolerance { rtol: own.rtol.max(wrong.rtol), atol: own.atol.max(scaled(wrong.atol)) })
    }
}

/// The defaults of `torch.testing.assert_close`. It wants fp8 equal.
pub fn pytorch_default(dtype: DType) -> Tolerance {
    let (rtol, atol) = match dtype {
        DType::F16 | DType::C32 => (1e-3, 1e-5),
        DType::BF16 => (1.6e-2, 1e-5),
        DType::F32 | DType::C64 => (1.3e-6, 1e-5),
        DType::F64 | DType::C128 => (1e-7, 1e-7),
        _ => (0.0, 0.0),
    };
    Tolerance { rtol, atol }
}

/// The most ULP by which a result with this error can differ from the correctly rounded one. Below a power of two, the
/// values are half an ULP apart.
fn steps_from_rounded(error: f64) -> f64 {
    if error <= 1.0 { (error + 0.5).floor() } else { (2.0 * error + 1.0).floor() / 2.0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Every exact value and result near 1, in sixteenths of the ULP above it.
    #[test]
    fn the_steps_from_a_rounded_value_are_enough_and_no_more() {
        let values: Vec<i32> = (-160..0).step_by(8).chain((0..=160).step_by(16)).collect();
        for limit in 8..64 {
            let farthest = |exact: i32| {
                let ulp = if exact < 0 { 8 } else { 16 };
                let rounded =
                    values.iter().min_by_key(|&&value| ((value - exact).abs(), value / ulp % 2 != 0)).unwrap();
                let allowed = values.iter().filter(|&&got| (got - exact).abs() * 16 <= limit * ulp);
                allowed.map(|got| f64::from((got - rounded).abs()) / f64::from(ulp)).fold(0.0, f64::max)
            };
            let most = (-80..80).map(farthest).fold(0.0, f64::max);
            assert_eq!(steps_from_rounded(f64::from(limit) / 16.0), most, "{limit}/16 ULP");
        }
    }
}
