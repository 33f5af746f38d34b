//! The counts of a quantiser's judgement.

use ulplab_reports::Grade;

use super::elements::Standing;
use super::scales::BlockKind;
use crate::quantization::Power;

/// An element that is not the exact rule's.
#[derive(Clone, Copy, Debug)]
pub struct Miss {
    /// In row-major order.
    pub place: usize,
    pub x: f64,
    /// Both are elements, or both are dequantised.
    pub got: f64,
    pub expected: f64,
    /// The scale that it is held to, times the tensor scale.
    pub divisor: f64,
    /// In ULP of the elements. None if it is not finite.
    pub error: Option<f64>,
}

impl Miss {
    pub fn badness(&self) -> f64 {
        self.error.unwrap_or(f64::INFINITY)
    }
}

/// A block whose scale is wrong, or some of whose elements are.
#[derive(Clone, Copy, Debug)]
pub struct FaultyBlock {
    pub block: usize,
    pub kind: BlockKind,
    pub scale: f64,
    pub has_wrong_scale: bool,
    /// The scale that its elements were held to.
    pub under: Option<f64>,
}

#[derive(Clone, Debug, Default)]
pub struct Tally {
    pub blocks: u64,
    pub wrong_scales: u64,
    /// Scales that are sound, and give other values than the exact rule's.
    pub rounded_scales: u64,
    /// Those that are another sound choice for a special block.
    pub special_scales: u64,
    pub elements: u64,
    pub wrong_elements: u64,
    /// Those of them that are NaN or infinite and should not be, or the reverse.
    pub wrong_specials: u64,
    /// Finite elements that are not the exact rule's, wrong or not.
    pub misrounded: u64,
    pub signs_of_zero: u64,
    pub flushed: u64,
    pub wrong_padding: u64,
    pub max_ulp: f64,
    /// Whether elements that are all zero would be wrong.
    pub is_telling: bool,
    pub power: Power,
    pub faulty: Vec<FaultyBlock>,
    /// The wrong element that is farthest off.
    pub worst: Option<Miss>,
}

impl Tally {
    pub(super) fn add(&mut self, standing: Standing, miss: impl FnOnce() -> Miss) {
        match standing {
            Standing::Exact => {}
            Standing::SignOfZero => self.signs_of_zero += 1,
            Standing::Flushed => self.flushed += 1,
            Standing::Rounding | Standing::Wrong => {
                let miss = miss();
                let is_finite = miss.got.is_finite() && !miss.x.is_nan();
                self.misrounded += u64::from(is_finite);
                self.max_ulp = self.max_ulp.max(miss.error.unwrap_or(0.0));
                if standing == Standing::Wrong {
                    self.wrong_elements += 1;
                    self.wrong_specials += u64::from(!is_finite);
                    self.worst = worse(self.worst, Some(miss));
                }
            }
        }
    }

    pub fn merged(mut self, other: Self) -> Self {
        self.blocks += other.blocks;
        self.wrong_scales += other.wrong_scales;
        self.rounded_scales += other.rounded_scales;
        self.special_scales += other.special_scales;
        self.elements += other.elements;
        self.wrong_elements += other.wrong_elements;
        self.wrong_specials += other.wrong_specials;
        self.misrounded += other.misrounded;
        self.signs_of_zero += other.signs_of_zero;
        self.flushed += other.flushed;
        self.wrong_padding += other.wrong_padding;
        self.max_ulp = self.max_ulp.max(other.max_ulp);
        self.is_telling |= other.is_telling;
        self.power.add(other.power);
        self.faulty.extend(other.faulty);
        Self { worst: worse(self.worst, other.worst), ..self }
    }

    pub fn beyond_rounding(&self) -> u64 {
        self.wrong_scales + self.wrong_elements + self.wrong_padding
    }

    pub fn grade(&self) -> Grade {
        let inexact = self.rounded_scales + self.misrounded + self.signs_of_zero + self.flushed;
        match (self.beyond_rounding(), inexact) {
            (1.., _) => Grade::BeyondRounding,
            _ if !self.is_telling => Grade::Inconclusive,
            (_, 1..) => Grade::Rounding,
            _ => Grade::CorrectlyRounded,
        }
    }
}

/// The first of equals.
fn worse(first: Option<Miss>, second: Option<Miss>) -> Option<Miss> {
    first
        .into_iter()
        .chain(second)
        .reduce(|first, second| if second.badness() > first.badness() { second } else { first })
}
