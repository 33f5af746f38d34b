//! Whether numbers were printed with enough digits to tell the values of their dtype apart.
//!
//! `2.71828` may be any of 42 values of f32. Taken for the nearest, it gives a sound kernel errors that it does not have,
//! and `2.000000` hides those that it has. One number cannot show how it was printed, but its column does.

use rug::Float;

use crate::error::{Refusal, excerpt};
use crate::files::hints::Origin;
use crate::number::{self, DType, Format, Overflow};

/// How one decimal is written.
#[derive(Clone, Copy)]
struct Decimal {
    /// From the first that is not zero to the last that is written.
    digits: i32,
    /// The same without zeros at the end.
    needed: i32,
    /// The power of ten of the last digit.
    place: i32,
    /// How many follow the point, if there is no exponent.
    decimals: Option<i32>,
    /// Whether it ends in a zero that a shortest form would not have. `2.0` is one.
    is_padded: bool,
}

impl Decimal {
    /// None for other forms of number, which lose nothing.
    fn of(text: &str) -> Option<Self> {
        let (mantissa, exponent) = text.split_once('e').map_or((text, None), |(mantissa, rest)| (mantissa, Some(rest)));
        let mantissa = mantissa.trim_start_matches(['-', '+', ' ']);
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let all = format!("{whole}{fraction}");
        let significant = all.trim_start_matches('0');
        all.bytes().all(|byte| byte.is_ascii_digit()).then_some(Self {
            digits: significant.len() as i32,
            needed: significant.trim_end_matches('0').len() as i32,
            place: i32::from(exponent.map_or(Ok(0), str::parse::<i16>).ok()?) - fraction.len() as i32,
            decimals: exponent.is_none().then_some(fraction.len() as i32),
            is_padded: fraction.len() > 1 && fraction.ends_with('0'),
        })
    }
}

/// What the decimals of a column have in common.
#[derive(Clone, Copy, Default)]
pub struct Style {
    most_digits: i32,
    /// The most that one needs which the dtype does not hold.
    most_inexact_digits: i32,
    /// None before the first, and then the number of decimals if all have as many, as with `%f`.
    decimals: Option<Option<i32>>,
    is_padded: bool,
}

impl Style {
    pub fn add(&mut self, cell: &str, is_exact: bool) {
        for decimal in number::written_parts(cell).iter().filter_map(|part| Decimal::of(part)) {
            *self = self.join(Self {
                most_digits: decimal.digits,
                most_inexact_digits: if is_exact { 0 } else { decimal.needed },
                decimals: Some(decimal.decimals),
                is_padded: decimal.is_padded,
            });
        }
    }

    pub fn join(self, other: Self) -> Self {
        Self {
            most_digits: self.most_digits.max(other.most_digits),
            most_inexact_digits: self.most_inexact_digits.max(other.most_inexact_digits),
            decimals: match (self.decimals, other.decimals) {
                (Some(own), Some(other)) => Some(own.filter(|_| own == other)),
                (own, other) => own.or(other),
            },
            is_padded: self.is_padded || other.is_padded,
        }
    }

    /// Refuses the first of the cells, each after its line, that stands for several values of the dtype.
    pub fn check(
        self,
        cells: impl Iterator<Item = (usize, String)>,
        dtype: DType,
        origin: Origin,
    ) -> Result<(), Refusal> {
        let format = Format::new(dtype, Overflow::default());
        let enough = (f64::from(format.precision) * 2_f64.log10()).ceil() as i32 + 1;
        let fixed = self.decimals.flatten().filter(|&decimals| decimals > 0);
        // So few digits were chosen by a person, or are all that the value has.
        let is_typed = match origin {
            Origin::Typed => true,
            // Both `%f` and `%g` print six.
            Origin::Operand if fixed >= Some(6) => self.most_inexact_digits <= 2,
            Origin::Operand => self.most_inexact_digits <= 5,
            Origin::Result => self.most_inexact_digits <= 2 && !self.is_padded,
        };
        if is_typed || !format.is_float() || fixed.is_none() && self.most_digits >= enough {
            return Ok(());
        }
        // The shortest digits that read back, as Python and Rust print, are enough. Among values that need all their
        // bits, most have at least these.
        let mut may_be_shortest = !self.is_padded && self.most_digits >= enough - 1;
        let mut doubtful = None;
        for (line, cell) in cells {
            for part in number::written_parts(&cell) {
                let Some(decimal) = Decimal::of(&part) else { continue };
                let place = match fixed {
                    Some(decimals) => -decimals,
                    None if decimal.digits == 0 => continue,
                    None => decimal.place + decimal.digits - self.most_digits,
                };
                let Some(bits) = bits_of(&part, dtype) else { continue };
                may_be_shortest = may_be_shortest && is_shortest(bits, decimal.needed, dtype);
                if doubtful.is_none() && has_rival(&part, bits, place, format) {
                    doubtful = Some((line, part));
                }
            }
            if doubtful.is_some() && !may_be_shortest {
                break;
            }
        }
        match doubtful.filter(|_| !may_be_shortest) {
            Some((line, text)) => Err(format!(
                "line {line}: {:?} has too few digits to tell one {dtype} from the next; print with %.{enough}g, or save a .npy file",
                excerpt(&text)
            )
            .into()),
            None => Ok(()),
        }
    }
}

fn bits_of(text: &str, dtype: DType) -> Option<u64> {
    number::read(text, dtype, Overflow::default()).ok().map(|reading| reading.bits[0])
}

/// Whether one digit fewer would read back as another value. NumPy writes all the digits of a whole number.
fn is_shortest(bits: u64, digits: i32, dtype: DType) -> bool {
    let value = Format::new(dtype, Overflow::default()).value(bits);
    let fewer = usize::try_from(digits - 2).ok().filter(|_| value.fract() != 0.0);
    fewer.is_none_or(|decimals| bits_of(&format!("{value:.decimals$e}"), dtype) != Some(bits))
}

/// Whether a neighbour of the nearest value would be printed the same, with a last digit of 10^`place`.
fn has_rival(text: &str, bits: u64, place: i32, format: Format) -> bool {
    let [Ok(written), Ok(half)] =
        [text.into(), format!("5e{}", place - 1)].map(|text| number::read_exactly(&text, format))
    else {
        return false;
    };
    let magnitude = format.magnitude(bits);
    let neighbours =
        magnitude.checked_sub(1).into_iter().chain([magnitude + 1]).filter(|&other| other <= format.max_magnitude);
    let mut distances =
        neighbours.map(|other| Float::with_val(64, &*written.value.as_abs() - &format.exact(other)).abs());
    distances.any(|distance| distance < half.value)
}
