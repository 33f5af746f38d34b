//! Pointwise operations on whole fields. The common ones run in vectors.

use std::borrow::Cow;

use super::Estimate;
use super::field::{Field, Lane};
use super::rules::{add, apply, compare, divide, exp_given, mark, maximum, multiply, negate, quick_exp, select};
use crate::exact::function::EXP;
use crate::exact::graph::Pointwise;
use crate::exact::program::Noise;
use crate::support::vectorised;

/// Elements at a time, so that the copies of a broadcast input stay in the first cache.
const CHUNK: usize = 512;

/// An input, as runs along the last axis.
enum Source<'a> {
    Whole(Cow<'a, Field>),
    /// One element for each run. The second field is a chunk of copies of the element at the index.
    Repeated(&'a Field, Field, Option<usize>),
    /// The same run each time.
    Row(&'a Field),
}

impl<'a> Source<'a> {
    fn new(input: &'a Field, shape: &[usize], run: usize) -> Self {
        let last = shape.len() - 1;
        if input.shape == shape {
            Self::Whole(Cow::Borrowed(input))
        } else if input.count() == 1 || run == shape[last] && input.shape[..last] == shape[..last] {
            Self::Repeated(input, Field::filled(&[CHUNK.min(run)], Estimate::default()), None)
        } else if run == shape[last] && input.count() == run && input.shape[last] == run {
            Self::Row(input)
        } else {
            Self::Whole(Cow::Owned(input.expanded(shape)))
        }
    }

    fn chunk(&mut self, row: usize, run: usize, start: usize, length: usize) -> Lane<'_> {
        match self {
            Self::Whole(field) => field.lane(row * run + start, length),
            Self::Row(field) => field.lane(start, length),
            Self::Repeated(field, copies, copied) => {
                let index = row.min(field.count() - 1);
                if copied.replace(index) != Some(index) {
                    copies.values.fill(field.values[index]);
                    copies.bounds.fill(field.bounds[index]);
                    copies.reaches.fill(field.reaches[index]);
                }
                copies.lane(0, length)
            }
        }
    }
}

/// The operation on inputs that broadcast to `shape`.
pub fn pointwise(op: Pointwise, inputs: &[&Field], shape: &[usize], noise: &Noise) -> Field {
    /// Shorter rows are not worth a call each.
    const MIN_RUN: usize = 32;
    let (count, length) = (shape.iter().product::<usize>(), shape[shape.len() - 1]);
    let is_flat = inputs.iter().all(|input| input.shape == shape || input.count() == 1);
    let run = if is_flat || length < MIN_RUN { count } else { length };
    let mut sources: Vec<Source<'_>> = inputs.iter().map(|input| Source::new(input, shape, run)).collect();
    let [mut values, mut bounds, mut reaches] = [(); 3].map(|()| Vec::with_capacity(count));
    let mut chunk = [[0.0; CHUNK]; 3];
    for row in 0..count / run.max(1) {
        for start in (0..run).step_by(CHUNK) {
            let length = CHUNK.min(run - start);
            let mut lanes = sources.iter_mut().map(|source| source.chunk(row, run, start, length));
            let Some(first) = lanes.next() else { continue };
            of_chunk(op, [first, lanes.next().unwrap_or(first), lanes.next().unwrap_or(first)], noise, &mut chunk);
            for (part, chunk) in [&mut values, &mut bounds, &mut reaches].into_iter().zip(&chunk) {
                part.extend_from_slice(&chunk[..length]);
            }
        }
    }
    Field { shape: shape.into(), values, bounds, reaches, left_range: inputs.iter().any(|input| input.left_range) }
}

fn of_chunk(op: Pointwise, inputs: [Lane<'_>; 3], noise: &Noise, results: &mut [[f64; CHUNK]; 3]) {
    let own = *noise;
    macro_rules! in_vectors {
        (|$a:pat_param, $b:pat_param, $c:pat_param| $rule:expr) => {
            vectorised(
                #[inline(always)]
                || {
                    map(
                        inputs,
                        results,
                        #[inline(always)]
                        move |$a, $b, $c| $rule,
                    )
                },
            )
        };
    }
    let is_ordinary = match op {
        Pointwise::Add => in_vectors!(|a, b, _| add(a, b, &own)),
        Pointwise::Subtract => in_vectors!(|a, b, _| add(a, negate(b), &own)),
        Pointwise::Multiply => in_vectors!(|a, b, _| multiply(a, b, &own)),
        Pointwise::Divide => in_vectors!(|a, b, _| divide(a, b, &own)),
        Pointwise::Maximum => in_vectors!(|a, b, _| maximum(a, b)),
        Pointwise::Negate => in_vectors!(|a, _, _| negate(a)),
        Pointwise::Less => in_vectors!(|a, b, _| compare(a, b, a.value < b.value)),
        Pointwise::AtMost => in_vectors!(|a, b, _| compare(a, b, a.value <= b.value)),
        Pointwise::Equal => in_vectors!(|a, b, _| compare(a, b, a.value == b.value)),
        Pointwise::Select => in_vectors!(|a, b, c| select(a, b, c)),
        Pointwise::Mark => in_vectors!(|a, _, _| mark(a, &own)),
        Pointwise::Function(function) if *function == EXP => {
            in_vectors!(|a, _, _| exp_given(a, quick_exp(a.value), &own))
        }
        _ => {
            results[1].fill(f64::NAN);
            false
        }
    };
    let [values, bounds, reaches] = results;
    for index in (0..inputs[0].count()).filter(|_| !is_ordinary) {
        if !(bounds[index] + reaches[index]).is_finite() {
            let estimate = apply(op, inputs.map(|input| input.get(index)), noise);
            (values[index], bounds[index], reaches[index]) = (estimate.value, estimate.bound, estimate.reach);
        }
    }
}

/// Whether every result is ordinary.
#[inline(always)]
fn map(
    inputs: [Lane<'_>; 3],
    [values, bounds, reaches]: &mut [[f64; CHUNK]; 3],
    rule: impl Fn(Estimate, Estimate, Estimate) -> Estimate,
) -> bool {
    let length = inputs[0].count().min(CHUNK);
    let (a, b, c) = (inputs[0].part(0, length), inputs[1].part(0, length), inputs[2].part(0, length));
    let mut exceptions = 0_u64;
    for index in 0..length {
        let estimate = rule(a.get(index), b.get(index), c.get(index));
        (values[index], bounds[index], reaches[index]) = (estimate.value, estimate.bound, estimate.reach);
        exceptions += u64::from(!estimate.is_ordinary());
    }
    exceptions == 0
}
