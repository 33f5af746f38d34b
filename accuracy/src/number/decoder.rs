//! Bits to values, a column at a time.

use super::format::Format;

/// [`Format::value`] for many values.
pub struct Decoder {
    format: Format,
    /// Every value, of a format of at most 16 bits.
    table: Vec<f64>,
}

impl Decoder {
    pub fn new(format: Format) -> Self {
        Self {
            format,
            table: (0..=format.last()).take_while(|_| format.bytes() <= 2).map(|bits| format.value(bits)).collect(),
        }
    }

    #[inline(always)]
    pub fn decode(&self, bits: &[u64], values: &mut [f64]) {
        let pairs = values.iter_mut().zip(bits);
        match (self.format.is_float(), self.format.bytes()) {
            (true, 4) => pairs.for_each(|(value, &bits)| *value = f32::from_bits(bits as u32).into()),
            (_, ..=2) => pairs.for_each(|(value, &bits)| *value = self.table[bits as usize]),
            _ => pairs.for_each(|(value, &bits)| *value = self.format.value(bits)),
        }
    }
}
