//! Runs any op of the registry on another library's memory, whose dtypes are known only at run time.

use crate::context::{Context, Rank, common_dtype};
use crate::dtype::{Category, DType};
use crate::elementwise::Op;
use crate::engine::PerOperand;
use crate::engine::cpu::{Evaluator, Input, Output};
use crate::error::{Error, Result};
use crate::layout::{Dims, Layout, broadcast_shapes};

/// An operand in memory that someone else owns.
#[derive(Clone, Copy, Debug)]
pub struct Borrowed<'a> {
    /// The elements in row-major order with no gaps, aligned as their type is.
    pub bytes: &'a [u8],
    /// None for a plain number, which takes no part in type promotion beyond its category.
    pub shape: Option<&'a [usize]>,
    /// The type of the elements.
    pub dtype: DType,
}

impl Borrowed<'_> {
    fn rank(&self) -> Rank {
        match self.shape {
            None => Rank::Scalar,
            Some([]) => Rank::ZeroDimensional,
            Some(_) => Rank::Dimensioned,
        }
    }
}

fn layout_of(bytes: &[u8], shape: &[usize], dtype: DType) -> Result<Layout> {
    let layout = Layout::contiguous(shape)?;
    Error::check_length(layout.bytes(dtype)?, bytes.len(), "bytes")?;
    let alignment = if dtype.category() == Category::Complex { dtype.size() / 2 } else { dtype.size() };
    let stray = if bytes.is_empty() { 0 } else { bytes.as_ptr().addr() % alignment };
    Error::check_length(0, stray, "bytes past an aligned address").map(|()| layout)
}

impl Context {
    /// The dtype and the shape that `op` gives for these operands, which promote and broadcast as tensors do.
    pub fn result_of_borrowed(&self, op: &Op, operands: &[Borrowed]) -> Result<(DType, Vec<usize>)> {
        op.check_arity(operands.len())?;
        let dtype = common_dtype(operands.iter().map(|operand| (operand.dtype, operand.rank())), self.default_float())?;
        op.check_support(dtype)?;
        let mut shapes = operands.iter().filter_map(|operand| operand.shape);
        let shape = shapes.try_fold(Dims::new(), |common, shape| broadcast_shapes(&common, shape))?;
        Ok((if dtype.is_floating() { dtype } else { self.default_float() }, shape.to_vec()))
    }

    /// Computes `op` with no copy. `output` is aligned, and has the bytes of
    /// [`result_of_borrowed`](Self::result_of_borrowed).
    ///
    /// ```
    /// use bytemuck::{bytes_of, cast_slice, cast_slice_mut};
    /// use ulplab_kernels::{Borrowed, Context, DType, ops};
    ///
    /// let (x, y, mut out) = (3.0_f64, [1.0_f32, 0.0], [9.0_f32; 2]);
    /// let x = Borrowed { bytes: bytes_of(&x), shape: None, dtype: DType::F64 };
    /// let y = Borrowed { bytes: cast_slice(&y), shape: Some(&[2]), dtype: DType::F32 };
    /// Context::default().apply_to_borrowed(&ops::XLOGY, &[x, y], cast_slice_mut(&mut out))?;
    /// assert_eq!(out, [0.0, f32::NEG_INFINITY]);
    /// # Ok::<(), ulplab_kernels::Error>(())
    /// ```
    pub fn apply_to_borrowed(&self, op: &Op, operands: &[Borrowed], output: &mut [u8]) -> Result<()> {
        let (dtype, shape) = self.result_of_borrowed(op, operands)?;
        let layout = &layout_of(output, &shape, dtype)?;
        let each = |operand: &Borrowed| layout_of(operand.bytes, operand.shape.unwrap_or_default(), operand.dtype);
        let layouts: Vec<Layout> = operands.iter().map(each).collect::<Result<_>>()?;
        let inputs: PerOperand<Input> = (operands.iter().zip(&layouts))
            .map(|(operand, layout)| Input { memory: Some(operand.bytes), layout, dtype: operand.dtype })
            .collect();
        if !output.is_empty() {
            Evaluator::new(self, op, &inputs, dtype, dtype)?.fill(Output { memory: output, layout, dtype });
        }
        Ok(())
    }
}
