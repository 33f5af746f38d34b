//! Values as text and as JSON.

use std::fmt;

use serde::{Serialize, Serializer};

use super::dtype::DType;
use super::format::Format;

/// A value of some dtype. In JSON it is a number, `"inf"`, `"-inf"` or `"nan"`, or two of those if complex.
#[derive(Clone, Debug)]
pub struct Number {
    format: Format,
    pub(crate) parts: Vec<u64>,
    /// The format of the result, if this is an operand.
    result: Format,
}

impl Number {
    pub(crate) fn new(format: Format, parts: &[u64]) -> Self {
        Self { format, parts: parts.into(), result: format }
    }

    /// As an operand of a result in this format.
    pub(crate) fn beside(self, result: Format) -> Self {
        Self { result, ..self }
    }

    pub(crate) fn hex(&self) -> Vec<String> {
        self.parts.iter().map(|&bits| self.format.hex(bits)).collect()
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&operand_decimal(self.format, &self.parts, self.result))
    }
}

impl Serialize for Number {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let [bits] = self.parts[..] else {
            return serializer.collect_seq(self.parts.iter().map(|&bits| Self::new(self.format, &[bits])));
        };
        match (self.format.integer(bits), self.format.value(bits)) {
            (Some(integer), _) if integer < 0 => serializer.serialize_i64(integer as i64),
            (Some(integer), _) => serializer.serialize_u64(integer as u64),
            (_, value) if value.is_finite() => serializer.serialize_f64(value),
            _ => serializer.collect_str(self),
        }
    }
}

/// A real number from one part, or `a+bi` from two.
pub fn decimal(format: Format, parts: &[u64]) -> String {
    join_parts(&parts.iter().map(|&bits| format.decimal(bits)).collect::<Vec<_>>())
}

/// [`decimal`] for an operand. The shortest digits of an f32 that is a tie of a narrower result lie to one side of it.
pub fn operand_decimal(format: Format, parts: &[u64], result: Format) -> String {
    if !format.is_float() || format.precision <= result.precision {
        return decimal(format, parts);
    }
    let widened: Vec<u64> = parts.iter().map(|&bits| format.value(bits).to_bits()).collect();
    decimal(Format::of(DType::F64), &widened)
}

/// An exact value, to a few more digits than the format has.
pub fn approximate(value: f64, format: Format) -> String {
    const SPARE_DIGITS: usize = 2;
    let digits = (f64::from(format.precision) * 2_f64.log10()).ceil() as usize + SPARE_DIGITS;
    let short: f64 = format!("{value:.digits$e}").parse().unwrap_or(value);
    Format::of(DType::F64).decimal(short.to_bits())
}

pub fn join_parts(parts: &[String]) -> String {
    match parts {
        [re, im] => format!("{re}{}{im}i", if im.starts_with('-') { "" } else { "+" }),
        _ => parts.concat(),
    }
}
