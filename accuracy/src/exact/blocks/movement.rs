//! Reshapes, slices, joins and gathers, on blocks.

use std::ops::Range;

use super::load::load_at;
use super::{Estimator, Region};
use crate::exact::estimate::{Estimate, Field, strides_of};
use crate::exact::program::{Move, axis_groups};

/// The first and the last of a box's elements in row-major order.
fn ends(ranges: &[Range<usize>], shape: &[usize]) -> [usize; 2] {
    let pairs = ranges.iter().zip(shape);
    pairs.fold([0; 2], |[first, last], (range, size)| [first * size + range.start, last * size + range.end - 1])
}

impl Region {
    /// The least region of the shape `from` that has no gaps within a group of axes, and holds these elements of `to`.
    pub(super) fn before_reshaping(&self, from: &[usize], to: &[usize]) -> Self {
        let mut ranges = vec![0..0; from.len()];
        for [own, others] in if self.count() == 0 { Vec::new() } else { axis_groups(from, to) } {
            let ([first, last], mut is_spread) = (ends(&self.0[others.clone()], &to[others]), false);
            for axis in own.clone() {
                let (size, stride) = (from[axis], from[axis + 1..own.end].iter().product::<usize>());
                ranges[axis] = if is_spread { 0..size } else { first / stride % size..last / stride % size + 1 };
                is_spread |= ranges[axis].len() > 1;
            }
        }
        Self(ranges)
    }

    pub(super) fn before_slicing(&self, axis: usize, start: usize, step: usize) -> Self {
        let (mut region, range) = (self.clone(), &self.0[axis]);
        region.0[axis] = start + range.start * step..(start + range.end * step + 1).saturating_sub(step);
        region
    }

    /// What it has of a part that begins at `start` along the axis, counted from there.
    pub(super) fn of_part(&self, axis: usize, start: usize, size: usize) -> Self {
        let (mut region, inside) = (self.clone(), |place: usize| place.saturating_sub(start).min(size));
        region.0[axis] = inside(self.0[axis].start)..inside(self.0[axis].end);
        region
    }
}

impl Estimator<'_> {
    pub(super) fn moved(&mut self, movement: Move, id: usize, region: &Region) -> Field {
        let (program, shape) = (self.program, region.shape());
        let instruction = &program.instructions[id];
        let source = &program.instructions[instruction.inputs[0]];
        match movement {
            _ if region.count() == 0 => Field::exact(&shape, Vec::new()),
            Move::Reshape => {
                let (needed, to) = (region.of_input(program, id, 0), &instruction.shape);
                let (mut strides, mut start) = (vec![0; shape.len()], 0);
                for [own, others] in axis_groups(&source.shape, to) {
                    let unit: usize = needed.0[own.end..].iter().map(Range::len).product();
                    let [first, _] = ends(&region.0[others.clone()], &to[others.clone()]);
                    start += unit * (first - ends(&needed.0[own.clone()], &source.shape[own])[0]);
                    for axis in others.clone() {
                        strides[axis] = unit * to[axis + 1..others.end].iter().product::<usize>();
                    }
                }
                self.input(id, 0, region).gathered(&shape, &strides, start)
            }
            Move::Slice { axis, step, .. } => {
                let input = self.input(id, 0, region);
                let mut strides = strides_of(&input.shape);
                strides[axis] *= step;
                input.gathered(&shape, &strides, 0)
            }
            Move::Concatenate(axis) => {
                let (mut joined, mut start) = (Field::filled(&shape, Estimate::default()), 0);
                let mut ranges: Vec<Range<usize>> = shape.iter().map(|&size| 0..size).collect();
                ranges[axis] = 0..0;
                for &part in &instruction.inputs {
                    let size = program.instructions[part].shape[axis];
                    let needed = region.of_part(axis, start, size);
                    start += size;
                    ranges[axis] = ranges[axis].end..ranges[axis].end + needed.0[axis].len();
                    if needed.count() > 0 {
                        joined.paste(&self.field(part, &needed), &ranges);
                    }
                }
                joined
            }
            Move::Take(axis) => self.taken(axis, id, region),
        }
    }

    fn taken(&mut self, axis: usize, id: usize, region: &Region) -> Field {
        let (program, shape) = (self.program, region.shape());
        let source = program.instructions[id].inputs[0];
        let places = self.input(id, 1, region).expanded(&shape).values;
        // Row-major indices into a field of these sizes, of which the region covers this part.
        let indices = |part: &Region, sizes: &[usize]| {
            let mut strides = strides_of(sizes);
            let stride = std::mem::take(&mut strides[axis]);
            let starts = part.offsets(&strides).into_iter();
            starts.zip(&places).map(|(start, &place)| start + stride * place as usize).collect::<Vec<_>>()
        };
        let whole = &program.instructions[source].shape;
        if let Some(index) = program.operand_behind(source) {
            let mut field = load_at(&self.operands[index], &indices(region, whole), &shape);
            self.mode.adjust(&mut field, &program.instructions[id]);
            field
        } else if program.instructions[source].is_stage {
            self.stage(source).at(&indices(region, whole), &shape)
        } else {
            let input = self.input(id, 0, region);
            input.at(&indices(&Region(region.within(region)), &input.shape), &shape)
        }
    }
}
