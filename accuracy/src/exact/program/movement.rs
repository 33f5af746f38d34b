//! The instructions that rearrange elements: their shapes, and where each element comes from.

use std::ops::Range;

use super::layout::{Bound, Builder, Facts};
use super::{Instruction, Noise, Program, Step};
use crate::array::element_count;
use crate::error::Result;
use crate::exact::graph::{Graph, Movement, Op};

/// The rearrangements that are neither a permutation of axes nor a broadcast.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Move {
    Reshape,
    Slice {
        axis: usize,
        start: usize,
        step: usize,
    },
    Concatenate(usize),
    /// Its second input is an operand that gives places along the axis.
    Take(usize),
}

impl Move {
    /// Which input an element comes from, and its row-major index there. `place_at` reads an element of the index.
    pub fn source(
        self,
        program: &Program,
        instruction: &Instruction,
        element: usize,
        place_at: impl Fn(usize) -> usize,
    ) -> (usize, usize) {
        let shape = &instruction.shape;
        let shape_of = |input: usize| &program.instructions[instruction.inputs[input]].shape;
        let along = |axis: usize| element / shape[axis + 1..].iter().product::<usize>() % shape[axis];
        // The element with the same coordinates, or with another place along one axis.
        let aligned = |input: usize, moved: Option<(usize, usize)>| {
            shape_of(input).iter().enumerate().fold(0, |index, (axis, &size)| match moved {
                Some((moved, place)) if moved == axis => index * size + place,
                _ => index * size + if size == 1 { 0 } else { along(axis) },
            })
        };
        match self {
            Self::Reshape => (0, element),
            Self::Slice { axis, start, step } => (0, aligned(0, Some((axis, start + along(axis) * step)))),
            Self::Take(axis) => (0, aligned(0, Some((axis, place_at(aligned(1, None)))))),
            Self::Concatenate(axis) => {
                let (mut input, mut place) = (0, along(axis));
                while place >= shape_of(input)[axis] {
                    (input, place) = (input + 1, place - shape_of(input)[axis]);
                }
                (input, aligned(input, Some((axis, place))))
            }
        }
    }
}

/// For two shapes of as many elements, and not of none, the shortest runs of axes that hold the same elements.
pub fn axis_groups(from: &[usize], to: &[usize]) -> Vec<[Range<usize>; 2]> {
    let (shapes, mut groups) = ([from, to], Vec::new());
    let (mut starts, mut ends, mut counts) = ([0; 2], [0; 2], [1; 2]);
    while ends != [from.len(), to.len()] {
        let side = usize::from(ends[0] == from.len() || ends[1] < to.len() && counts[1] < counts[0]);
        counts[side] *= shapes[side][ends[side]];
        ends[side] += 1;
        if counts[0] == counts[1] {
            groups.push([starts[0]..ends[0], starts[1]..ends[1]]);
            starts = ends;
        }
    }
    groups
}

/// At least the number of axes of any node.
pub fn largest_rank(graph: &Graph, of_operand: &dyn Fn(&str) -> usize) -> Result<usize> {
    let mut ranks: Vec<usize> = Vec::with_capacity(graph.nodes().len());
    for node in graph.nodes() {
        let of_inputs = node.inputs.iter().map(|&input| ranks[input]).max().unwrap_or(0);
        ranks.push(match &node.op {
            Op::Operand(name) => of_operand(name),
            Op::Move(Movement::Reshape(shape) | Movement::BroadcastTo(shape)) => shape.len(),
            Op::Move(Movement::Unsqueeze(axes)) => of_inputs + axes.len(),
            Op::Move(Movement::Squeeze(axes)) => of_inputs.saturating_sub(axes.len()),
            _ => of_inputs,
        });
    }
    let rank = ranks.into_iter().max().unwrap_or(0);
    element_count(&vec![1; rank]).map(|_| rank)
}

/// Each axis counted from the front, if they all exist and differ.
fn distinct(axes: &[i32], rank: usize) -> Result<Vec<usize>, String> {
    let places: Vec<usize> = axes.iter().map(|&axis| axis.rem_euclid(rank.max(1) as i32) as usize).collect();
    let is_repeated = (0..places.len()).any(|later| places[..later].contains(&places[later]));
    if is_repeated || axes.iter().any(|axis| !(-(rank as i32)..rank as i32).contains(axis)) {
        return Err(format!("{axes:?} are not different axes of a value that has {rank}"));
    }
    Ok(places)
}

/// With the size that −1 stands for in a shape of so many elements.
fn sizes(written: &[i32], count: Option<usize>) -> Result<Vec<usize>, String> {
    let given: Vec<usize> = written.iter().filter_map(|&size| size.try_into().ok()).collect();
    let of_given = element_count(&given).map_err(|error| error.to_string())?;
    let rest = count.and_then(|count| count.checked_div(of_given)).filter(|_| given.len() + 1 == written.len());
    let size = |&size: &i32| if size == -1 { rest } else { size.try_into().ok() };
    written.iter().map(size).collect::<Option<_>>().ok_or(format!("{written:?} is no shape here"))
}

impl Builder {
    pub fn moved(&mut self, movement: &Movement, inputs: &[Bound]) -> Result<Bound, String> {
        let (input, mut shape) = (inputs[0], self.shape(inputs[0]));
        let padding = self.rank - shape.len();
        match movement {
            Movement::Reshape(written) => {
                self.has_fixed_sizes = true;
                self.reshape(input, &sizes(written, Some(shape.iter().product()))?)
            }
            Movement::BroadcastTo(written) => {
                let wanted = sizes(written, None)?;
                if Self::broadcast(&[&shape, &wanted])? != wanted {
                    return Err(format!("the shape {shape:?} does not broadcast to {wanted:?}"));
                }
                self.has_fixed_sizes = true;
                self.fit(input, &wanted)
            }
            Movement::Permute(order) if order.len() != shape.len() => {
                Err(format!("{order:?} is no order of the axes of shape {shape:?}"))
            }
            Movement::Permute(order) => {
                let order = distinct(order, shape.len())?.into_iter().map(|axis| padding + axis);
                Ok(self.permute(input, (0..padding).chain(order).collect(), shape.len()))
            }
            Movement::Squeeze(axes) => {
                let dropped = distinct(axes, shape.len())?;
                if dropped.iter().any(|&axis| shape[axis] != 1) {
                    return Err(format!("the axes {axes:?} of shape {shape:?} are not all of size 1"));
                }
                let kept = (0..shape.len()).filter(|axis| !dropped.contains(axis));
                self.fit(input, &kept.map(|axis| shape[axis]).collect::<Vec<_>>())
            }
            Movement::Unsqueeze(axes) => {
                let mut added = distinct(axes, shape.len() + axes.len())?;
                added.sort_unstable();
                added.into_iter().for_each(|axis| shape.insert(axis, 1));
                self.fit(input, &shape)
            }
            &Movement::Slice { axis, start, stop, step } => {
                let axis = distinct(&[axis], shape.len())?[0];
                let size = shape[axis];
                let place =
                    |end: i32| size.saturating_add_signed(end.min(0) as isize).min(end.try_into().unwrap_or(size));
                let (start, stop) = (start.map_or(0, place), stop.map_or(size, place));
                shape[axis] = stop.saturating_sub(start).div_ceil(step);
                let step = Step::Move(Move::Slice { axis: padding + axis, start, step });
                Ok(self.push(step, &[input], &shape, Noise::NONE))
            }
            Movement::Concatenate(axis) => self.concatenate(inputs, *axis),
            Movement::Gather(axis) => self.take(input, inputs[1], *axis),
        }
    }

    pub fn reshape(&mut self, input: Bound, shape: &[usize]) -> Result<Bound, String> {
        let (own, before) = (self.shape(input), self.facts(input));
        if own.iter().product::<usize>() != shape.iter().product::<usize>() {
            return Err(format!("the shape {own:?} cannot be reshaped to {shape:?}"));
        }
        if own.iter().filter(|&&size| size != 1).eq(shape.iter().filter(|&&size| size != 1)) {
            return self.fit(input, shape);
        }
        let bound = self.push(Step::Move(Move::Reshape), &[input], shape, Noise::NONE);
        if !shape.contains(&0) {
            let groups = axis_groups(&self.instruction(input).shape, &self.instruction(bound).shape).into_iter();
            let shared = groups.filter(|[from, _]| from.clone().any(|axis| before.shares_error_along(axis)));
            self.facts_mut(bound).shared_axes = shared.flat_map(|[_, to]| to).fold(0, |axes, axis| axes | 1 << axis);
        }
        Ok(bound)
    }

    fn concatenate(&mut self, parts: &[Bound], axis: i32) -> Result<Bound, String> {
        let mut shape = self.shape(parts[0]);
        let axis = distinct(&[axis], shape.len())?[0];
        for &part in &parts[1..] {
            let own = self.shape(part);
            if own.len() != shape.len() || (0..own.len()).any(|other| other != axis && own[other] != shape[other]) {
                return Err(format!(
                    "the shapes {:?} and {own:?} cannot be joined along axis {axis}",
                    self.shape(parts[0])
                ));
            }
            shape[axis] += own[axis];
            element_count(&shape).map_err(|error| error.to_string())?;
        }
        let step = Step::Move(Move::Concatenate(self.rank - shape.len() + axis));
        let bound = self.push(step, parts, &shape, Noise::NONE);
        // Padding is no float in this sense, and fits any precision.
        let floats: Vec<Facts> = parts.iter().map(|&part| self.facts(part)).filter(|facts| facts.is_float).collect();
        let stored_as = floats.iter().map(|facts| facts.stored_as).reduce(|a, b| a.filter(|_| a == b)).flatten();
        let last_mark = floats.iter().map(|facts| facts.last_mark).reduce(f64::min).unwrap_or(0.0);
        let shared_axes = floats.iter().fold(0, |axes, facts| axes | facts.shared_axes);
        let facts = self.facts_mut(bound);
        *facts = Facts { stored_as, last_mark, shared_axes, is_float: !floats.is_empty(), terms: None, ..*facts };
        Ok(bound)
    }

    pub fn take(&mut self, input: Bound, index: Bound, axis: i32) -> Result<Bound, String> {
        let rank = input.rank.max(index.rank);
        let axis = self.rank - rank + distinct(&[axis], rank)?[0];
        let mut outer = self.instruction(input).shape.clone();
        outer[axis] = 1;
        let shape = Self::broadcast(&[&outer, &self.instruction(index).shape])?;
        self.has_fixed_sizes = true;
        Ok(self.push(Step::Move(Move::Take(axis)), &[input, index], &shape[self.rank - rank..], Noise::NONE))
    }
}
