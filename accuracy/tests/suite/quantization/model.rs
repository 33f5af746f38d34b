//! A quantiser in f32, as kernels are written. It rounds by searching a table, and so shares nothing with the lab.

use half::bf16;
use ulplab_accuracy::{Array, Closure, DType, Result};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Flaw {
    #[default]
    None,
    TiesAway,
    TiesToZero,
    Truncation,
    LostSign,
    FlushedElements,
    Overflow,
    SwappedNibbles,
    TransposedScales,
    ReciprocalScales,
    ScalesTimesFour,
    RoundedLogarithm,
    NarrowScale,
    NarrowQuotient,
    LostNan,
    LostInfinity,
    ZeroOverZero,
    HalvedTinyBlocks,
    AmaxFloor,
    DirtyPadding,
}

#[derive(Clone, Copy, Debug)]
pub struct Model {
    pub format: &'static str,
    /// One of the lab's names.
    pub rule: &'static str,
    pub flaw: Flaw,
    pub is_swizzled: bool,
    pub dequantizes: bool,
}

/// The magnitudes of a float with so many fraction bits, up to the largest.
fn levels(fraction_bits: i32, min_exponent: i32, largest: f32) -> Vec<f32> {
    let level = |code: i32| {
        let (exponent, fraction) = (code >> fraction_bits, code % (1 << fraction_bits));
        let significand = fraction + if exponent > 0 { 1 << fraction_bits } else { 0 };
        significand as f32 * 2_f32.powi(exponent.max(1) - 1 + min_exponent - fraction_bits)
    };
    (0..).map(level).take_while(|&level| level <= largest).collect()
}

fn code_of(levels: &[f32], size: f32, flaw: Flaw) -> usize {
    let below = levels.partition_point(|&level| level <= size).max(1) - 1;
    let Some(above) = levels.get(below + 1) else { return below };
    let middle = (levels[below] + above) / 2.0;
    let goes_up = match flaw {
        Flaw::Truncation => false,
        Flaw::TiesAway => size >= middle,
        Flaw::TiesToZero => size > middle,
        _ => size > middle || size == middle && below % 2 == 1,
    };
    below + usize::from(goes_up)
}

impl Model {
    pub fn new(format: &'static str, rule: &'static str) -> Self {
        Self { format, rule, flaw: Flaw::None, is_swizzled: false, dequantizes: false }
    }

    pub fn with(self, flaw: Flaw) -> Self {
        Self { flaw, ..self }
    }

    /// The fraction bits, the least exponent, the largest value and the sign bit.
    fn element(&self) -> (i32, i32, f32, u8) {
        match self.format {
            "mxfp4" | "nvfp4" => (1, 0, 6.0, 8),
            "mxfp6_e2m3" => (3, 0, 7.5, 32),
            "mxfp6_e3m2" => (2, -2, 28.0, 32),
            "mxfp8_e4m3" | "fp8_e4m3" => (3, -6, 448.0, 128),
            _ => (2, -14, 57344.0, 128),
        }
    }

    fn block(&self) -> usize {
        match &self.format[..2] {
            "mx" => 32,
            "nv" => 16,
            _ => 128,
        }
    }

    /// The scale, and the number that is stored for it.
    fn scale(&self, amax: f32, e4m3: &[f32]) -> (f32, f32) {
        let (bits, _, largest, _) = self.element();
        let amax = if self.flaw == Flaw::AmaxFloor { amax.max(1e-4) } else { amax };
        let quotient = amax * (1.0 / largest);
        if self.format == "nvfp4" {
            let code = code_of(e4m3, quotient.max(0.015625), Flaw::None);
            return (e4m3[code], code as f32);
        }
        if self.rule == "nearest" {
            let scale = match self.flaw {
                Flaw::ZeroOverZero => quotient,
                Flaw::NarrowScale => bf16::from_f32(quotient).to_f32().max(f32::MIN_POSITIVE),
                _ => quotient.max(f32::MIN_POSITIVE),
            };
            return (scale, if self.flaw == Flaw::ReciprocalScales { 1.0 / scale } else { scale });
        }
        let (amax, emax) = (f64::from(amax), f64::from(largest).log2().floor());
        let exponent = match self.rule {
            _ if self.flaw == Flaw::RoundedLogarithm => f64::from(quotient.log2().ceil()),
            "floor" => amax.log2().floor() - emax,
            "ceil" => amax.log2().ceil() - emax,
            "rceil" => (amax / f64::from(largest)).log2().ceil(),
            _ => (amax + (amax.log2().floor() - f64::from(bits + 1)).exp2()).log2().floor() - emax,
        };
        let exponent = (exponent + if self.flaw == Flaw::ScalesTimesFour { 2.0 } else { 0.0 }).clamp(-127.0, 127.0);
        let scale = exponent.exp2() as f32;
        (scale, if self.format.starts_with("mx") { exponent as f32 + 127.0 } else { scale })
    }

    /// The codes of one block, what they decode to, and what is stored for its scale.
    fn of_block(&self, block: &[f32], [levels, e4m3]: [&[f32]; 2]) -> (Vec<u8>, Vec<f32>, f32) {
        let (bits, _, largest, sign) = self.element();
        let counts = |size: &f32| self.flaw != Flaw::LostInfinity || size.is_finite();
        let amax = block.iter().map(|value| value.abs()).filter(counts).fold(0.0, f32::max);
        if block.iter().any(|value| value.is_nan()) && self.flaw != Flaw::LostNan {
            let nan = [("mx", 255.0), ("nv", 127.0)].into_iter().find(|(start, _)| self.format.starts_with(start));
            return (vec![0; block.len()], vec![f32::NAN; block.len()], nan.map_or(f32::NAN, |(_, code)| code));
        }
        let (scale, stored) = self.scale(amax, e4m3);
        let divisor = if self.flaw == Flaw::HalvedTinyBlocks { scale.max(f32::MIN_POSITIVE) } else { scale };
        let element = |&value: &f32| {
            let size = value.abs() * (1.0 / divisor);
            let size = if self.flaw == Flaw::NarrowQuotient { bf16::from_f32(size).to_f32() } else { size };
            let code = code_of(levels, size, self.flaw);
            let code = if self.flaw == Flaw::FlushedElements && code < 1 << bits { 0 } else { code };
            let is_negative = value.is_sign_negative() && self.flaw != Flaw::LostSign;
            match self.flaw {
                Flaw::Overflow if size > largest * 1.04 => (127, f32::NAN),
                Flaw::ZeroOverZero if size.is_nan() => (127, f32::NAN),
                _ if is_negative => (code as u8 | sign, -levels[code] * scale),
                _ => (code as u8, levels[code] * scale),
            }
        };
        let (codes, values) = block.iter().map(element).unzip();
        (codes, values, stored)
    }

    /// For a matrix, with blocks along its rows.
    pub fn run(&self, x: &Array) -> Result<Vec<Array<'static>>> {
        let (&[rows, columns], (bits, min_exponent, largest, sign)) = (x.shape(), self.element()) else { panic!() };
        let tables = [levels(bits, min_exponent, largest), levels(3, -6, 448.0)];
        let input: Vec<f32> = x.values().into_iter().map(|value| value as f32).collect();
        let (mut codes, mut values, mut scales) = (Vec::new(), Vec::new(), Vec::new());
        for block in input.chunks(columns).flat_map(|row| row.chunks(self.block())) {
            let (of_codes, of_values, scale) = self.of_block(block, [&tables[0], &tables[1]]);
            codes.extend(of_codes);
            values.extend(of_values.into_iter().map(f64::from));
            scales.push(scale);
        }
        if self.dequantizes {
            return Ok(vec![Array::rounded(&values, x.dtype(), x.shape())?]);
        }
        let width = scales.len() / rows;
        let (scales, shape) = self.laid_out(&scales, [rows, width]);
        let scales = match self.format.starts_with("fp8") {
            true => Array::from_slice(&scales, &shape)?.into_owned(),
            false => Array::new(DType::U8, &shape, scales.iter().map(|&code| code as u8).collect::<Vec<_>>())?,
        };
        if sign > 8 {
            return Ok(vec![Array::new(DType::U8, x.shape(), codes)?, scales]);
        }
        let turn = if self.flaw == Flaw::SwappedNibbles { 4 } else { 0 };
        let pack = |pair: &[u8]| (pair[0] | pair.get(1).unwrap_or(&0) << 4).rotate_left(turn);
        let packed: Vec<u8> = codes.chunks(columns).flat_map(|row| row.chunks(2)).map(pack).collect();
        Ok(vec![Array::new(DType::U8, &[rows, columns.div_ceil(2)], packed)?, scales])
    }

    fn laid_out(&self, scales: &[f32], [rows, width]: [usize; 2]) -> (Vec<f32>, Vec<usize>) {
        if self.flaw == Flaw::TransposedScales {
            return (
                (0..scales.len()).map(|place| scales[place % rows * width + place / rows]).collect(),
                vec![rows, width],
            );
        }
        if !self.is_swizzled {
            return (scales.into(), vec![rows, width]);
        }
        // A tile is written as 32 lines, each with the four columns of four rows.
        let (mut stored, dirt) = (Vec::new(), if self.flaw == Flaw::DirtyPadding { 255.0 } else { 0.0 });
        for (top, left) in (0..rows).step_by(128).flat_map(|top| (0..width).step_by(4).map(move |left| (top, left))) {
            for row in (top..top + 32).flat_map(|line| (line..top + 128).step_by(32)) {
                stored.extend(
                    (left..left + 4)
                        .map(|column| if row < rows && column < width { scales[row * width + column] } else { dirt }),
                );
            }
        }
        (stored, vec![rows.next_multiple_of(128), width.next_multiple_of(4)])
    }

    pub fn subject(self) -> Closure<'static> {
        Closure::with_results("model", move |operands| self.run(&operands[0]))
    }
}

/// Seeded values of both signs, whose size differs from row to row.
pub fn ordinary(rows: usize, columns: usize) -> Array<'static> {
    use rand::{RngExt, SeedableRng};
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(rows as u64);
    let value =
        |place: usize| random.random_range(-1.0..1.0_f64).powi(3) * 1.37_f64.powi((place / columns % 13) as i32);
    Array::rounded(&(0..rows * columns).map(value).collect::<Vec<_>>(), DType::F32, &[rows, columns]).unwrap()
}
