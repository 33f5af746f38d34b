//! A tensor as elements and scales.

use super::format::BlockFormat;
use super::grid::{Grid, SPAN};
use super::layout::ScaleLayout;
use super::power::Power;
use super::quantizer::Quantizer;
use super::reader::Reader;
use super::rounding::ElementRounding;
use crate::array::{Array, Provenance, ToArray};
use crate::error::{Error, Result};
use crate::number::{DType, Format};

/// A block-scaled tensor. As an operand of an audit it stands for its exact values.
#[derive(Clone, Debug)]
pub struct BlockScaled<'a> {
    /// With the block and the layout that its scales were read by.
    pub(crate) quantizer: Quantizer,
    pub(crate) grid: Grid,
    /// In the tensor's shape.
    pub(crate) elements: Array<'a>,
    /// The scales as they are stored, and the value of each block's.
    pub(crate) stored: Array<'a>,
    pub(crate) scales: Vec<f64>,
    pub(crate) tensor_scale: f64,
    /// The axis along which elements share a byte.
    pub(crate) packed_axis: usize,
    /// How many elements past the tensor's end were not zero.
    pub(crate) garbage_elements: u64,
    pub(crate) original: Option<Array<'a>>,
}

impl<'a> BlockScaled<'a> {
    /// With the tensor that it was made from, so that an audit can tell the quantisation's error from the kernel's.
    pub fn with_original(self, original: Array<'a>) -> Result<Self> {
        self.quantizer.check_input(&original)?;
        if original.shape() != self.shape() {
            let (own, found) = (self.shape(), original.shape());
            return Err(Error::refused(format!("the original should have the shape {own:?}, and has {found:?}")));
        }
        Ok(Self { original: Some(original), ..self })
    }

    /// The same, with copies of whatever it borrows.
    pub fn into_owned(self) -> BlockScaled<'static> {
        let (elements, stored) = (self.elements.into_owned(), self.stored.into_owned());
        BlockScaled {
            quantizer: self.quantizer,
            grid: self.grid,
            elements,
            stored,
            scales: self.scales,
            tensor_scale: self.tensor_scale,
            packed_axis: self.packed_axis,
            garbage_elements: self.garbage_elements,
            original: self.original.map(Array::into_owned),
        }
    }

    /// Its format.
    pub fn format(&self) -> BlockFormat {
        self.quantizer.format
    }

    /// Its format, with the parameters that it was made or read by.
    pub fn quantizer(&self) -> Quantizer {
        Quantizer {
            block: self.quantizer.block.or(self.format().length.is_none().then(|| self.quantizer.usual_block())),
            ..self.quantizer
        }
    }

    /// The tensor's shape.
    pub fn shape(&self) -> &[usize] {
        &self.grid.shape
    }

    /// The elements, one to a byte.
    pub fn elements(&self) -> Array<'_> {
        self.elements.view()
    }

    /// The elements as kernels take them: e2m1 as u8 with two in a byte, and others as they are.
    pub fn packed_elements(&self) -> Result<Array<'_>> {
        if self.elements.dtype() == DType::E2M1 { self.elements.packed(self.packed_axis) } else { Ok(self.elements()) }
    }

    /// The scales, in their layout.
    pub fn scales(&self) -> Array<'_> {
        self.stored.view()
    }

    /// The scale of the whole tensor, if the format has one.
    pub fn tensor_scale(&self) -> Option<Array<'static>> {
        let scale = Array::rounded(&[self.tensor_scale], DType::F32, &[]).ok();
        scale.filter(|_| self.format().has_tensor_scale())
    }

    pub(crate) fn layout(&self) -> ScaleLayout {
        self.quantizer.layout.unwrap_or(ScaleLayout::Plain)
    }

    /// How many elements and how many scales of the padding hold garbage. Scales may also be padded throughout with
    /// one, or with that of a block of zeros.
    pub(crate) fn garbage(&self) -> [u64; 2] {
        if self.stored.count() == self.scales.len() {
            return [self.garbage_elements, 0];
        }
        let (mut bits, format) = (self.stored.bits(), Format::of(self.stored.dtype()));
        self.layout().places(&self.grid).for_each(|place| bits[place] = 0);
        bits.retain(|&bits| bits != 0);
        let fillings = [1.0, ElementRounding::of(self.quantizer).least_normal_scale];
        let is_filled = |filling: f64| bits.iter().all(|&bits| format.value(bits) == filling);
        [self.garbage_elements, if fillings.into_iter().any(is_filled) { 0 } else { bits.len() as u64 }]
    }

    /// Each element times its scales, which is exact.
    pub fn values(&self) -> Vec<f64> {
        let (reader, mut values, mut buffer) =
            (Reader::new(&self.elements), vec![0.0; self.elements.count()], [0.0; SPAN]);
        for (block, scale) in self.scales.iter().enumerate() {
            self.grid.for_spans(block, |span| {
                for (place, element) in span.places().zip(reader.read(span, &mut buffer)) {
                    values[place] = element * scale * self.tensor_scale;
                }
            });
        }
        values
    }

    /// Those values, each rounded once to a float dtype.
    pub fn dequantize(&self, dtype: DType) -> Result<Array<'static>> {
        if !dtype.is_real_float() {
            return Err(Error::refused(format!("dequantised values are real floats, not {dtype}")));
        }
        Array::rounded(&self.values(), dtype, self.shape())
    }

    /// The ratio of the original's power to that of the quantisation's error, in dB. It is infinite if nothing was
    /// lost, and None if the original is not known.
    pub fn signal_to_noise(&self) -> Option<f64> {
        let power = Power::of(self.original.as_ref()?.values().into_iter().zip(self.values()));
        Some(power.decibels().unwrap_or(f64::INFINITY))
    }

    /// How many bits it takes for each element, with its share of the scales.
    pub fn bits_per_element(&self) -> f64 {
        let format = self.format();
        format.element.part_bits() as f64
            + (format.scale.part_bits() * self.scales.len()) as f64 / self.elements.count() as f64
    }
}

impl ToArray for BlockScaled<'_> {
    /// In bf16 if that holds every value, so that a product has the allowance of tensor cores. Otherwise in f64.
    fn to_array(&self) -> Result<Array<'_>> {
        let (values, narrow) = (self.values(), Format::of(DType::BF16));
        let is_narrow = values.iter().all(|&value| value.is_nan() || narrow.value(narrow.round(value)) == value);
        Array::rounded(&values, if is_narrow { DType::BF16 } else { DType::F64 }, self.shape())
    }

    fn provenance(&self) -> Option<Provenance<'_>> {
        let parts = [self.packed_elements().ok()?, self.scales()].into_iter().chain(self.tensor_scale()).collect();
        Some(Provenance { format: self.format().name, parts, original: self.original.as_ref().map(Array::view) })
    }
}
