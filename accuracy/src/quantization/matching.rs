//! Matches elements and scales, as libraries store them, with the blocks of a tensor.

use super::grid::{Block, Grid};
use super::layout::ScaleLayout;
use super::quantizer::{Quantizer, TensorScale};
use super::scaled::BlockScaled;
use crate::array::{Array, index_of};
use crate::error::{Error, Result};
use crate::number::DType;

/// One way to take what was given as elements.
struct Elements<'a> {
    codes: Array<'a>,
    packed_axis: usize,
    /// How many past the tensor's end were not zero.
    garbage: u64,
}

impl Quantizer {
    /// The tensor of these elements and scales. Each may have the format's dtype, be its bytes as u8, or be its values
    /// in a wider float. Elements may be packed. Without `shape`, the tensor has that of the elements.
    pub fn read<'a>(
        &self,
        elements: &'a Array,
        scales: &'a Array,
        tensor_scale: Option<&Array>,
        shape: Option<&[usize]>,
    ) -> Result<BlockScaled<'a>> {
        let mut readings = self.readings(elements, scales, tensor_scale, shape)?;
        if self.tensor_scale == Some(TensorScale::OfAmax) && tensor_scale.is_none() {
            return Err(Error::refused("tensor_scale=amax needs the tensor before quantisation; give the number"));
        }
        if let [first, second, ..] = &readings[..] {
            let choices = [first, second].map(|reading| match first.grid == second.grid {
                true => format!("scale_layout={}", reading.layout()),
                false => format!("block={}", reading.quantizer.usual_block()),
            });
            let reason =
                format!("scales of shape {:?} can be read in two ways; set {}", scales.shape(), choices.join(" or "));
            return Err(Error::refused(reason));
        }
        Ok(readings.remove(0))
    }

    /// Each way to read them that their shapes allow. There is at least one.
    pub(crate) fn readings<'a>(
        &self,
        elements: &'a Array,
        scales: &'a Array,
        tensor_scale: Option<&Array>,
        shape: Option<&[usize]>,
    ) -> Result<Vec<BlockScaled<'a>>> {
        let (stored, tensor_scale) = (self.stored_scales(scales)?, self.given_tensor_scale(tensor_scale)?);
        let mut ways = self.ways_to_unpack(elements)?;
        if let Some(shape) = shape {
            crate::array::element_count(shape)?;
            ways = vec![self.fitted(ways, shape).ok_or_else(|| self.misfit_of_elements(elements, shape))?];
        }
        let (values, mut first_error) = (stored.values(), None);
        for Elements { codes, packed_axis, garbage } in ways {
            let arrangements = match self.arrangements(codes.shape(), stored.shape()) {
                Ok(arrangements) => arrangements,
                Err(error) => {
                    first_error.get_or_insert(error);
                    continue;
                }
            };
            let reading = |(quantizer, grid, layout): (Self, Grid, ScaleLayout)| BlockScaled {
                quantizer: Self { layout: Some(layout), ..quantizer },
                scales: layout.places(&grid).map(|place| values[place]).collect(),
                grid,
                elements: codes.clone(),
                stored: stored.clone(),
                tensor_scale,
                packed_axis,
                garbage_elements: garbage,
                original: None,
            };
            return Ok(arrangements.into_iter().map(reading).collect());
        }
        Err(first_error.expect("there is a way to take the elements"))
    }

    /// The array in the dtype that the format has for its `role`.
    fn in_dtype<'a>(&self, array: &'a Array, dtype: DType, role: &str) -> Result<Array<'a>> {
        let (format, found) = (self.format, array.dtype());
        if found == dtype || matches!(found, DType::U8 | DType::I8) && dtype.size() == 1 {
            return array.view().with_bits_as(dtype);
        }
        if !found.is_real_float() || found.size() == 1 {
            let bytes = if dtype.size() == 1 { ", or their bytes as u8" } else { "" };
            return Err(Error::refused(format!("the {role} of {format} are {dtype}{bytes}, not {found}")));
        }
        let values = array.values();
        let narrowed = Array::rounded(&values, dtype, array.shape())?;
        let differs = |(given, held): &(f64, f64)| given != held && !(given.is_nan() && held.is_nan());
        match values.into_iter().zip(narrowed.values()).find(differs) {
            Some((given, _)) => {
                Err(Error::refused(format!("the {role} of {format} are {dtype}, and {given:?} is none")))
            }
            None => Ok(narrowed),
        }
    }

    fn stored_scales<'a>(&self, scales: &'a Array) -> Result<Array<'a>> {
        match (self.format.scale, scales.dtype()) {
            // NumPy and Python compute a scale in f64 unless they are told not to.
            (DType::F32, DType::F64) => Array::rounded(&scales.values(), DType::F32, scales.shape()),
            (DType::F32, DType::E8M0) => Ok(scales.view()),
            (dtype, _) => self.in_dtype(scales, dtype, "scales"),
        }
    }

    fn given_tensor_scale(&self, given: Option<&Array>) -> Result<f64> {
        let fixed = if let Some(TensorScale::Fixed(scale)) = self.tensor_scale { Some(scale) } else { None };
        let Some(given) = given else { return Ok(fixed.unwrap_or(1.0).into()) };
        if !self.format.has_tensor_scale() {
            return Err(self.lacks_tensor_scale());
        }
        if given.count() != 1 || !given.dtype().is_real_float() {
            let (dtype, shape) = (given.dtype(), given.shape());
            return Err(Error::refused(format!("the tensor scale should be one float, and is {dtype}{shape:?}")));
        }
        match (given.values()[0] as f32, fixed) {
            (scale, Some(fixed)) if scale != fixed => {
                Err(Error::refused(format!("the tensor scale is {scale:?}, but the parameter says {fixed:?}")))
            }
            (scale, _) => Ok(scale.into()),
        }
    }

    /// The likeliest comes first.
    fn ways_to_unpack<'a>(&self, given: &'a Array) -> Result<Vec<Elements<'a>>> {
        let (dtype, last) = (self.format.element, given.shape().len().saturating_sub(1));
        let axis = Grid::new(given.shape(), Block::Row, self.axis.unwrap_or(-1)).map_or(last, |grid| grid.axis);
        let way = |codes, packed_axis| Elements { codes, packed_axis, garbage: 0 };
        let as_they_are = self.in_dtype(given, dtype, "elements").map(|codes| way(codes, last));
        if !matches!(given.dtype(), DType::U8 | DType::I8) || dtype.part_bits() == 8 || given.shape().is_empty() {
            let mut ways = vec![as_they_are?];
            // Pairs are taken to lie along the last axis before anyone knows better.
            if given.dtype() == DType::E2M1 && axis != last {
                ways.push(way(given.packed(last)?.unpacked(dtype, axis)?, axis));
            }
            return Ok(ways);
        }
        let mut ways = vec![way(given.unpacked(dtype, axis)?, axis)];
        if axis != last {
            ways.push(way(given.unpacked(dtype, last)?, last));
        }
        // Libraries pack e2m1, and mostly give six bits a byte.
        if let Ok(way) = as_they_are {
            ways.insert(if dtype == DType::E2M1 { ways.len() } else { 0 }, way);
        }
        Ok(ways)
    }

    /// The way that has this shape, or else one that is padded to a whole byte or a whole block.
    fn fitted<'a>(&self, mut ways: Vec<Elements<'a>>, shape: &[usize]) -> Option<Elements<'a>> {
        let is_regrouped = |found: &[usize]| {
            let outer = shape.len().saturating_sub(1);
            found.len() == 1 || found.len() == shape.len() + 1 && found[..outer] == shape[..outer]
        };
        let is_whole = |way: &Elements| {
            way.codes.shape() == shape
                || way.codes.count() == shape.iter().product::<usize>() && is_regrouped(way.codes.shape())
        };
        if let Some(place) = ways.iter().position(is_whole) {
            let Elements { codes, packed_axis, .. } = ways.swap_remove(place);
            let packed_axis = if codes.shape() == shape { packed_axis } else { shape.len().saturating_sub(1) };
            return Some(Elements { codes: codes.reshaped(shape).ok()?, packed_axis, garbage: 0 });
        }
        let length = if let Some(Block::Run(length)) = self.known_block() { length } else { 1 };
        let along = self.grid(shape).ok()?.axis;
        let Elements { codes, packed_axis, .. } = ways.into_iter().find(|way| {
            let fits = |(axis, (&found, &size)): (usize, (&usize, &usize))| {
                found == size
                    || axis == along && size.checked_next_multiple_of(length) == Some(found)
                    || axis == way.packed_axis && self.format.element.part_bits() < 8 && found == size + 1
            };
            way.codes.shape().len() == shape.len() && way.codes.shape().iter().zip(shape).enumerate().all(fits)
        })?;
        let is_outside = |place: usize| index_of(place, codes.shape()).iter().zip(shape).any(|(at, size)| at >= size);
        let values = codes.values();
        let garbage = (0..values.len()).filter(|&place| values[place] != 0.0 && is_outside(place)).count() as u64;
        Some(Elements {
            codes: codes.block(&shape.iter().map(|&size| 0..size).collect::<Vec<_>>()),
            packed_axis,
            garbage,
        })
    }

    fn misfit_of_elements(&self, given: &Array, shape: &[usize]) -> Error {
        let (bits, mut packed) = (self.format.element.part_bits(), shape.to_vec());
        let axis = match self.grid(shape) {
            Ok(grid) => grid.axis,
            Err(error) => return error,
        };
        packed.get_mut(axis).into_iter().for_each(|size| *size = (*size * bits).div_ceil(8));
        let or_packed = if bits < 8 { format!(", or {packed:?} as packed bytes") } else { String::new() };
        Error::refused(format!(
            "the elements should have the shape {shape:?}{or_packed}, and are {}{:?}",
            given.dtype(),
            given.shape()
        ))
    }

    /// The blocks and the layouts under which a tensor of this shape has scales of that one.
    fn arrangements(&self, shape: &[usize], scales: &[usize]) -> Result<Vec<(Self, Grid, ScaleLayout)>> {
        let candidates = if self.known_block().is_some() { vec![*self] } else { self.with_blocks_of(shape, scales) };
        let mut found = Vec::new();
        for quantizer in candidates {
            let grid = quantizer.grid(shape)?;
            let layouts = match self.layout {
                Some(layout) => Some(layout).into_iter().filter(|layout| layout.takes(&grid, scales)).collect(),
                None => ScaleLayout::suggested_by(&grid, scales),
            };
            found.extend(layouts.into_iter().map(|layout| (quantizer, grid.clone(), layout)));
        }
        if found.is_empty() { Err(self.misfit_of_scales(shape, scales)?) } else { Ok(found) }
    }

    /// The blocks that the shape of the scales points to, where the format leaves them open.
    fn with_blocks_of(&self, shape: &[usize], scales: &[usize]) -> Vec<Self> {
        let (rank, mut scales) = (shape.len(), scales.to_vec());
        let with = |block, axis: Option<usize>| Self {
            block: Some(block),
            axis: self.axis.or(axis.filter(|&axis| axis != rank - 1).map(|axis| axis as isize - rank as isize)),
            ..*self
        };
        if scales.iter().all(|&size| size == 1) {
            return vec![with(Block::Tensor, None)];
        }
        if scales.len() != rank {
            return if rank == 0 { Vec::new() } else { vec![with(Block::Row, None)] };
        }
        if self.layout == Some(ScaleLayout::Transposed) && rank >= 2 {
            scales.swap(rank - 2, rank - 1);
        }
        // A length divides its axis, or is a power of two.
        let lengths = |axis: usize| {
            let least = shape[axis].div_ceil(scales[axis].max(1)).max(1);
            let mut lengths = vec![least.next_power_of_two(), least];
            lengths.retain(|&length| shape[axis].div_ceil(length) == scales[axis]);
            lengths.retain(|&length| length.is_power_of_two() || shape[axis].is_multiple_of(length));
            lengths.dedup_by(|a, b| a == b || scales[axis] == 1);
            lengths
        };
        match (0..rank).filter(|&axis| scales[axis] != shape[axis]).collect::<Vec<_>>()[..] {
            [axis] if scales[axis] == 1 => vec![with(Block::Row, Some(axis))],
            [axis] => lengths(axis).into_iter().map(|length| with(Block::Run(length), Some(axis))).collect(),
            [rows, columns] if rows == rank - 2 => {
                let tiles =
                    |down| lengths(columns).into_iter().map(move |across| with(Block::Tile(down, across), None));
                lengths(rows).into_iter().flat_map(tiles).collect()
            }
            _ => Vec::new(),
        }
    }

    fn misfit_of_scales(&self, shape: &[usize], scales: &[usize]) -> Result<Error> {
        let (format, grid) = (self.format, self.grid(shape)?);
        let Some(block) = self.known_block() else {
            return Ok(Error::refused(format!(
                "scales of shape {scales:?} do not fit a tensor of shape {shape:?}: {format} expects one scale, one for each row, or one for each block of a length or a tile that the parameter block gives"
            )));
        };
        let expected = match self.layout {
            Some(layout) => format!("{layout} scales of shape {:?}", layout.shape(&grid)),
            None => format!(
                "scales of shape {:?}, or {} swizzled ones",
                grid.scale_shape,
                ScaleLayout::Swizzled.count(&grid)
            ),
        };
        let has_them =
            |axis: &usize| Grid::new(shape, block, *axis as isize).is_ok_and(|grid| grid.scale_shape == scales);
        let hint = match (0..shape.len()).find(has_them) {
            Some(axis) if axis != grid.axis => format!("; they would fit axis={axis}"),
            _ if ScaleLayout::Transposed.shape(&grid) == scales => "; they would fit scale_layout=transposed".into(),
            _ => String::new(),
        };
        Ok(Error::refused(format!(
            "{format} of shape {shape:?}, with block={block} along axis {}, expects {expected}, and these have shape {scales:?}{hint}",
            grid.axis
        )))
    }
}
