//! The matrices that an audit of `matrix_exp` or its gradient draws.

mod families;

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::array::Array;
use crate::error::{Error, Result};
use crate::number::{DType, Format, two_to};
use crate::reference::MatrixFunction;
use crate::support::generator;

pub const USUAL_SIZES: [usize; 4] = [2, 3, 4, 8];

/// The operands of one call.
pub struct Drawn {
    pub family: &'static str,
    pub form: Option<&'static str>,
    pub operands: Vec<Array<'static>>,
}

/// The names of the families of matrices.
pub fn family_names() -> impl Iterator<Item = &'static str> {
    families::ALL.iter().map(|family| family.name)
}

/// Each family of these names in each size. Members that the dtype cannot hold are left out.
pub fn draw(
    function: MatrixFunction,
    names: &[String],
    sizes: &[usize],
    dtype: DType,
    seed: u64,
) -> Result<Vec<Drawn>> {
    let (mut drawn, max) = (Vec::new(), Format::of(dtype).max());
    let has_large = sizes == USUAL_SIZES && dtype == DType::F64 && function == MatrixFunction::Exp;
    for name in names {
        let choice = || format!("choose from {}", family_names().collect::<Vec<_>>().join(", "));
        let index =
            family_names().position(|known| known == name).ok_or_else(|| Error::text(name, "a family", choice()))?;
        let family = &families::ALL[index];
        let usual = sizes.iter().flat_map(|&size| family.decades.iter().map(move |&decade| (size, decade)));
        let large = families::LARGE.iter().filter(|(name, _)| has_large && *name == family.name);
        for (size, decade) in usual.chain(large.map(|&(_, decade)| (families::LARGE_SIZE, decade))) {
            // A matrix does not depend on which others are chosen.
            let stream = (index << 32 | size << 16) as u64 | u64::from(decade as u16);
            let forms = family.forms(size, decade, dtype.is_complex(), generator(seed, stream));
            for (form, a) in forms.into_iter().filter(|(_, a)| a.iter().all(|entry| entry.l1_norm() <= max)) {
                let parts = a.iter().flat_map(|entry| [entry.re, entry.im].into_iter().take(dtype.parts()));
                let mut operands = vec![Array::rounded(&parts.collect::<Vec<_>>(), dtype, &[size, size])?];
                if function == MatrixFunction::ExpBackward {
                    operands.insert(0, incoming_gradient(size, dtype, seed ^ stream)?);
                }
                drawn.push(Drawn { family: family.name, form, operands });
            }
        }
    }
    Ok(drawn)
}

/// Uniform entries that are ordinary, huge or tiny: up to the square root of the dtype's largest value, or its reciprocal.
fn incoming_gradient(size: usize, dtype: DType, seed: u64) -> Result<Array<'static>> {
    let (format, mut random) = (Format::of(dtype), ChaCha8Rng::seed_from_u64(seed));
    let reach = [1.0, format.max().sqrt(), 1.0 / format.max().sqrt()][(seed % 3) as usize];
    // The dtype's own values from −reach up to, and without, reach. No rounding leads out of those.
    let [first, last] = [format.ordinal_near(-reach), format.ordinal_near(reach) - 1];
    let [first, last] = [first, last].map(|ordinal| format.value(format.bits_at(ordinal)));
    let entry = |_| {
        let share = (random.next_u64() >> 11) as f64 * two_to(-53);
        (-reach * (1.0 - share) + reach * share).clamp(first, last)
    };
    Array::rounded(&(0..size * size * dtype.parts()).map(entry).collect::<Vec<_>>(), dtype, &[size, size])
}
