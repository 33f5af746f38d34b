//! Computes an op on contiguous blocks of any dtypes, rounding once from the operands' exact values.

use bytemuck::{cast_slice, cast_slice_mut};

use super::blocks::{BlockFn, Input, Output, for_each_block};
use super::cast::cast;
use super::integers;
use super::scratch::{BLOCK_BYTES, Scratch};
use crate::context::Context;
use crate::dtype::DType;
use crate::elementwise::{Op, Routine};
use crate::engine::operands::{PerOperand, Place, Source, Work};
use crate::error::{Error, Result};
use crate::lanes::translate;

/// The most elements in a block.
const BLOCK: usize = BLOCK_BYTES / size_of::<f64>();
/// From here on, an op from bytes to bytes is worth computing once for each value.
const TABULATED: usize = 512;

pub fn elementwise(context: &Context, work: Work, sources: &[Source], output: Output) -> Result<()> {
    let mut inputs = PerOperand::new();
    for &Source { place, layout, dtype } in sources {
        let memory = match place {
            Place::Memory(memory) => Some(memory.on_host()?),
            Place::Value(bytes) => Some(bytes),
            Place::Output => None,
        };
        inputs.push(Input { memory, layout, dtype });
    }
    if let Some((op, result)) = work {
        Evaluator::new(context, op, &inputs, result, output.dtype)?.fill(output);
    } else {
        let (from, to) = (inputs[0].dtype, output.dtype);
        for_each_block(context, &inputs, output, &|inputs, output| cast(context, from, inputs[0], to, output));
    }
    Ok(())
}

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
    /// The operands that may have values which the result dtype cannot hold.
    doubtful: PerOperand<usize>,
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
        let (operands, native) =
            (sources.iter().map(|source| source.dtype).collect(), op.routine(result, context.mode));
        let mut evaluator =
            Self { context, op, sources, operands, result, output, native, widest, doubtful: PerOperand::new() };
        for (index, source) in sources.iter().enumerate() {
            if result == widest.dtype || source.dtype == result || result.holds(source.dtype) {
                continue;
            }
            // One value is tested once, and not in every block.
            let Some(value) = source.only_value() else {
                evaluator.doubtful.push(index);
                continue;
            };
            let mut fits = [true];
            evaluator.clear_where_rounded(value, source.dtype, &mut fits);
            evaluator.native = evaluator.native.filter(|_| fits[0]);
        }
        Ok(evaluator)
    }

    pub fn fill(&self, output: Output) {
        let walk = |output, compute: BlockFn| for_each_block(self.context, self.sources, output, compute);
        let is_of_one_dtype = self.operands.iter().chain([&self.output]).all(|&dtype| dtype == self.result);
        match (self.native, &self.operands[..]) {
            (Some(native), _) if is_of_one_dtype => {
                walk(output, &|inputs, output| (native.run)(self.context.isa, inputs, output));
            }
            (_, &[dtype]) if dtype == self.output && dtype.size() == 1 && output.layout.count() >= TABULATED => {
                let mut table = [0; 256];
                self.compute(&[&std::array::from_fn::<_, 256, _>(|byte| byte as u8)], &mut table);
                walk(output, &|inputs, output| translate(self.context.isa, &table, inputs[0], output));
            }
            _ => walk(output, &|inputs, output| self.compute(inputs, output)),
        }
    }

    fn compute(&self, inputs: &[&[u8]], output: &mut [u8]) {
        let mut scratch = Scratch::default();
        let block = BLOCK_BYTES / self.widest.dtype.size().max(self.output.size());
        for (index, output) in output.chunks_mut(block * self.output.size()).enumerate() {
            let count = output.len() / self.output.size();
            let operands = inputs.iter().zip(&self.operands);
            let inputs: PerOperand<&[u8]> =
                operands.map(|(input, dtype)| &input[index * block * dtype.size()..][..count * dtype.size()]).collect();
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
        let precision = self.result.float_format().map_or(0, |format| format.precision);
        let is_small =
            |&index: &usize| integers::are_below(self.context.isa, self.operands[index], inputs[index], precision);
        if self.doubtful.iter().all(is_small) {
            return self.run(native, inputs, results);
        }
        // Each element takes the route that its own values call for, so its neighbours cannot change its bits.
        let size = self.result.size();
        let fits = &mut [true; BLOCK][..results.len() / size];
        self.doubtful.iter().for_each(|&index| self.clear_where_rounded(inputs[index], self.operands[index], fits));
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
        let widest = scratch.bytes(inputs[0].len());
        (routine.run)(self.context.isa, &inputs, widest);
        cast(self.context, routine.dtype, widest, self.result, results);
    }

    fn converted<'s>(&self, input: &'s [u8], from: DType, to: DType, scratch: &'s mut Scratch) -> &'s [u8] {
        if from == to {
            return input;
        }
        let converted = scratch.bytes(input.len() / from.size() * to.size());
        if !from.is_floating() && matches!(to, DType::F16 | DType::BF16) {
            // Two vectorised steps. They could round twice, but a kernel's result is kept only for integers that fit.
            cast(
                self.context,
                DType::F32,
                self.converted(input, from, DType::F32, &mut Scratch::default()),
                to,
                converted,
            );
        } else {
            cast(self.context, from, input, to, converted);
        }
        converted
    }

    fn clear_where_rounded(&self, input: &[u8], dtype: DType, fits: &mut [bool]) {
        let [exact, narrowed, restored] = &mut <[Scratch; 3]>::default();
        let widest = self.widest.dtype;
        let exact: &[f64] = cast_slice(self.converted(input, dtype, widest, exact));
        let narrowed = self.converted(cast_slice(exact), widest, self.result, narrowed);
        let restored: &[f64] = cast_slice(self.converted(narrowed, self.result, widest, restored));
        if widest == DType::F64 {
            fits.iter_mut().zip(exact.iter().zip(restored)).for_each(|(fits, (a, b))| *fits &= a == b);
        } else {
            fits.iter_mut().zip(exact.chunks(2).zip(restored.chunks(2))).for_each(|(fits, (a, b))| *fits &= a == b);
        }
    }

    /// Recomputes the f64 results whose operands are integers that f64 cannot hold.
    fn mend_large_integers(&self, inputs: &[&[u8]], results: &mut [u8]) {
        let Some(of_split_operands) = &self.op.split_operands else { return };
        let is_large = |(input, &dtype): (&&[u8], &DType)| {
            matches!(dtype, DType::I64 | DType::U64) && !integers::are_below(self.context.isa, dtype, input, 53)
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
