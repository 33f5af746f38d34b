//! Which part of its inputs a part of an instruction needs, and how to cut a result into blocks.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use crate::exact::estimate::{TILE_ROWS, strides_of};
use crate::exact::program::{Move, Program, Step};

/// Elements in the largest intermediate of a block, so that a few of them fit in the second cache.
const BLOCK: usize = 1 << 13;
/// The same for the right factor of a product, which many blocks share.
const RIGHT_FACTOR: usize = 1 << 19;
/// Fewer rows or columns would waste a product's loads, or a cache line.
const MIN_PRODUCT_ROWS: usize = 4 * TILE_ROWS;
const MIN_PRODUCT_COLUMNS: usize = 128;
const MIN_COLUMNS: usize = 8;
/// Terms of an exact dot product that take as long as one operation on intervals.
const TERMS_PER_OPERATION: usize = 64;

/// A range along each axis.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Region(pub(super) Vec<Range<usize>>);

impl Region {
    fn from_origin(extents: &[usize]) -> Self {
        Self(extents.iter().map(|&extent| 0..extent).collect())
    }

    pub fn ranges(&self) -> &[Range<usize>] {
        &self.0
    }

    pub fn shape(&self) -> Vec<usize> {
        self.0.iter().map(Range::len).collect()
    }

    pub fn count(&self) -> usize {
        self.0.iter().map(Range::len).product()
    }

    /// The row-major index of each of its elements, in a tensor of this shape.
    pub fn indices(&self, shape: &[usize]) -> Vec<usize> {
        self.offsets(&strides_of(shape))
    }

    /// Σ place·stride, for each of its elements.
    pub(super) fn offsets(&self, strides: &[usize]) -> Vec<usize> {
        self.0.iter().zip(strides).fold(vec![0], |starts, (range, stride)| {
            let mut indices = Vec::with_capacity(starts.len() * range.len());
            starts.iter().for_each(|start| indices.extend(range.clone().map(|place| start + place * stride)));
            indices
        })
    }

    /// With all of these axes of a shape.
    pub fn widened(&self, axes: &[usize], shape: &[usize]) -> Self {
        let mut region = self.clone();
        axes.iter().for_each(|&axis| region.0[axis] = 0..shape[axis]);
        region
    }

    pub fn halves(&self, axis: usize) -> [Self; 2] {
        let Range { start, end } = self.0[axis];
        [start..start.midpoint(end), start.midpoint(end)..end].map(|half| {
            let mut region = self.clone();
            region.0[axis] = half;
            region
        })
    }

    /// Where it lies in a region that holds it.
    pub fn within(&self, outer: &Self) -> Vec<Range<usize>> {
        self.0.iter().zip(&outer.0).map(|(own, outer)| own.start - outer.start..own.end - outer.start).collect()
    }

    /// What this region of an instruction needs of one of its inputs.
    pub fn of_input(&self, program: &Program, id: usize, place: usize) -> Self {
        let instruction = &program.instructions[id];
        let (shape, last) = (&program.instructions[instruction.inputs[place]].shape, self.0.len() - 1);
        let mut region = match &instruction.step {
            Step::Along(_, axes) => self.widened(axes, shape),
            Step::Product => self.widened(&[last - place], shape),
            Step::Gather(_) => self.widened(&[last], shape),
            Step::Move(Move::Take(axis)) if place == 0 => self.widened(&[*axis], shape),
            Step::Move(Move::Reshape) => return self.before_reshaping(shape, &instruction.shape),
            &Step::Move(Move::Slice { axis, start, step }) => return self.before_slicing(axis, start, step),
            &Step::Move(Move::Concatenate(axis)) => {
                let before = instruction.inputs[..place].iter().map(|&part| program.instructions[part].shape[axis]);
                return self.of_part(axis, before.sum(), shape[axis]);
            }
            Step::Permute(order) => {
                let mut region = self.clone();
                order.iter().zip(&self.0).for_each(|(&axis, range)| region.0[axis] = range.clone());
                region
            }
            _ => self.clone(),
        };
        region.0.iter_mut().zip(shape).filter(|(_, size)| **size == 1).for_each(|(range, _)| *range = 0..1);
        region
    }
}

/// For each instruction that a block of `root` with these extents needs, the regions of it. With `in_stages`, a stage
/// needs nothing.
fn demands(program: &Program, root: usize, extents: &[usize], in_stages: bool) -> BTreeMap<usize, HashSet<Region>> {
    let mut open = BTreeMap::from([(root, HashSet::from([Region::from_origin(extents)]))]);
    let mut demands = BTreeMap::new();
    while let Some((id, regions)) = open.pop_last() {
        let instruction = &program.instructions[id];
        let is_kept = in_stages && instruction.is_stage && id != root;
        for (place, &input) in instruction.inputs.iter().enumerate().filter(|_| !is_kept) {
            let source = &program.instructions[input];
            let needed = regions.iter().map(|region| {
                let mut needed = region.of_input(program, id, place);
                // Elements are picked one by one, so about as many are needed as are given.
                if let Step::Move(Move::Take(axis)) = instruction.step
                    && (!in_stages || source.is_stage || program.operand_behind(input).is_some())
                {
                    needed.0[axis] = 0..needed.0[axis].len().min(region.0[axis].len());
                }
                needed
            });
            for region in needed.filter(|region| region.count() > 0) {
                open.entry(input).or_default().insert(region);
            }
        }
        demands.insert(id, regions);
    }
    demands
}

/// The size of the largest intermediate that a smaller extent along this axis would shrink. It is zero if that would
/// cut through a running sum.
fn shrinkable(program: &Program, root: usize, extents: &[usize], axis: usize) -> usize {
    let mut smaller = extents.to_vec();
    smaller[axis] -= 1;
    let mut largest = 0;
    let mut of_smaller = demands(program, root, &smaller, true);
    for (id, before) in demands(program, root, extents, true) {
        let (instruction, after) = (&program.instructions[id], of_smaller.remove(&id).unwrap_or_default());
        if let Step::Along(op, axes) = &instruction.step
            && !op.is_reduction()
            && (id == root || !instruction.is_stage)
            && after.difference(&before).any(|region| region.widened(axes, &instruction.shape) != *region)
        {
            return 0;
        }
        largest = before.difference(&after).map(Region::count).fold(largest, usize::max);
    }
    largest
}

/// About how many operations on intervals one element of the result takes.
pub fn work_of_one_element(program: &Program) -> u64 {
    if program.padded_shape().contains(&0) {
        return 1;
    }
    let is_operand = |mut id: usize| {
        while matches!(program.instructions[id].step, Step::Permute(_)) {
            id = program.instructions[id].inputs[0];
        }
        program.operand_behind(id).is_some()
    };
    let demands = demands(program, program.root(), &vec![1; program.padded_shape().len()], false);
    let work = demands.into_iter().map(|(id, regions)| {
        let instruction = &program.instructions[id];
        let depth = instruction.inputs.first().and_then(|&left| program.instructions[left].shape.last());
        let each = match instruction.step {
            Step::Operand(_) | Step::Permute(_) | Step::Move(_) => 0,
            Step::Product if instruction.inputs.iter().all(|&factor| is_operand(factor)) => {
                1 + depth.map_or(0, |depth| depth / TERMS_PER_OPERATION)
            }
            Step::Product => 1 + depth.copied().unwrap_or(0),
            _ => 1,
        };
        regions.iter().map(|region| (region.count() as u64).saturating_mul(each as u64)).fold(0, u64::saturating_add)
    });
    work.fold(1, u64::saturating_add)
}

/// Blocks that cover the result, or a stage.
pub fn blocks(program: &Program, root: usize) -> Vec<Region> {
    let shape = &program.instructions[root].shape[..];
    if shape.contains(&0) {
        return Vec::new();
    }
    let computed = demands(program, root, shape, true).into_keys();
    let computed = computed.filter(|&id| id == root || !program.instructions[id].is_stage);
    let products = computed.map(|id| &program.instructions[id]).filter(|instruction| instruction.step == Step::Product);
    let right_factors =
        products.map(|product| program.instructions[product.inputs[1]].shape.iter().rev().take(2).product());
    let largest_factor: Option<usize> = right_factors.max();
    // One that is past the caches takes more rows to pay for reading it.
    let (has_product, has_large_right_factor) = (largest_factor.is_some(), largest_factor >= Some(RIGHT_FACTOR));
    let (mut extents, last) = (shape.to_vec(), shape.len() - 1);
    for axis in 0..=last {
        let (least, aim) = match (last - axis, has_product) {
            (0, true) => (MIN_PRODUCT_COLUMNS, RIGHT_FACTOR),
            (1, true) if has_large_right_factor => (4 * MIN_PRODUCT_ROWS, BLOCK),
            (1, true) => (MIN_PRODUCT_ROWS, BLOCK),
            (0, false) => (MIN_COLUMNS, BLOCK),
            _ => (1, BLOCK),
        };
        while extents[axis] > least && shrinkable(program, root, &extents, axis) > aim {
            extents[axis] = extents[axis].div_ceil(2).next_multiple_of(least);
        }
    }
    // The blocks of one range of columns share a product's right factor, so they follow one another.
    let mut order: Vec<usize> = (0..=last).collect();
    if has_product {
        order.swap(last - 1, last);
    }
    order.into_iter().fold(vec![Region::from_origin(shape)], |regions, axis| {
        let (size, extent) = (shape[axis], extents[axis]);
        let cut = |region: Region| {
            (0..size).step_by(extent).map(move |start| {
                let mut part = region.clone();
                part.0[axis] = start..size.min(start + extent);
                part
            })
        };
        regions.into_iter().flat_map(cut).collect()
    })
}
