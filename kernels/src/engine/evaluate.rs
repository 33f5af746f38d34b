//! Computes an op on contiguous blocks of any dtypes, rounding once from the operands' exact values.

use bytemuck::{cast_slice, cast_slice_mut};

use super::PerOperand;
use super::blocks::{Input, Output, for_each_block};
use super::scratch::{BLOCK, Scratch};
use crate::dtype::cast;
use crate::ops::{Op, Routine};
use crate::{Context, DType, Error, Result};

pub struct Evaluator<'a> {
    context: &'a Context,
    op: &'a Op,
    sources: &'a [Input<'a>],
    operands: PerOperand<DType>,
    result: DType,
    output: DType,
    /// The kernel of the result dtype, for operands that it can hold.
    native: Option<&'static Routine>,
    /// The f64 or c128 kernel, for all others.
    widest: &'static Routine,
}

impl<'a> Evaluator<'a> {
    pub fn new(
        context: &'a Context,
        op: &'a Op,
        sources: &'a [Input<'a>],
        result: DType,
        output: DType,
    ) -> Result<Self> {
        let widest = op
            .routine(result.widest(), context.mode)
            .ok_or(Error::UnsupportedDType { what: op.name, dtype: result })?;
        let operands = sources.iter().map(|source| source.dtype).collect();
        Ok(Self { context, op, sources, operands, result, output, native: op.routine(result, context.mode), widest })
    }

    pub fn fill(&self, output: Output, parallel: bool) {
        for_each_block(self.sources, output, parallel, &|inputs, output| self.compute(inputs, output));
    }

    fn compute(&self, inputs: &[&[u8]], output: &mut [u8]) {
        if let Some(native) = self.native
            && self.operands.iter().chain([&self.output]).all(|&dtype| dtype == self.result)
        {
            return (native.run)(self.context.isa, inputs, output);
        }
        let mut scratch = Scratch::default();
        for (index, output) in output.chunks_mut(BLOCK * self.output.size()).enumerate() {
            let count = output.len() / self.output.size();
            let operands = inputs.iter().zip(&self.operands);
            let inputs: PerOperand<&[u8]> =
                operands.map(|(input, dtype)| &input[index * BLOCK * dtype.size()..][..count * dtype.size()]).collect();
            if self.output == self.result {
                self.block(&inputs, output);
            } else {
                let results = scratch.bytes(count * self.result.size());
                self.block(&inputs, results);
                cast(self.context, self.result, results, self.output, output);
            }
        }
    }

    fn block(&self, inputs: &[&[u8]], results: &mut [u8]) {
        let Some(native) = self.native else { return self.run(self.widest, inputs, results) };
        if self.result == self.widest.dtype {
            self.run(native, inputs, results);
            return self.mend_large_integers(inputs, results);
        }
        // Each element takes the route that its own values call for, so its neighbours cannot change its bits.
        let size = self.result.size();
        let fits = &mut [true; BLOCK][..results.len() / size];
        for (input, &dtype) in inputs.iter().zip(&self.operands).filter(|(_, dtype)| !self.result.holds(**dtype)) {
            self.clear_where_rounded(input, dtype, fits);
        }
        if !fits.contains(&false) {
            return self.run(native, inputs, results);
        }
        self.run(self.widest, inputs, results);
        if fits.contains(&true) {
            let mut scratch = Scratch::default();
            let native_results = scratch.bytes(results.len());
            self.run(native, inputs, native_results);
            for index in (0..fits.len()).filter(|&index| fits[index]) {
                results[index * size..][..size].copy_from_slice(&native_results[index * size..][..size]);
            }
        }
    }

    /// Casts the inputs to the kernel's dtype, and its results to the result dtype.
    fn run(&self, routine: &Routine, inputs: &[&[u8]], results: &mut [u8]) {
        let mut scratch: PerOperand<Scratch> = inputs.iter().map(|_| Scratch::default()).collect();
        let operands = inputs.iter().zip(&self.operands).zip(&mut scratch);
        let inputs: PerOperand<&[u8]> =
            operands.map(|((input, &dtype), scratch)| self.converted(input, dtype, routine.dtype, scratch)).collect();
        if routine.dtype == self.result {
            return (routine.run)(self.context.isa, &inputs, results);
        }
        let mut scratch = Scratch::default();
        let wide = scratch.bytes(inputs[0].len());
        (routine.run)(self.context.isa, &inputs, wide);
        cast(self.context, routine.dtype, wide, self.result, results);
    }

    fn converted<'s>(&self, input: &'s [u8], from: DType, to: DType, scratch: &'s mut Scratch) -> &'s [u8] {
        if from == to {
            return input;
        }
        let converted = scratch.bytes(input.len() / from.size() * to.size());
        cast(self.context, from, input, to, converted);
        converted
    }

    fn clear_where_rounded(&self, input: &[u8], dtype: DType, fits: &mut [bool]) {
        let [exact, narrowed, restored] = &mut <[Scratch; 3]>::default();
        let wide = self.widest.dtype;
        let exact: &[f64] = cast_slice(self.converted(input, dtype, wide, exact));
        let narrowed = self.converted(cast_slice(exact), wide, self.result, narrowed);
        let restored: &[f64] = cast_slice(self.converted(narrowed, self.result, wide, restored));
        if wide == DType::F64 {
            fits.iter_mut().zip(exact.iter().zip(restored)).for_each(|(fits, (a, b))| *fits &= a == b);
        } else {
            fits.iter_mut().zip(exact.chunks(2).zip(restored.chunks(2))).for_each(|(fits, (a, b))| *fits &= a == b);
        }
    }

    /// Recomputes the f64 results whose operands are integers that f64 cannot hold.
    fn mend_large_integers(&self, inputs: &[&[u8]], results: &mut [u8]) {
        let Some(of_split_operands) = &self.op.split_operands else { return };
        let is_large = |(input, &dtype): (&&[u8], &DType)| match dtype {
            DType::I64 => cast_slice::<u8, i64>(input).iter().fold(0, |bits, v| bits | v.unsigned_abs()) >> 53 != 0,
            DType::U64 => cast_slice::<u8, u64>(input).iter().fold(0, |bits, v| bits | v) >> 53 != 0,
            _ => false,
        };
        if self.result != DType::F64 || !inputs.iter().zip(&self.operands).any(is_large) {
            return;
        }
        for (index, result) in cast_slice_mut::<u8, f64>(results).iter_mut().enumerate() {
            let element =
                |(input, &dtype): (&&[u8], &DType)| self.split(&input[index * dtype.size()..][..dtype.size()], dtype);
            let operands: PerOperand<[f64; 2]> = inputs.iter().zip(&self.operands).map(element).collect();
            if operands.iter().any(|&[_, rest]| rest != 0.0) {
                *result = (of_split_operands.run)(&operands);
            }
        }
    }

    /// One element as its nearest f64 and the rest.
    fn split(&self, element: &[u8], dtype: DType) -> [f64; 2] {
        let mut hi = 0.0_f64;
        cast(self.context, dtype, element, DType::F64, bytemuck::bytes_of_mut(&mut hi));
        let lo = match dtype {
            DType::I64 => i128::from(cast_slice::<u8, i64>(element)[0]) - hi as i128,
            DType::U64 => i128::from(cast_slice::<u8, u64>(element)[0]) - hi as i128,
            _ => 0,
        };
        [hi, lo as f64]
    }
}
