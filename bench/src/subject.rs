//! Who does the work in a benchmark.

use std::hint::black_box;

use ulplab_kernels::ops::Entry;
use ulplab_kernels::{Context, DType, Device, Operand, Tensor};
use ulplab_reports::Settings;

use crate::error::{Error, Result};
use crate::floor::{copier, pages};
use crate::timing::{Timed, Timer};
use crate::workload::{Layout, Workload};

/// One call, ready to be made again and again.
pub type Call = Box<dyn FnMut() -> Result<()>>;

/// Who does the work. All write into an output that was allocated beforehand.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Subject {
    /// Our kernel, through the `out` form that users call.
    Ulplab(Context),
    /// A plain loop over `std`'s functions, on one thread: the baseline.
    Std,
    /// The fastest copy on the processor, or the device's own, with as many bytes read and written: the floor.
    Copy {
        /// Whether each of rayon's threads takes a share.
        parallel: bool,
    },
    /// Moving the operands to the device and the result back, which no other subject's time includes.
    Transfers,
}

impl Subject {
    /// Reads `std`, `copy`, `transfers` or `ulplab`. The last takes its settings from `context`, or as in `ulplab:fast:avx2`.
    pub fn parse(text: &str, context: Context) -> Result<Self> {
        let unknown =
            || Error::unknown("subject", text, &["ulplab", "ulplab:MODE", "ulplab:ISA", "std", "copy", "transfers"]);
        let change = |context: Context, setting: &str| match (setting.parse(), setting.parse()) {
            (Ok(mode), _) => Ok(context.with_mode(mode)),
            (_, Ok(isa)) => Ok(context.with_isa(isa)?),
            _ => Err(unknown()),
        };
        match text.split(':').collect::<Vec<_>>()[..] {
            ["std"] => Ok(Self::Std),
            ["copy"] => Ok(Self::Copy { parallel: context.is_parallel() }),
            ["transfers"] => Ok(Self::Transfers),
            ["ulplab", ref settings @ ..] => settings.iter().copied().try_fold(context, change).map(Self::Ulplab),
            _ => Err(unknown()),
        }
    }

    /// Whether it has a way to do this work.
    pub fn can_do(&self, workload: &Workload) -> bool {
        let has_loop = matches!(workload.work, Some(Entry::Elementwise(op)) if op.plain_loop(workload.dtype).is_some());
        match self {
            Self::Std => has_loop && workload.layout == Layout::Contiguous && workload.device == Device::Cpu,
            Self::Transfers => workload.device != Device::Cpu,
            Self::Ulplab(_) => workload.work.is_some(),
            Self::Copy { .. } => true,
        }
    }

    /// Draws the operands, which depend only on the workload and the seed, and allocates the output.
    pub fn prepare(&self, workload: &Workload, seed: u64) -> Result<Call> {
        match self {
            Self::Ulplab(context) => ours(*context, *workload, seed),
            Self::Std => plain_loop(workload, seed),
            Self::Copy { .. } => copy(workload, self.threads(workload)),
            Self::Transfers => transfers(workload, seed),
        }
    }
}

impl Timed for Subject {
    fn name(&self) -> String {
        let name = match self {
            Self::Ulplab(_) => "ulplab",
            Self::Std => "std",
            Self::Copy { .. } => "copy",
            Self::Transfers => "transfers",
        };
        name.into()
    }

    fn settings(&self, &Workload { device, .. }: &Workload) -> Result<Settings> {
        let place = Settings::on(device, device.gpu_name()?);
        Ok(match self {
            Self::Ulplab(context) => place.with_kernel(context.isa().name(), context.mode().name()),
            Self::Copy { .. } | Self::Transfers if device != Device::Cpu => place,
            _ => Settings::default(),
        })
    }

    fn threads(&self, &Workload { device, .. }: &Workload) -> usize {
        let is_parallel = match self {
            Self::Ulplab(context) => context.is_parallel(),
            &Self::Copy { parallel } => parallel,
            _ => false,
        };
        if is_parallel && device == Device::Cpu { rayon::current_num_threads() } else { 1 }
    }

    fn timer(&self, workload: &Workload, seed: u64) -> Result<Timer<'_>> {
        let (mut call, device) = (self.prepare(workload, seed)?, workload.device);
        Ok(Box::new(move |calls| call().and_then(|()| device.time(|| (0..calls).try_for_each(|_| call())))))
    }
}

fn ours(context: Context, workload: Workload, seed: u64) -> Result<Call> {
    let tensors = workload.operands(seed)?;
    let mut out = Tensor::zeros_on(&workload.shape(), workload.result, workload.device)?;
    Ok(match workload.work.ok_or(Error::NoKernel(workload.op()))? {
        Entry::Elementwise(op) => Box::new(move || {
            let operands = tensors.iter().map(Operand::from).chain(workload.scalar());
            context.apply_out(op, &operands.collect::<smallvec::SmallVec<[Operand; 3]>>(), black_box(&mut out))?;
            Ok(())
        }),
        Entry::MatrixExp => {
            out = out.reshape(tensors[0].shape())?;
            Box::new(move || Ok(context.matrix_exp_out(&tensors[0], black_box(&mut out)).map(drop)?))
        }
        // It has no `out` form.
        Entry::MatrixExpBackward => {
            Box::new(move || Ok(black_box(context.matrix_exp_backward(&tensors[0], &tensors[1])).map(drop)?))
        }
        _ => {
            let reps = workload.copies().map(|count| count as i64);
            Box::new(move || Ok(context.repeat_out(&tensors[0], &reps, black_box(&mut out)).map(drop)?))
        }
    })
}

fn plain_loop(workload: &Workload, seed: u64) -> Result<Call> {
    let run = match workload.work {
        Some(Entry::Elementwise(op)) if Subject::Std.can_do(workload) => op.plain_loop(workload.dtype),
        _ => None,
    };
    let run = run.ok_or(Error::NoPlainLoop { op: workload.op(), dtype: workload.dtype })?;
    let inputs: Vec<_> =
        workload.operands(seed)?.iter().map(|tensor| pages(&tensor.to_bytes()?)).collect::<Result<_>>()?;
    let mut output = pages(&inputs[0])?;
    Ok(Box::new(move || {
        let inputs: smallvec::SmallVec<[&[u8]; 3]> = inputs.iter().map(|input| &input[..]).collect();
        run(black_box(&inputs), black_box(&mut output));
        Ok(())
    }))
}

fn copy(workload: &Workload, threads: usize) -> Result<Call> {
    // Ones, because untouched zeros would all be read from one page.
    let source = Tensor::full_on(&[workload.bytes().div_ceil(2) as usize], 1, DType::U8, workload.device)?;
    if workload.device != Device::Cpu {
        let mut target = source.copy()?;
        return Ok(Box::new(move || Ok(target.copy_from(&source)?)));
    }
    let mut copy = copier(&source.to_bytes()?, threads)?;
    Ok(Box::new(move || {
        copy();
        Ok(())
    }))
}

fn transfers(workload: &Workload, seed: u64) -> Result<Call> {
    if workload.device == Device::Cpu {
        return Err(Error::NothingToTransfer);
    }
    let upload = |operand: &Tensor| operand.contiguous().and_then(|packed| Ok((packed.to(Device::Cpu)?, packed)));
    let mut copies: Vec<_> = workload.operands(seed)?.iter().map(upload).collect::<ulplab_kernels::Result<_>>()?;
    let result = Tensor::zeros_on(&workload.shape(), workload.result, workload.device)?;
    copies.push((result.clone(), result.to(Device::Cpu)?));
    Ok(Box::new(move || Ok(copies.iter_mut().try_for_each(|(source, target)| target.copy_from(source))?)))
}
