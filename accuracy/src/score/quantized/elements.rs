//! Whether an element is the right one under a scale.

use super::judge::Judge;
use super::tally::Miss;
use crate::number::{Format, two_to};
use crate::quantization::{ElementRounding, Power, SPAN};
use crate::support::vectorised;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Standing {
    Exact,
    /// A rounded step explains it.
    Rounding,
    SignOfZero,
    /// It is zero for a subnormal of f32.
    Flushed,
    Wrong,
}

/// One thread's buffers. Each place of a span has sums of its own, so that adding to them vectorises.
pub struct Scratch {
    inputs: [f64; SPAN],
    outputs: [f64; SPAN],
    /// The bits in which each output differs from the exact rule's.
    differences: [u64; SPAN],
    signal: [f64; SPAN],
    noise: [f64; SPAN],
    errors: [f64; SPAN],
}

impl Scratch {
    pub fn new() -> Self {
        let zeros = [0.0; SPAN];
        Self { inputs: zeros, outputs: zeros, differences: [0; SPAN], signal: zeros, noise: zeros, errors: zeros }
    }

    pub fn power(&self) -> Power {
        Power { signal: self.signal.iter().sum(), noise: self.noise.iter().sum() }
    }

    /// That of the exact rule's elements, in their ULP.
    pub fn largest_error(&self) -> f64 {
        self.errors.into_iter().fold(0.0, f64::max)
    }
}

pub(super) fn is_power_of_two(value: f64) -> bool {
    value.to_bits() << 12 == 0
}

pub(super) fn is_f32_subnormal(value: f64) -> bool {
    value.abs() < f64::from(f32::MIN_POSITIVE)
}

impl Judge<'_> {
    /// Compares a block with the exact rule's elements under the first scale, and calls `differs` with the place, the
    /// input and the output of each that is another. The second scale decodes them. Gives their number.
    #[inline]
    pub(super) fn scan(
        &self,
        block: usize,
        scales: [f64; 2],
        scratch: &mut Scratch,
        mut differs: impl FnMut(usize, f64, f64),
    ) -> u64 {
        let mut count = 0;
        self.trial.grid().for_spans(block, |span| {
            count += span.length as u64;
            let has_differences = vectorised(
                #[inline(always)]
                || {
                    self.inputs.read(span, &mut scratch.inputs);
                    self.outputs.read(span, &mut scratch.outputs);
                    self.compare(span.length, scales.map(|scale| scale * self.tensor_scale), scratch)
                },
            );
            if has_differences {
                for (lane, place) in span.places().enumerate().filter(|&(lane, _)| scratch.differences[lane] != 0) {
                    differs(place, scratch.inputs[lane], scratch.outputs[lane]);
                }
            }
        });
        count
    }

    /// It may tell of a difference where there is none, since [`standing`](Self::standing) has the last word.
    #[inline(always)]
    fn compare(&self, length: usize, [divisor, decoder]: [f64; 2], scratch: &mut Scratch) -> bool {
        let (rounding, mut any) = (self.rounding, 0);
        let (multiplier, decoder) = if self.result.is_some() { (divisor, 1.0) } else { (1.0, decoder) };
        // A shifter of zero leaves elements and f64 as they are.
        let (min_normal, shifter) = match self.result {
            Some(Format { precision: precision @ ..53, min_exponent, .. }) => {
                (two_to(min_exponent), two_to(53 - precision as i32))
            }
            _ => (1.0, 0.0),
        };
        for lane in 0..length.min(SPAN) {
            let (x, got) = (scratch.inputs[lane], scratch.outputs[lane]);
            let quotient = x / divisor;
            let (size, element) = (rounding.saturated(quotient), rounding.round(quotient));
            let product = (element * multiplier).abs();
            let shift = ElementRounding::binade(product, min_normal) * shifter;
            let expected = ((product + shift) - shift).copysign(element);
            // A NaN has become the largest element.
            scratch.differences[lane] = (expected.to_bits() ^ got.to_bits()) | u64::from(x.is_nan());
            any |= scratch.differences[lane];

            let error = (element.abs() - size).abs() / rounding.spacing(size);
            scratch.errors[lane] = if error > scratch.errors[lane] { error } else { scratch.errors[lane] };
            let (signal, noise) = (x * x, (got * decoder - x) * (got * decoder - x));
            let counts = signal + noise < f64::INFINITY;
            scratch.signal[lane] += if counts { signal } else { 0.0 };
            scratch.noise[lane] += if counts { noise } else { 0.0 };
        }
        any != 0
    }

    /// How many elements of a block are wrong under this scale.
    pub(super) fn wrong_under(&self, block: usize, scale: f64, scratch: &mut Scratch) -> u64 {
        let (mut wrong, amax) = (0, self.trial.amaxes[block]);
        self.scan(block, [scale; 2], scratch, |_, x, got| {
            wrong += u64::from(self.standing(x, got, scale, amax) == Standing::Wrong);
        });
        wrong
    }

    /// Visits the place, the input and the output of each element of a block.
    pub fn for_elements(&self, block: usize, mut visit: impl FnMut(usize, f64, f64)) {
        let (mut inputs, mut outputs) = ([0.0; SPAN], [0.0; SPAN]);
        self.trial.grid().for_spans(block, |span| {
            let pairs = self.inputs.read(span, &mut inputs).iter().zip(self.outputs.read(span, &mut outputs));
            span.places().zip(pairs).for_each(|(place, (&x, &got))| visit(place, x, got));
        });
    }

    /// What the output holds for an element.
    fn output_of(&self, element: f64, divisor: f64) -> f64 {
        self.result.map_or(element, |format| format.value(format.round(element * divisor)))
    }

    /// Whether the output stands for this element, if the steps of dequantising may round.
    pub fn stands_for(&self, got: f64, element: f64, scale: f64) -> bool {
        let divisor = scale * self.tensor_scale;
        let Some(format) = self.result else { return got == element };
        let is_exact = is_power_of_two(divisor) && self.rule.gives_powers() && !self.has_narrow_steps;
        let slack = if is_exact { 0.0 } else { self.slack };
        let [low, high] = [-slack, slack].map(|error| self.output_of(element.abs(), divisor * (1.0 + error)));
        // A product that overflows the result or f32 may be infinite, or be held to the largest number.
        let size = got * element.signum();
        (low.min(format.max())..=high).contains(&size) || size == f64::INFINITY && high > f64::from(f32::MAX)
    }

    pub fn standing(&self, x: f64, got: f64, scale: f64, amax: f64) -> Standing {
        let divisor = scale * self.tensor_scale;
        if x.is_nan() || x.is_infinite() && !got.is_finite() {
            let is_kept = got.is_nan() || got == x;
            return if is_kept { Standing::Exact } else { Standing::Wrong };
        }
        if divisor == 0.0 {
            let is_zero = if self.result.is_some() { got == 0.0 } else { got.is_finite() };
            return if is_zero { Standing::Exact } else { Standing::Wrong };
        }
        let quotient = x / divisor;
        let element = self.rounding.round(quotient);
        let expected = self.output_of(element, divisor);
        if got == expected {
            return if got.to_bits() == expected.to_bits() { Standing::Exact } else { Standing::SignOfZero };
        }
        if got == 0.0 && (is_f32_subnormal(x) || self.result.is_some() && is_f32_subnormal(expected)) {
            return Standing::Flushed;
        }
        // A kernel with f32 scales may multiply by largest / amax, which is a power of two only if that is exact.
        let has_exact_reciprocal = is_power_of_two(divisor)
            && (self.rule.gives_powers() || !self.rounding.has_f32_scales || amax == self.rounding.largest * divisor);
        let is_exact = has_exact_reciprocal && !self.has_narrow_steps && f64::from(x as f32) == x;
        let slack = if is_exact { 0.0 } else { self.slack };
        let is_explained = |error: f64| self.stands_for(got, self.rounding.round(quotient * (1.0 + error)), scale);
        if is_explained(-slack) || is_explained(slack) { Standing::Rounding } else { Standing::Wrong }
    }

    pub fn miss(&self, place: usize, x: f64, got: f64, scale: f64) -> Miss {
        let divisor = scale * self.tensor_scale;
        let quotient = if x == 0.0 { x } else { x / divisor };
        let size = self.rounding.saturated(quotient);
        let element = if self.result.is_some() { got / divisor } else { got };
        let error = (element - size.copysign(quotient)).abs() / self.rounding.spacing(size);
        let expected = if x.is_nan() { x } else { self.output_of(self.rounding.round(quotient), divisor) };
        Miss { place, x, got, expected, divisor, error: Some(error).filter(|error| error.is_finite()) }
    }
}
