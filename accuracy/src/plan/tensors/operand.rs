//! Fills one operand of a draw.

use super::family::{Family, Setting};
use super::kind::{Bound, Role};
use super::shapes::resolved;
use crate::array::Array;
use crate::error::Result;
use crate::number::{DType, Format};
use crate::plan::random::Random;

/// The base of the rotary frequencies, as in RoFormer (Su and others, 2021).
const ROTARY_BASE: f64 = 10_000.0;
/// Bounded results stay below this share of the largest number, so that no rounding takes them past it.
const HEADROOM: f64 = 0.5;

/// What the operands of one draw have in common.
pub struct Recipe<'a> {
    /// The rows take these in turn.
    pub families: &'a [Family],
    /// Whether they are for the later operands, and the first gets their partners.
    pub is_swapped: bool,
    pub axis: isize,
    /// A row spans all of these.
    pub axes: &'a [isize],
    pub bound: Bound,
    pub result: DType,
    pub eps: Option<f64>,
    /// What attention multiplies its scores by, unless that is the usual 1/√d.
    pub scale: Option<f64>,
    /// Whether the pairs of a rotary embedding are neighbours.
    pub is_interleaved: bool,
}

/// An operand before it is rounded to its dtype.
struct Filling<'a> {
    recipe: &'a Recipe<'a>,
    shape: &'a [usize],
    format: Format,
    random: &'a mut Random,
}

impl Recipe<'_> {
    /// `leading` is the first operand, other than a gradient, once it has been drawn.
    pub fn operand(
        &self,
        role: Role,
        dtype: DType,
        shape: &[usize],
        leading: Option<&Array<'_>>,
        random: &mut Random,
    ) -> Result<Array<'static>> {
        let mut filling = Filling { recipe: self, shape, format: Format::of(dtype), random };
        let mut choices: [fn(Family) -> Family; 2] = [|family| family, Family::partner];
        choices.rotate_left(self.is_swapped.into());
        let [first, later] = choices;
        let values = match (role, leading) {
            (Role::Target, Some(logits)) => filling.targets(logits)?,
            (Role::Cosines | Role::Sines, Some(x)) => filling.rotations(role, x.shape()[resolved(-1, x.shape())?]),
            (Role::Mask, _) => filling.mask(dtype)?,
            (Role::Weight, _) => filling.each(&|random| random.sign() * random.uniform(0.5, 1.5)),
            (Role::Bias, _) => filling.each(&|random| 0.5 * random.normal()),
            (Role::Gradient, _) if self.families == [Family::Positive] => {
                filling.each(&|random| random.uniform(0.0, 1.0))
            }
            (Role::Gradient, _) => filling.each(&Random::normal),
            (Role::Queries | Role::Keys | Role::Values, _) => filling.heads(role)?,
            (Role::Columns, _) => filling.rows(&[if shape.len() > 1 { -2 } else { -1 }], later),
            (Role::Partner, _) => filling.rows(self.axes, later),
            _ => filling.rows(self.axes, first),
        };
        if dtype.is_floating() {
            return Array::rounded(&values, dtype, shape);
        }
        let format = Format::of(dtype);
        Array::from_bits(values.iter().map(|value| format.bits_at(format.ordinal_near(value.round()))), dtype)
            .reshaped(shape)
    }
}

/// The flat indices of the elements that have coordinates only along these axes, in rising order.
fn offsets(shape: &[usize], axes: &[usize]) -> Vec<usize> {
    axes.iter().fold(vec![0], |outer, &axis| {
        let stride: usize = shape[axis + 1..].iter().product();
        outer.iter().flat_map(|start| (0..shape[axis]).map(move |place| start + place * stride)).collect()
    })
}

impl Filling<'_> {
    fn each(&mut self, value: &dyn Fn(&mut Random) -> f64) -> Vec<f64> {
        (0..self.shape.iter().product()).map(|_| value(self.random)).collect()
    }

    fn family(&self, index: usize) -> Family {
        self.recipe.families[index % self.recipe.families.len()]
    }

    fn row(&mut self, family: Family, index: usize, length: usize) -> Vec<f64> {
        let setting = Setting {
            precision: self.format.precision,
            has_wide_steps: self.recipe.result == DType::F64,
            eps: self.recipe.eps,
        };
        let mut row = family.row(length, index / self.recipe.families.len(), setting, self.random);
        // Halving changes no significand, so the row stays as hard as it was.
        while !self.fits(&row) {
            row.iter_mut().for_each(|value| *value /= 2.0);
        }
        row
    }

    fn fits(&self, row: &[f64]) -> bool {
        let sizes = || row.iter().filter(|value| value.is_finite()).map(|value| value.abs());
        let largest = sizes().fold(0.0, f64::max);
        let reach = match self.recipe.bound {
            Bound::None => 0.0,
            Bound::Total => sizes().sum(),
            Bound::Squares => sizes().map(|size| size * size).sum(),
            Bound::LargestSquare => 4.0 * largest * largest,
        };
        largest <= self.format.max() && reach <= HEADROOM * Format::of(self.recipe.result).max()
    }

    fn rows(&mut self, axes: &[isize], choose: fn(Family) -> Family) -> Vec<f64> {
        // An operand that is broadcast may lack the axes, and a number has none.
        let mut axes: Vec<usize> = axes.iter().filter_map(|&axis| resolved(axis, self.shape).ok()).collect();
        if axes.is_empty() {
            axes.extend(self.shape.len().checked_sub(1));
        }
        let (within, across): (Vec<usize>, Vec<usize>) = (0..self.shape.len()).partition(|axis| axes.contains(axis));
        let [places, starts] = [within, across].map(|axes| offsets(self.shape, &axes));
        let mut values = vec![0.0; self.shape.iter().product()];
        for (index, start) in starts.into_iter().enumerate() {
            let row = self.row(choose(self.family(index)), index, places.len());
            places.iter().zip(row).for_each(|(place, value)| values[start + place] = value);
        }
        values
    }

    /// The first feature of every query undoes the scale, so that of the keys adds a row of the family to the scores.
    fn heads(&mut self, role: Role) -> Result<Vec<f64>> {
        let (length, width) = (self.shape[resolved(-2, self.shape)?], self.shape[resolved(-1, self.shape)?]);
        let gain = self.recipe.scale.map_or(libm::sqrt(width as f64), f64::recip).clamp(-16.0, 16.0);
        let mut values = self.each(&Random::normal);
        for (index, head) in values.chunks_mut(length * width).enumerate() {
            match (role, self.family(index)) {
                (_, Family::Normal) => {}
                (Role::Queries, Family::Equal) => head.fill(0.0),
                (Role::Queries, _) => head.iter_mut().step_by(width).for_each(|first| *first = gain),
                (Role::Keys, family) => {
                    head.iter_mut()
                        .step_by(width)
                        .zip(self.row(family, index, length))
                        .for_each(|(first, score)| *first = score);
                }
                (_, Family::Equal | Family::Rising) => head.iter_mut().for_each(|value| *value = value.abs()),
                _ => {}
            }
        }
        Ok(values)
    }

    /// Of a float dtype, it is added to the scores.
    fn mask(&mut self, dtype: DType) -> Result<Vec<f64>> {
        let length = self.shape[resolved(-1, self.shape)?];
        let setting = Setting { precision: self.format.precision, has_wide_steps: false, eps: None };
        let rows = (0..self.shape.iter().product::<usize>() / length)
            .flat_map(|index| Family::Masked.row(length, index, setting, self.random));
        Ok(if dtype.is_floating() { rows.collect() } else { rows.map(|bias| f64::from(bias.is_finite())).collect() })
    }

    /// The first and the last class, the likeliest, and others at random.
    fn targets(&mut self, logits: &Array<'_>) -> Result<Vec<f64>> {
        let (values, axis) = (logits.values(), resolved(self.recipe.axis, logits.shape())?);
        // Beyond this a float dtype skips integers, and an integer one ends.
        let most = self.format.max().min(libm::exp2(self.format.precision.into()));
        let others: Vec<usize> = (0..logits.shape().len()).filter(|&other| other != axis).collect();
        let classes = offsets(logits.shape(), &[axis]);
        let row = |start: usize| classes.iter().map(|place| values[start + place]).take(most as usize).collect();
        let rows = offsets(logits.shape(), &others).into_iter().map(row);
        let target = |(index, row): (usize, Vec<f64>)| {
            let open: Vec<usize> = (0..row.len()).filter(|&class| row[class].is_finite()).collect();
            let choice = match index / self.recipe.families.len() % 5 {
                1 => open.last(),
                2 => open.iter().max_by(|&&a, &&b| row[a].total_cmp(&row[b])),
                3 => open.first(),
                _ => open.get(self.random.below(open.len().max(1))),
            };
            choice.map_or(0.0, |&class| class as f64)
        };
        let targets: Vec<f64> = rows.enumerate().map(target).collect();
        Ok(targets.into_iter().cycle().take(self.shape.iter().product()).collect())
    }

    /// The table for positions 0, 1, 2, … It has a column for each pair, or for each of the `features`.
    fn rotations(&mut self, role: Role, features: usize) -> Vec<f64> {
        let (width, pairs) = (self.shape.last().copied().unwrap_or(1), features.div_ceil(2));
        let function = if role == Role::Cosines { libm::cos } else { libm::sin };
        let entry = |at: usize| {
            let (position, column) = (at / width, at % width);
            let pair = if self.recipe.is_interleaved && width > pairs { column / 2 } else { column % pairs };
            function(position as f64 * libm::pow(ROTARY_BASE, -(pair as f64) / pairs as f64))
        };
        (0..self.shape.iter().product()).map(entry).collect()
    }
}
