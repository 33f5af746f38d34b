//! Plants common faults in the right results of a sample, and sees which of them a tolerance lets through.

use std::f64::consts::SQRT_2;

use rug::Float;
use ulplab_reports::tolerances::{Tolerance, Tried};

use crate::error::{Error, Result};
use crate::number::{Class, Enclosed, Format, Target};
use crate::plan::{Domain, Inputs, Plan};
use crate::score::Oracle;

/// Each fault gives the bits of a result, from its exact value and the place of that in the format.
type Plant = fn(&Enclosed, &Target, Format) -> u64;

const FAULTS: [(&str, Plant); 5] = [
    ("truncation", |_, target, format| target.neighbours(format).map_or(target.rounded, |[inner, _]| inner)),
    ("flush_to_zero", |_, target, format| match format.is_subnormal(target.rounded) {
        true => format.with_sign(0, target.negative),
        false => target.rounded,
    }),
    ("early_overflow", |_, target, format| match format.value(target.rounded).abs() > format.max() / 2.0 {
        true => format.overflowed(target.negative),
        false => target.rounded,
    }),
    ("offset_of_2_ulp", |_, target, format| {
        format.with_sign((format.magnitude(target.rounded) + 2).min(format.max_magnitude), target.negative)
    }),
    // The result is a product, and one factor was rounded to the precision of bf16 or f16.
    ("narrow_intermediate", |exact, target, format| {
        let factor = Float::with_val(if format.precision == 8 { 8 } else { 11 }, &exact.value / SQRT_2);
        let product = Target::of_exact(&Enclosed::of(128, Float::with_val(128, factor) * SQRT_2), format);
        if product.is_in_range() { product.rounded } else { target.rounded }
    }),
];

/// How many inputs a trial draws.
const DRAWN: u64 = 8192;

/// A result that a fault changed: its distance from the exact and from the rounded value, and their sizes.
struct Damage {
    distances: [f64; 2],
    sizes: [f64; 2],
}

#[derive(Default)]
pub struct Trial {
    damages: [Vec<Damage>; FAULTS.len()],
}

impl Trial {
    pub fn new(oracle: &Oracle, ranges: &[String]) -> Result<Self> {
        let (domain, format) = (Domain::new(oracle, ranges)?, oracle.output);
        let mut trial = Self::default();
        // With more operands the edges are slow to find, and a draw reaches both ends of the range without them.
        let edges = (domain.axes.len() == 1).then_some(Plan::Edges);
        for plan in [Plan::Random(DRAWN / 2), Plan::Spaced(DRAWN / 2)].into_iter().chain(edges) {
            let batch = match Inputs::new(plan, &domain, oracle, 0) {
                Err(Error::NoInputs(_)) => continue,
                inputs => inputs?.batch(0),
            };
            for index in 0..batch.len() {
                for exact in oracle.if_decided(oracle.decide(&batch.point(index)))?.into_iter().flatten() {
                    trial.plant(&exact, format);
                }
            }
        }
        Ok(trial)
    }

    pub fn of_values(values: &[f64], format: Format) -> Self {
        let mut trial = Self::default();
        let step = values.len().div_ceil(DRAWN as usize).max(1);
        values.iter().step_by(step).for_each(|&value| trial.plant(&Enclosed::of(f64::MANTISSA_DIGITS, value), format));
        trial
    }

    fn plant(&mut self, exact: &Enclosed, format: Format) {
        let target = Target::of_exact(exact, format);
        if !matches!(target.class, Class::Normal | Class::Subnormal) {
            return;
        }
        let references = [exact.value.clone(), format.exact(target.rounded)];
        let sizes = references.each_ref().map(|reference| reference.to_f64().abs());
        for ((_, plant), damages) in FAULTS.iter().zip(&mut self.damages) {
            let got = plant(exact, &target, format);
            let distance = |reference: &Float| Float::with_val(53, reference - format.value(got)).to_f64().abs();
            damages.extend(
                (got != target.rounded).then(|| Damage { distances: references.each_ref().map(distance), sizes }),
            );
        }
    }

    pub fn of(&self, tolerance: Tolerance, is_exact: bool) -> Tried {
        let (mut tried, reference) = (Tried { tolerance, ..Tried::default() }, usize::from(!is_exact));
        let passes =
            |damage: &Damage| damage.distances[reference] <= tolerance.atol + tolerance.rtol * damage.sizes[reference];
        for ((name, _), damages) in FAULTS.iter().zip(&self.damages).filter(|(_, damages)| !damages.is_empty()) {
            if damages.iter().all(passes) { &mut tried.misses } else { &mut tried.catches }.push(name);
        }
        tried
    }
}
