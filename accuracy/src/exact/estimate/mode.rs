//! Other readings of a formula, which explain the results that its allowance does not.

use super::{Estimate, Field};
use crate::exact::program::{Instruction, Step};
use crate::number::two_to;
use crate::support::vectorised;

const MIN_NORMAL_F32: f64 = f32::MIN_POSITIVE as f64;
/// Stands in for an infinity. Its low powers stay within f64.
const ALL_BUT_INFINITE: f64 = two_to(128);

/// What the fast evaluator computes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    /// The exact value and its allowance.
    Plain,
    /// The same, without the errors that average out over the elements of the result.
    Systematic,
    /// The same as `Plain`, but any step may flush an f32 subnormal to zero.
    MayFlush,
    /// The value that the steps give when each is rounded to its precision, and overflows or underflows there.
    AsWritten,
    /// The same, where every f32 subnormal is flushed, in the operands too.
    AsWrittenFlushing,
    /// The value with large numbers in place of the infinities.
    Limit,
}

impl Mode {
    pub const COUNT: usize = Self::Limit as usize + 1;

    /// Whether it needs no exact value, and so follows only the written forms.
    pub fn is_as_written(self) -> bool {
        matches!(self, Self::AsWritten | Self::AsWrittenFlushing | Self::Limit)
    }

    /// The result of an instruction, as this mode has it.
    pub fn adjusted(self, estimate: Estimate, instruction: &Instruction) -> Estimate {
        let (Estimate { value, reach, .. }, limits) = (estimate, instruction.noise.limits);
        let is_given = matches!(instruction.step, Step::Operand(_)) || instruction.known.is_some();
        match self {
            Self::MayFlush if value.abs() - reach < MIN_NORMAL_F32 && limits.bits < f64::MANTISSA_DIGITS => {
                // Each of the products in a sum may be flushed, but so few matter that one is enough.
                Estimate { reach: reach + value.abs().min(MIN_NORMAL_F32), ..estimate }
            }
            Self::AsWritten | Self::AsWrittenFlushing => {
                let rounded = if estimate.is_huge() { f64::INFINITY.copysign(value) } else { limits.round(value) };
                let is_flushed = self == Self::AsWrittenFlushing && rounded.abs() < MIN_NORMAL_F32;
                match if is_flushed { 0.0_f64.copysign(value) } else { rounded } {
                    changed if changed != value && (changed == 0.0 || changed.is_infinite()) => {
                        Estimate::exact(changed)
                    }
                    value => Estimate { value, bound: 0.0, reach },
                }
            }
            Self::Limit if is_given && value.is_infinite() => Estimate::exact(ALL_BUT_INFINITE.copysign(value)),
            _ => estimate,
        }
    }

    /// Adjusts each element, and notes whether one is outside the normal range.
    pub fn adjust(self, field: &mut Field, instruction: &Instruction) {
        if !matches!(self, Self::Plain | Self::Systematic) {
            (0..field.count()).for_each(|index| field.set(index, self.adjusted(field.get(index), instruction)));
        }
        let limits = instruction.noise.limits;
        let (least, most) = (limits.min_normal.max(MIN_NORMAL_F32), limits.max);
        field.left_range = field.left_range
            || vectorised(
                #[inline(always)]
                || {
                    let is_outside =
                        |size: f64| (size > 0.0) & (size < least) | (size > most / 2.0) & (size < f64::INFINITY);
                    field.values.iter().fold(0, |count, value| count + u64::from(is_outside(value.abs()))) > 0
                },
            );
    }
}
