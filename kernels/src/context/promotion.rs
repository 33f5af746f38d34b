//! PyTorch's type promotion.

use crate::dtype::{Category, DType};
use crate::error::{Error, Result};

/// How much say an operand has in the result dtype, most first.
#[derive(Clone, Copy)]
pub enum Rank {
    Dimensioned,
    ZeroDimensional,
    Scalar,
}

/// The dtype that the operands promote to, before an op turns integers into floats.
pub fn common_dtype(operands: impl Iterator<Item = (DType, Rank)>, default_float: DType) -> Result<DType> {
    let mut by_rank: [Option<DType>; 3] = [None; 3];
    for (dtype, rank) in operands {
        // A scalar brings only its category.
        let dtype = match (rank, dtype.category()) {
            (Rank::Scalar, Category::Integer) => DType::I64,
            (Rank::Scalar, Category::Float) => default_float,
            (Rank::Scalar, Category::Complex) => complex_holding(default_float),
            _ => dtype,
        };
        let slot = &mut by_rank[rank as usize];
        *slot = Some(slot.map_or(Ok(dtype), |earlier| earlier.promote(dtype))?);
    }
    if by_rank[..Rank::Scalar as usize].iter().all(Option::is_none) {
        return Err(Error::NoTensorOperand);
    }
    let combine = |higher: DType, lower: DType| match (higher.category(), lower.category()) {
        (Category::Float, Category::Complex) => Ok(complex_holding(higher)),
        (high, low) if low > high => higher.promote(lower),
        _ => Ok(higher),
    };
    let mut dtypes = by_rank.into_iter().flatten();
    let highest = dtypes.next().ok_or(Error::NoTensorOperand)?;
    dtypes.try_fold(highest, combine)
}

fn complex_holding(real: DType) -> DType {
    [DType::C32, DType::C64].into_iter().find(|complex| complex.holds(real)).unwrap_or(DType::C128)
}

impl DType {
    /// The common dtype of two operands of equal rank, as `torch.promote_types` gives it.
    ///
    /// fp8 does not promote with other floats, nor u16, u32 and u64 with other integers or bool. Unlike in
    /// PyTorch, fp8 does with integers and bool, as the wider floats do.
    pub fn promote(self, other: Self) -> Result<Self> {
        if self == other {
            return Ok(self);
        }
        let (low, high) = (self.min(other), self.max(other));
        let is_wide_unsigned = |dtype| matches!(dtype, Self::U16 | Self::U32 | Self::U64);
        let is_fp8 = low.category() == Category::Float && low.size() == 1;
        if is_fp8 || !high.is_floating() && (is_wide_unsigned(low) || is_wide_unsigned(high)) {
            return Err(Error::Promotion(self, other));
        }
        Ok(match (low, high) {
            (Self::U8, Self::I8) => Self::I16,
            (Self::F16, Self::BF16) => Self::F32,
            _ if low.is_floating() && high.category() == Category::Complex => high.max(complex_holding(low)),
            _ => high,
        })
    }
}
