//! What each kind of reference is tried on: its operands' roles, the families that are hard for it, and its sizes.

use super::family::Family::{self, *};
use crate::number::DType;

/// What an operand is for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// Rows of the draw's families, along the reduced axis.
    Rows,
    /// The rows that those are multiplied with, in a dot product or a gated unit.
    Partner,
    /// The same, as the columns of a matrix.
    Columns,
    Weight,
    Bias,
    /// The gradient of the result.
    Gradient,
    /// For each row, the index of an element that is not masked.
    Target,
    Cosines,
    Sines,
    Queries,
    Keys,
    Values,
    /// Which keys each query sees. It sees at least one.
    Mask,
}

impl Role {
    /// The dtype that it has whatever the others' is.
    pub fn own_dtype(self) -> Option<DType> {
        match self {
            Self::Target => Some(DType::I64),
            Self::Mask => Some(DType::Bool),
            _ => None,
        }
    }
}

/// References that are hard on the same inputs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Sum,
    Mean,
    Variance,
    Norm,
    Logits,
    Dot,
    Matmul,
    Attention,
    Rope,
    Elementwise,
    /// A formula that reduces.
    Reduction,
    /// A formula with a matrix product. Its matrices are square, so that they fit however it combines them.
    Products,
}

/// A bound on a row that keeps the result finite.
#[derive(Clone, Copy)]
pub enum Bound {
    /// Only that of the operand's own dtype.
    None,
    /// On the sum of its magnitudes.
    Total,
    /// On the sum of its squares. By Cauchy and Schwarz, that bounds the product of two such rows.
    Squares,
    /// On its largest square.
    LargestSquare,
}

/// The size of a draw.
#[derive(Clone, Copy)]
pub struct Size {
    /// Of rows, or of heads in attention.
    pub count: usize,
    /// Of the reduced axis, or of a sequence.
    pub length: usize,
    /// Of a matrix product's result, or of a head.
    pub width: usize,
}

/// Odd lengths leave a tail after tiles of every size.
pub struct Sizes {
    /// Of the first draw, which has enough results to show a pattern.
    pub ordinary: Size,
    /// Here n − 1 is far from n, and the allowance is at its narrowest.
    pub short: Size,
    /// Of each family's own draw.
    pub of_family: Size,
    /// With no tail, for a kernel's fast path.
    pub aligned: Size,
    /// Past the 4,096 elements that one block often holds.
    pub long: Size,
}

const fn sizes([ordinary, short, of_family, aligned, long]: [[usize; 3]; 5]) -> Sizes {
    const fn size([count, length, width]: [usize; 3]) -> Size {
        Size { count, length, width }
    }
    Sizes {
        ordinary: size(ordinary),
        short: size(short),
        of_family: size(of_family),
        aligned: size(aligned),
        long: size(long),
    }
}

impl Kind {
    /// The kind and the roles of a named tensor reference. The last operands may be optional.
    pub fn of_name(name: &str) -> Option<(Self, &'static [Role])> {
        use Role::*;
        Some(match name {
            "sum" | "cumsum" => (Self::Sum, &[Rows]),
            "mean" => (Self::Mean, &[Rows]),
            "var" | "std" => (Self::Variance, &[Rows]),
            "softmax" | "log_softmax" | "logsumexp" => (Self::Logits, &[Rows]),
            "cross_entropy" => (Self::Logits, &[Rows, Target]),
            "rms_norm" => (Self::Norm, &[Rows, Weight]),
            "layer_norm" => (Self::Norm, &[Rows, Weight, Bias]),
            "dot" => (Self::Dot, &[Rows, Partner]),
            "matmul" => (Self::Matmul, &[Rows, Columns]),
            "attention" => (Self::Attention, &[Queries, Keys, Values, Mask]),
            "swiglu" | "geglu" => (Self::Elementwise, &[Rows, Partner]),
            "rope" => (Self::Rope, &[Rows, Cosines, Sines]),
            _ => return None,
        })
    }

    /// The first is always `Normal`. Those of attention describe the scores.
    pub fn families(self) -> &'static [Family] {
        match self {
            Self::Sum | Self::Dot | Self::Matmul => {
                &[Normal, Positive, ZerosAndOnes, Equal, Outlier, Cancelling, Offset, Huge]
            }
            Self::Mean => &[Normal, Positive, ZerosAndOnes, Equal, Outlier, Cancelling, Offset, Large],
            Self::Variance => &[Normal, Positive, ZerosAndOnes, Outlier, Offset, NearlyEqual, Equal],
            Self::Norm => &[Normal, Positive, ZerosAndOnes, Outlier, Tiny, Large, Offset, NearlyEqual, Equal, Huge],
            Self::Logits => &[Normal, Wide, Rising, Equal, Outlier, VeryPositive, VeryNegative, Masked],
            Self::Attention => &[Normal, Wide, Rising, Equal, Outlier, VeryPositive, VeryNegative],
            Self::Rope => &[Normal, Wide, ZerosAndOnes, Outlier],
            Self::Elementwise => &[Normal, Positive, Wide, Tiny, ZerosAndOnes, VeryPositive, VeryNegative],
            Self::Reduction => &[Normal, Positive, ZerosAndOnes, Outlier, Cancelling, Tiny, Offset, NearlyEqual, Equal],
            Self::Products => &[Normal, Positive, ZerosAndOnes, Equal, Outlier],
        }
    }

    pub fn bound(self) -> Bound {
        match self {
            Self::Sum => Bound::Total,
            Self::Dot | Self::Matmul | Self::Reduction | Self::Products => Bound::Squares,
            Self::Variance => Bound::LargestSquare,
            _ => Bound::None,
        }
    }

    pub fn sizes(self) -> Sizes {
        match self {
            Self::Matmul => sizes([[35, 259, 19], [67, 13, 35], [6, 1003, 7], [32, 128, 48], [7, 4099, 7]]),
            Self::Attention => sizes([[2, 67, 64], [7, 13, 16], [1, 99, 16], [7, 32, 32], [1, 259, 16]]),
            Self::Rope => sizes([[2, 67, 64], [7, 13, 16], [2, 35, 32], [4, 32, 128], [1, 1031, 16]]),
            Self::Products => sizes([67, 13, 99, 64, 259].map(|length| [length; 3])),
            _ => sizes([[35, 259, 0], [131, 13, 0], [6, 1003, 0], [40, 128, 0], [self.families().len(), 4099, 0]]),
        }
    }
}
