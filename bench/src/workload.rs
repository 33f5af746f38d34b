//! What is computed in a benchmark: the op, and the dtype, layout, size and device of its operands.

use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use ulplab_kernels::ops::{self, Entry};
use ulplab_kernels::{C128, Context, DType, Device, Operand, Tensor, make_tensor};
use ulplab_reports::MatrixBatch;

use crate::error::{Error, Result};
use crate::values::Values;

/// The most elements that can be timed.
pub const MAX_SIZE: u64 = 1 << 28;

/// A scalar operand that every float dtype holds.
const SCALAR: f64 = 2.5;

/// How the operands lie in memory. The output is always contiguous.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Layout {
    /// All are contiguous.
    #[default]
    Contiguous,
    /// The last operand is a transposed, nearly square matrix.
    Transposed,
    /// The last operand is every second element of its storage.
    Stepped,
    /// The last operand is one row of a nearly square matrix, repeated.
    Broadcast,
    /// The last operand is a number.
    Scalar,
}

impl Layout {
    /// Every layout.
    pub const ALL: &[Self] = &[Self::Contiguous, Self::Transposed, Self::Stepped, Self::Broadcast, Self::Scalar];
    const NAMES: [&str; 5] = ["contiguous", "transposed", "stepped", "broadcast", "scalar"];
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(Self::NAMES[*self as usize])
    }
}

impl FromStr for Layout {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let index = Self::NAMES.iter().position(|name| name.eq_ignore_ascii_case(text));
        index.map(|index| Self::ALL[index]).ok_or_else(|| Error::unknown("layout", text, &Self::NAMES))
    }
}

/// One call to time. It holds no data, so it is cheap to list.
#[derive(Clone, Copy, Debug)]
pub struct Workload {
    name: &'static str,
    /// None for a function that ulplab has no kernel for.
    pub(crate) work: Option<Entry>,
    typical: [[f64; 2]; 3],
    arity: usize,
    pub(crate) dtype: DType,
    pub(crate) result: DType,
    pub(crate) layout: Layout,
    pub(crate) values: Values,
    pub(crate) size: usize,
    pub(crate) matrices: Option<MatrixBatch>,
    pub(crate) device: Device,
}

impl Workload {
    /// A call of `op` on operands of `dtype` whose result has `size` elements.
    pub fn new(op: &str, dtype: DType, layout: Layout, size: u64) -> Result<Self> {
        Self::checked(ops::entry(op)?, dtype, layout, size, None)
    }

    /// A call of a matrix function on a contiguous batch.
    pub fn of_matrices(op: &str, dtype: DType, batch: MatrixBatch) -> Result<Self> {
        let size = batch.count.saturating_mul(batch.size.saturating_pow(2));
        Self::checked(ops::entry(op)?, dtype, Layout::Contiguous, size, Some(batch))
    }

    /// A call on contiguous operands of a function that ulplab has no kernel for. Its one to three operands are drawn
    /// from these ranges.
    pub fn of_function(name: &'static str, typical: &[Range<f64>], dtype: DType, size: u64) -> Result<Self> {
        if !(1..=MAX_SIZE).contains(&size) {
            return Err(Error::Size { size, limit: MAX_SIZE });
        }
        let (arity, result) = (typical.len().clamp(1, 3), if dtype.is_floating() { dtype } else { DType::F32 });
        let typical =
            std::array::from_fn(|index| typical.get(index).map_or([0.0, 1.0], |range| [range.start, range.end]));
        let (layout, size, device) = (Layout::Contiguous, size as usize, Device::Cpu);
        Ok(Self {
            name,
            work: None,
            typical,
            arity,
            dtype,
            result,
            layout,
            values: Values::Ordinary,
            size,
            matrices: None,
            device,
        })
    }

    fn checked(work: Entry, dtype: DType, layout: Layout, size: u64, matrices: Option<MatrixBatch>) -> Result<Self> {
        let name = work.name();
        if work.takes_matrices() != matrices.is_some() {
            return Err(Error::Extent { op: name, form: if matrices.is_some() { "N" } else { "B,N,N" } });
        }
        let roles = match work {
            Entry::Elementwise(op) => op.operands(),
            Entry::MatrixExpBackward => ops::EXP_BACKWARD.operands(),
            _ => ops::EXP.operands(),
        };
        let plain =
            Self::of_function(name, &roles.iter().map(|role| role.typical.clone()).collect::<Vec<_>>(), dtype, size)?;
        if !work.supports(dtype) {
            return Err(ulplab_kernels::Error::UnsupportedDType { what: name, dtype }.into());
        }
        let result = match work {
            Entry::Elementwise(op) => {
                let operand = Tensor::zeros(&[1], dtype)?;
                Context::default().result_dtype(op, &vec![Operand::from(&operand); op.operands().len()])?
            }
            _ => dtype,
        };
        let workload = Self { work: Some(work), result, layout, matrices, ..plain };
        if layout == Layout::Scalar && workload.typical().len() < 2 {
            return Err(Error::NoScalarOperand(name));
        }
        if matches!(layout, Layout::Transposed | Layout::Broadcast) && workload.shape()[0] == 1 {
            return Err(Error::OneRow { size, layout: layout.to_string() });
        }
        Ok(workload)
    }

    /// The same call with its tensors on a device.
    #[must_use]
    pub fn on(self, device: Device) -> Self {
        Self { device, ..self }
    }

    /// The same call on other values.
    pub fn with_values(self, values: Values) -> Result<Self> {
        if values != Values::Ordinary && (self.matrices.is_some() || !self.dtype.is_floating()) {
            return Err(Error::OnlyOrdinary);
        }
        Ok(Self { values, ..self })
    }

    /// Where its tensors are.
    pub fn device(&self) -> Device {
        self.device
    }

    /// The op's name.
    pub fn op(&self) -> &'static str {
        self.name
    }

    /// The operands' dtype.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// Elements in the result.
    pub fn size(&self) -> u64 {
        self.size as u64
    }

    /// The size in a benchmark's id: the elements, or `BxNxN`.
    pub fn label(&self) -> String {
        self.matrices.map_or(self.size.to_string(), |MatrixBatch { count, size, .. }| format!("{count}x{size}x{size}"))
    }

    /// The bytes that a call reads and writes. For tile and repeat each copy counts as read.
    pub fn bytes(&self) -> u64 {
        let streamed = self.typical().len() - usize::from(matches!(self.layout, Layout::Broadcast | Layout::Scalar));
        self.size() * (streamed * self.dtype.size() + self.result.size()) as u64
    }

    /// Each operand's range of ordinary values.
    fn typical(&self) -> &[[f64; 2]] {
        &self.typical[..self.arity]
    }

    /// The result as a matrix that is as near to square as its size allows.
    pub(crate) fn shape(&self) -> [usize; 2] {
        let rows = (1..=self.size.isqrt()).rfind(|&rows| self.size.is_multiple_of(rows)).unwrap_or(1);
        [rows, self.size / rows]
    }

    /// How often the operand goes into the result along each dimension: twice for tile and repeat, if that divides.
    pub(crate) fn copies(&self) -> [usize; 2] {
        self.shape().map(|size| {
            if matches!(self.work, Some(Entry::Tile | Entry::Repeat)) && size.is_multiple_of(2) { 2 } else { 1 }
        })
    }

    /// The scalar that follows the tensor operands, if there is one.
    pub(crate) fn scalar(&self) -> Option<Operand<'static>> {
        (self.layout == Layout::Scalar).then(|| SCALAR.into())
    }

    /// [`operands`](Self::operands), and a scalar operand as a tensor that is broadcast from one element.
    pub fn tensors(&self, seed: u64) -> Result<Vec<Tensor>> {
        let mut tensors = self.operands(seed)?;
        if self.layout == Layout::Scalar {
            tensors.push(Tensor::full_on(&[], SCALAR, self.result, self.device)?.expand(&self.shape())?);
        }
        Ok(tensors)
    }

    /// Uniform entries, scaled to give each matrix its norm.
    fn random_matrices(&self, batch: MatrixBatch, seed: u64) -> Result<Tensor> {
        let (size, wide) =
            (batch.size as usize, if self.dtype == self.dtype.part() { DType::F64 } else { DType::C128 });
        let shape = [batch.count as usize, size, size];
        let mut values: Vec<C128> = make_tensor(&shape, wide).seed(seed).build()?.to_dtype(DType::C128)?.to_vec()?;
        for matrix in values.chunks_exact_mut(size * size) {
            let column_sum = |column: usize| matrix[column..].iter().step_by(size).map(|entry| entry.norm()).sum();
            let factor = batch.norm / (0..size).map(column_sum).fold(0.0, f64::max);
            matrix.iter_mut().for_each(|entry| *entry *= factor);
        }
        Ok(Tensor::from_slice(&values, &shape)?.to_dtype(self.dtype)?.to(self.device)?)
    }

    /// Draws the tensor operands.
    pub fn operands(&self, seed: u64) -> Result<Vec<Tensor>> {
        if let Some(batch) = self.matrices {
            return (0..self.typical().len() as u64)
                .map(|index| self.random_matrices(batch, seed.wrapping_add(index)))
                .collect();
        }
        let ([rows, columns], copies) = (self.shape(), self.copies());
        let shape = [rows / copies[0], columns / copies[1]];
        let roles = self.typical();
        let tensor = |(index, &typical): (usize, &[f64; 2])| {
            let draw = |shape: &[usize]| {
                self.values.draw(shape, self.dtype, typical, self.device, seed.wrapping_add(index as u64))
            };
            Ok(match if index + 1 == roles.len() { self.layout } else { Layout::Contiguous } {
                Layout::Contiguous | Layout::Scalar => draw(&shape)?,
                Layout::Transposed => draw(&[shape[1], shape[0]])?.transpose(0, 1)?,
                Layout::Stepped => draw(&[shape[0], 2 * shape[1]])?.slice(1, .., 2)?,
                Layout::Broadcast => draw(&shape[1..])?.expand(&shape)?,
            })
        };
        roles.iter().enumerate().take(roles.len() - self.scalar().iter().len()).map(tensor).collect()
    }
}
