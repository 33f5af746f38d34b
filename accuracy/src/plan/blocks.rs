//! The inputs that the lab draws for a quantiser.
//!
//! A family is a list of recipes, each for one block. They fill as many tensors as they need, beside ordinary blocks.

use super::random::Random;
use crate::array::{Array, element_count};
use crate::error::{Error, Result};
use crate::number::{DType, Format, two_to};
use crate::quantization::{Block, ElementRounding, Grid, Quantizer, TensorScale};

/// The most elements of one drawn tensor.
const MAX_ELEMENTS: usize = 1 << 24;
/// Where blocks are large, a family has at most so many tensors, with an even sample of its recipes.
const MAX_TENSORS: usize = 12;
/// The exponents of the scales under which ties are tried.
const TIE_EXPONENTS: [i32; 3] = [0, -3, 4];

/// One input of a quantiser. Several may have the name of one family.
pub struct BlockDraw {
    pub name: &'static str,
    pub x: Array<'static>,
}

/// A block has these values, and others of random sizes up to `spread`.
#[derive(Clone)]
struct Recipe {
    values: Vec<f64>,
    spread: f64,
}

impl Recipe {
    fn with_amax(amax: f64) -> Self {
        Self { values: vec![amax], spread: amax.abs() }
    }
}

pub struct BlockPlan {
    quantizer: Quantizer,
    rounding: ElementRounding,
    dtype: DType,
    format: Format,
    /// The one that the user chose.
    shape: Option<Vec<usize>>,
    seed: u64,
}

impl BlockPlan {
    pub fn new(quantizer: Quantizer, dtype: DType, shapes: &[Vec<usize>], seed: u64) -> Result<Self> {
        if dtype.size() == 1 || !dtype.is_real_float() {
            return Err(Error::refused(format!(
                "a quantiser's inputs are drawn in f16, bf16, f32 or f64, not {dtype}"
            )));
        }
        if shapes.len() > 1 {
            return Err(Error::refused(format!("a quantiser has one operand, and {} shapes were given", shapes.len())));
        }
        let (rounding, format, shape) = (ElementRounding::of(quantizer), Format::of(dtype), shapes.first().cloned());
        Ok(Self { quantizer, rounding, dtype, format, shape, seed })
    }

    /// The usual shape has whole tiles of swizzled scales. The odd one needs padding, and still has whole blocks.
    fn grid(&self, is_odd: bool) -> Result<Grid> {
        let axis = self.quantizer.axis.unwrap_or(-1);
        let sizes = match (self.quantizer.known_block(), is_odd) {
            (Some(Block::Tile(rows, columns)), _) => [rows.saturating_mul(2), columns.saturating_mul(4)],
            (Some(Block::Run(length)), true) => [130, length.saturating_mul(5)],
            (Some(Block::Run(length)), false) => {
                [256, 512_usize.checked_next_multiple_of(length).unwrap_or(usize::MAX)]
            }
            _ => [256, 512],
        };
        let usual = match axis {
            -1 | 1 => sizes.to_vec(),
            -2 | 0 => vec![sizes[1], sizes[0]],
            _ if self.shape.is_some() => Vec::new(),
            _ => {
                return Err(Error::refused(format!(
                    "drawn inputs are matrices, which have no axis {axis}; give a shape"
                )));
            }
        };
        let shape = self.shape.as_ref().unwrap_or(&usual);
        if element_count(shape)? > MAX_ELEMENTS {
            return Err(Error::refused(format!(
                "the shape {shape:?} is past the limit of 2^{} drawn elements",
                MAX_ELEMENTS.ilog2()
            )));
        }
        self.quantizer.grid(shape)
    }

    /// Normal random values. What the quantiser gives for them tells its blocks, where the format leaves those open.
    pub fn first(&self) -> Result<BlockDraw> {
        Ok(BlockDraw {
            name: "normal values",
            x: self.tensor(&self.grid(false)?, &[], &mut Random::new(self.seed, 0))?,
        })
    }

    /// All the others.
    pub fn hard(&self) -> Result<Vec<BlockDraw>> {
        let (usual, odd, mut random) = (self.grid(false)?, self.grid(true)?, Random::new(self.seed, 1));
        let sized = |_| Recipe::with_amax(libm::exp2(random.uniform(-6.0, 8.0)) * self.tensor_scale());
        let many_sizes: Vec<Recipe> = (0..odd.blocks()).map(sized).collect();
        let zeros = |count: usize| [0.0, -0.0].map(Recipe::with_amax).into_iter().cycle().take(count).collect();
        let with_each = |specials: &[f64]| {
            let alone = specials.iter().map(|&special| Recipe { values: vec![special], spread: 1.0 });
            let whole = Recipe { values: vec![specials[0]; usual.size(0)], spread: 0.0 };
            alone.cycle().take(2 * usual.blocks().min(32)).chain([whole]).collect::<Vec<_>>()
        };
        let families = [
            ("blocks of many sizes", &odd, many_sizes),
            ("ties", &usual, self.ties(usual.size(0))),
            ("thresholds of the scale", &usual, self.thresholds()),
            ("large blocks", &usual, self.large()),
            ("tiny blocks", &usual, self.tiny()),
            ("zero blocks", &usual, zeros(usual.blocks().div_ceil(2))),
            ("only zeros", &odd, zeros(odd.blocks())),
            ("infinite blocks", &usual, with_each(&[f64::INFINITY, f64::NEG_INFINITY])),
            ("NaN blocks", &usual, with_each(&[f64::NAN])),
        ];
        let mut draws = Vec::new();
        for (name, grid, recipes) in families {
            let tensors = (MAX_ELEMENTS / grid.shape.iter().product::<usize>()).min(MAX_TENSORS);
            let step = recipes.len().div_ceil(tensors * grid.blocks()).max(1) | 1;
            let recipes: Vec<Recipe> = recipes.into_iter().step_by(step).collect();
            for recipes in recipes.chunks(grid.blocks()) {
                draws.push(BlockDraw { name, x: self.tensor(grid, recipes, &mut random)? });
            }
        }
        Ok(draws)
    }

    /// The recipes are spread evenly over the blocks, and each value has a random place in its own.
    fn tensor(&self, grid: &Grid, recipes: &[Recipe], random: &mut Random) -> Result<Array<'static>> {
        let count = grid.shape.iter().product();
        let mut values: Vec<f64> = (0..count).map(|_| random.normal() * self.tensor_scale()).collect();
        for (number, Recipe { values: given, spread }) in recipes.iter().enumerate() {
            let places = grid.places(number * grid.blocks() / recipes.len());
            let mut block: Vec<f64> = given.iter().copied().take(places.len()).collect();
            let zero = 0_f64.copysign(given[0]);
            block.resize_with(places.len(), || if *spread == 0.0 { zero } else { random.uniform(-1.0, 1.0) * spread });
            random.shuffle(&mut block);
            places.into_iter().zip(block).for_each(|(place, value)| values[place] = value);
        }
        Array::rounded(&values, self.dtype, &grid.shape)
    }

    fn tensor_scale(&self) -> f64 {
        if let Some(TensorScale::Fixed(scale)) = self.quantizer.tensor_scale { scale.into() } else { 1.0 }
    }

    /// The dtype's nearest number to a positive value, and its neighbours, as far as they are finite and not zero.
    fn around(&self, value: f64) -> impl Iterator<Item = f64> + use<> {
        let (format, bits) = (self.format, self.format.round(value));
        let all = [bits.saturating_sub(1), bits, bits + 1].into_iter().map(move |bits| format.value(bits));
        all.filter(move |size| *size > 0.0 && *size <= format.max().min(f32::MAX.into()))
    }

    /// Each tie of the elements with its neighbours, and each element, with both signs.
    fn ties(&self, size: usize) -> Vec<Recipe> {
        let (element, scales) = (Format::of(self.quantizer.format.element), self.quantizer.format.scale);
        let levels: Vec<f64> = (0..=element.max_magnitude).map(|code| element.value(code)).collect();
        let mut tried = TIE_EXPONENTS.map(two_to).to_vec();
        if scales != DType::E8M0 {
            // Under the last, a tensor scale that follows the amax is 1.
            tried.extend([0.625, 1.75, 448.0]);
        }
        let mut recipes = Vec::new();
        // Every rule but ceil gives the largest element the scale 1, and every power of two gives that to its binade.
        for (scale, top) in
            tried.iter().flat_map(|&scale| [(scale, self.rounding.largest), (scale, two_to(element.max_exponent()))])
        {
            let scale = scale * self.tensor_scale();
            let Some(amax) = Some(self.format.value(self.format.round(top * scale))).filter(|amax| amax.is_finite())
            else {
                continue;
            };
            let ties = levels.windows(2).flat_map(|pair| self.around((pair[0] + pair[1]) / 2.0 * scale));
            let sizes = ties.chain(levels.iter().map(|level| level * scale)).filter(|&size| size <= amax);
            let values: Vec<f64> = sizes.flat_map(|size| [size, -size]).collect();
            let recipe = |values: &[f64]| Recipe { values: [&[amax], values].concat(), spread: amax };
            recipes.extend(values.chunks(size.saturating_sub(1).max(1)).map(recipe));
        }
        recipes
    }

    /// An amax on each threshold between two normal scales, and on both sides of it.
    fn thresholds(&self) -> Vec<Recipe> {
        let (largest, scales) = (self.rounding.largest * self.tensor_scale(), Format::of(self.quantizer.format.scale));
        let thresholds: Vec<f64> = match self.quantizer.format.has_tensor_scale() {
            true => {
                let ties = (0..scales.max_magnitude).map(|code| (scales.value(code) + scales.value(code + 1)) / 2.0);
                ties.chain([scales.max()]).map(|scale| scale * largest).collect()
            }
            false => {
                let [rceil, even] = self.rounding.thresholds();
                (-126..=127).flat_map(|exponent| [1.0, rceil, even].map(|size| size * two_to(exponent))).collect()
            }
        };
        let range = largest * self.rounding.least_normal_scale..=largest * scales.max();
        let amaxes =
            thresholds.into_iter().flat_map(|threshold| self.around(threshold)).filter(|amax| range.contains(amax));
        amaxes.zip([1.0, -1.0].into_iter().cycle()).map(|(amax, sign)| Recipe::with_amax(sign * amax)).collect()
    }

    /// Elements that saturate, and scales that do.
    fn large(&self) -> Vec<Recipe> {
        let top = self.format.max().min(f32::MAX.into());
        let amaxes = [1.99, 7.97, 2700.0, 3300.0, 6e4]
            .into_iter()
            .map(|amax| amax * self.tensor_scale())
            .filter(|&amax| amax <= top);
        let crowded = |amax: f64| Recipe {
            values: [1.0, -1.0, 0.97, -0.94, 0.91].map(|share| share * amax).into(),
            spread: amax,
        };
        // The dtype's own top would leave nothing of the others under a tensor scale that follows the amax.
        amaxes.chain(Some(top / 4.0).filter(|_| !self.quantizer.format.has_tensor_scale())).map(crowded).collect()
    }

    /// From just above the least normal scale down to the dtype's smallest number.
    fn tiny(&self) -> Vec<Recipe> {
        let limit = self.rounding.largest * self.rounding.least_normal_scale * self.tensor_scale();
        let smallest = self.format.value(1).max(two_to(-149));
        let start = two_to((limit.max(smallest * 64.0).to_bits() >> 52) as i32 - 1022);
        let amaxes = (0..40).flat_map(|halvings| [1.0, 0.7].map(|size| size * start * two_to(-halvings)));
        amaxes.filter(|&amax| amax >= smallest).map(Recipe::with_amax).collect()
    }
}
