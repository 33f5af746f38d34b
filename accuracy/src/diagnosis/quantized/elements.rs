//! The causes of wrong elements. Each predicts the elements that it would change, and is named only if they bear it out.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use rayon::prelude::*;
use ulplab_reports::{Case, Finding};

use super::evidence::Evidence;
use super::words::{counted, finding, is_nearly_all};
use crate::exact::Precision;
use crate::number::DType;
use crate::quantization::ElementRounding;
use crate::score::quantized::{BlockKind, FaultyBlock, Judge, Miss, Standing};

/// In the order in which they claim wrong elements.
#[derive(Clone, Copy, PartialEq)]
pub enum Cause {
    Sign,
    Halved,
    Doubled,
    Truncation,
    Flush,
    TiesAway,
    Overflow,
    Tie,
    NarrowStep,
    /// It only describes what becomes of tiny blocks.
    Vanished,
}

use Cause::{Doubled, Flush, Halved, NarrowStep, Overflow, Sign, Tie, TiesAway, Truncation, Vanished};

const PREDICTING: [Cause; 6] = [Sign, Halved, Doubled, Truncation, Flush, TiesAway];

impl Cause {
    fn bit(self) -> u16 {
        1 << self as u16
    }

    /// The element that it would give for a quotient.
    fn prediction(self, rounding: &ElementRounding, quotient: f64) -> f64 {
        let size = rounding.saturated(quotient);
        let spacing = rounding.spacing(size);
        match self {
            Sign => rounding.round(size),
            Halved => rounding.round(quotient / 2.0),
            Doubled => rounding.round(quotient * 2.0),
            Truncation => ((size / spacing).floor() * spacing).copysign(quotient),
            Flush if rounding.round(size) < rounding.min_normal => 0.0,
            TiesAway => ((size / spacing).round() * spacing).copysign(quotient),
            _ => rounding.round(quotient),
        }
    }

    /// How many elements must bear it out. Ties are rare, and so is a chance agreement on one.
    fn least_support(self) -> u64 {
        if matches!(self, TiesAway | Overflow | Tie) { 1 } else { 6 }
    }

    fn finding(self, count: u64, example: Case) -> Finding {
        let elements = counted(count, "element");
        let (kind, detail) = match self {
            Sign => ("wrong_sign", format!("Negative values lose their sign, in {elements}.")),
            Halved => {
                ("scale", format!("The elements were found under twice the stored scale, which halves {elements}."))
            }
            Doubled => {
                ("scale", format!("The elements were found under half the stored scale, which doubles {elements}."))
            }
            Truncation => {
                ("truncation", format!("Values are cut towards zero and not rounded, which changes {elements}."))
            }
            Flush | Vanished => ("flush_to_zero", format!("Subnormal elements become zero, which changes {elements}.")),
            TiesAway => ("ties_away", format!("Ties round away from zero and not to even, which changes {elements}.")),
            Overflow => {
                ("element_overflow", format!("Values past the largest element are not held to it, in {elements}."))
            }
            Tie => ("wrong_ties", format!("Ties do not round to even, which changes {elements}.")),
            NarrowStep => (
                "narrow_intermediate",
                format!("A step in 16 bits would explain {elements}. If that is intended, allow steps of bf16."),
            ),
        };
        finding(kind, detail, Some(example))
    }
}

/// Wrong elements of one kind of block that the same causes would explain.
#[derive(Clone)]
pub struct Group {
    pub kind: BlockKind,
    pub is_in_short_blocks: bool,
    causes: u16,
    pub count: u64,
    /// The first of them, and the place of its trial.
    pub example: (usize, Miss),
}

impl Group {
    pub fn may_come_of(&self, cause: Cause) -> bool {
        self.causes & cause.bit() != 0
    }
}

#[derive(Default)]
struct Census {
    /// For each cause, how many elements it would change, and how many of those are as it predicts.
    changed: [u64; 9],
    agreeing: [u64; 9],
    groups: BTreeMap<(u8, bool, u16), Group>,
}

impl Census {
    fn of(
        trial: usize,
        [judge, narrow]: [&Judge; 2],
        faulty: &HashMap<usize, &FaultyBlock>,
        blocks: Range<usize>,
    ) -> Self {
        let (mut census, rounding) = (Self::default(), judge.rounding);
        for block in blocks {
            let (amax, fault) = (judge.trial.amaxes[block], faulty.get(&block));
            let sound =
                || judge.trial.stored().map_or_else(|| judge.scale_by(judge.rule, amax), |stored| stored.scales[block]);
            let Some(scale) = fault.map_or_else(|| Some(sound()), |fault| fault.under) else { continue };
            let (kind, is_short) = (judge.kind(amax), judge.trial.grid().is_short(block));
            judge.for_elements(block, |place, x, got| {
                let quotient = x / (scale * judge.tensor_scale);
                let is_wrong = fault.is_some() && judge.standing(x, got, scale, amax) == Standing::Wrong;
                let (element, mut causes) = (rounding.round(quotient), 0);
                let mut predict = |cause: Cause, agrees: bool| {
                    // Tiny blocks have faults of their own, which would pass for these.
                    if kind == BlockKind::Ordinary || kind == BlockKind::Tiny && !rounding.has_power_scales {
                        census.changed[cause as usize] += 1;
                        census.agreeing[cause as usize] += u64::from(agrees);
                    }
                    causes |= if agrees { cause.bit() } else { 0 };
                };
                if !quotient.is_nan() {
                    for cause in PREDICTING {
                        let predicted = cause.prediction(&rounding, quotient);
                        if predicted != element {
                            predict(cause, judge.stands_for(got, predicted, scale));
                        }
                    }
                    if quotient.abs() > rounding.largest + rounding.spacing(rounding.largest) / 2.0 {
                        predict(Overflow, is_wrong);
                    }
                }
                if is_wrong {
                    let size = rounding.saturated(quotient);
                    let miss = judge.miss(place, x, got, scale);
                    let is_tie = (size / rounding.spacing(size)).fract() == 0.5 && miss.badness() < 1.0;
                    let is_narrow = narrow.standing(x, got, scale, amax) != Standing::Wrong;
                    // A tie with the largest element overflows too, if the next one would be even.
                    let is_past = quotient.abs() > rounding.largest;
                    for (cause, holds) in
                        [(Tie, is_tie), (NarrowStep, is_narrow), (Overflow, is_past), (Vanished, got == 0.0)]
                    {
                        causes |= if holds { cause.bit() } else { 0 };
                    }
                    census.add(Group { kind, is_in_short_blocks: is_short, causes, count: 1, example: (trial, miss) });
                }
            });
        }
        census
    }

    fn add(&mut self, group: Group) {
        let key = (group.kind as u8, group.is_in_short_blocks, group.causes);
        self.groups.entry(key).and_modify(|known| known.count += group.count).or_insert(group);
    }

    fn merged(mut self, other: Self) -> Self {
        for place in 0..self.changed.len() {
            self.changed[place] += other.changed[place];
            self.agreeing[place] += other.agreeing[place];
        }
        other.groups.into_values().for_each(|group| self.add(group));
        self
    }
}

fn census_of(trial: usize, Evidence { judge, tally, .. }: &Evidence) -> Vec<Census> {
    let narrow = Judge::new(judge.trial, judge.rule, Precision::of(DType::BF16).ok());
    let faulty = tally.faulty.iter().map(|faulty| (faulty.block, faulty)).collect();
    let batches = judge.trial.grid().batches().into_par_iter();
    batches.map(|blocks| Census::of(trial, [judge, &narrow], &faulty, blocks)).collect()
}

/// How many elements these groups have.
pub fn total<'a>(groups: impl IntoIterator<Item = &'a Group>) -> u64 {
    groups.into_iter().map(|group| group.count).sum()
}

/// The first element of these groups that lies in the most ordinary kind of block.
pub fn example<'a>(evidence: &[Evidence], groups: impl IntoIterator<Item = &'a Group>) -> Option<Case> {
    let first = groups.into_iter().min_by_key(|group| (group.kind as u8, group.example.0, group.example.1.place))?;
    Some(evidence[first.example.0].element_case(&first.example.1))
}

/// Also gives the wrong elements that no finding explains.
pub fn findings(evidence: &[Evidence]) -> (Vec<Finding>, Vec<Group>) {
    if evidence.iter().all(|each| each.tally.wrong_elements == 0) {
        return Default::default();
    }
    let census = evidence
        .iter()
        .enumerate()
        .flat_map(|(trial, each)| census_of(trial, each))
        .fold(Census::default(), Census::merged);
    let (mut findings, mut left) = (Vec::new(), census.groups.into_values().collect::<Vec<_>>());
    for cause in PREDICTING.into_iter().chain([Overflow, Tie, NarrowStep]) {
        let (changed, agreeing) = (census.changed[cause as usize], census.agreeing[cause as usize]);
        let ordinary = || left.iter().filter(|group| group.kind == BlockKind::Ordinary);
        let explained = total(ordinary().filter(|group| group.may_come_of(cause)));
        let is_borne_out = match cause {
            Tie | NarrowStep => explained >= cause.least_support() && is_nearly_all(explained, total(ordinary())),
            // Where most elements are wrong, so are those past the largest.
            Overflow => agreeing > 0 && 2 * agreeing >= changed && 2 * explained >= total(ordinary()),
            _ => agreeing >= cause.least_support() && is_nearly_all(agreeing, changed),
        };
        if is_borne_out {
            let claimed: Vec<Group> = left.extract_if(.., |group| group.may_come_of(cause)).collect();
            findings.extend(example(evidence, &claimed).map(|example| cause.finding(total(&claimed), example)));
        }
    }
    (findings, left)
}
