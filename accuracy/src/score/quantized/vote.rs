//! Which rule a quantiser's scales follow.

use rayon::prelude::*;

use super::elements::Scratch;
use super::judge::Judge;
use super::scales::{BlockKind, CLEARLY_FEWER, ScaleStanding};
use super::trial::Trial;
use crate::exact::Precision;
use crate::quantization::ScaleRule;

/// As many as any format has.
const MOST_RULES: usize = 5;

/// For each rule of a format, how many ordinary blocks have a scale that it does not give.
#[derive(Clone, Copy, Debug)]
pub struct Vote {
    rules: &'static [ScaleRule],
    misfits: [u64; MOST_RULES],
    /// How many blocks are ordinary.
    pub voters: u64,
}

impl Vote {
    /// Of one or more trials of one format.
    pub fn of(trials: &[Trial], steps: Option<Precision>) -> Self {
        let of_trial = |trial| {
            let judge = Judge::new(trial, ScaleRule::Any, steps);
            let votes = trial.grid().batches().into_par_iter().map(|blocks| Self::of_blocks(&judge, steps, blocks));
            votes.collect::<Vec<_>>()
        };
        trials.iter().flat_map(of_trial).reduce(Self::merged).expect("each tensor has a block")
    }

    /// [`Judge::sampled_wrongs`] under the rule that fits the sample best, unless one was named.
    pub fn sampled_wrongs(trial: &Trial, steps: Option<Precision>) -> Option<f64> {
        let rule = trial.quantizer().rule.unwrap_or_else(|| {
            let judge = Judge::new(trial, ScaleRule::Any, steps);
            Self::of_blocks(&judge, steps, judge.sample()).best()
        });
        Judge::new(trial, rule, steps).sampled_wrongs()
    }

    fn of_blocks(judge: &Judge, steps: Option<Precision>, blocks: impl Iterator<Item = usize>) -> Self {
        let (trial, rules) = (judge.trial, judge.trial.quantizer().format.rules());
        let (mut vote, mut scratch) = (Self { rules, misfits: [0; MOST_RULES], voters: 0 }, Scratch::new());
        let of_values = rules.iter().filter(|_| trial.stored().is_none() && rules.len() > 1);
        let judges: Vec<Judge> = of_values.map(|&rule| Judge::new(trial, rule, steps)).collect();
        for block in
            blocks.filter(|&block| judge.kind(trial.amaxes[block]) == BlockKind::Ordinary && !judge.is_poisoned)
        {
            let amax = trial.amaxes[block];
            vote.voters += 1;
            if let Some(stored) = trial.stored() {
                for (misfits, &rule) in vote.misfits.iter_mut().zip(rules) {
                    *misfits +=
                        u64::from(judge.scale_standing(rule, amax, stored.scales[block]) == ScaleStanding::Wrong);
                }
                continue;
            }
            // Most rules agree on most blocks, so each scale is tried once.
            let mut tried = [(f64::NAN, u64::MAX); MOST_RULES];
            for (place, judge) in judges.iter().enumerate() {
                let scale = judge.scale_by(judge.rule, amax);
                let known = tried.iter().find(|(known, _)| *known == scale).map(|&(_, wrong)| wrong);
                tried[place] = (scale, known.unwrap_or_else(|| judge.wrong_under(block, scale, &mut scratch)));
            }
            let (likeliest, least) = tried.into_iter().min_by_key(|&(_, wrong)| wrong).expect("there are rules");
            for ((misfits, &rule), (_, wrong)) in vote.misfits.iter_mut().zip(rules).zip(&tried[..judges.len()]) {
                let is_another = least * CLEARLY_FEWER < *wrong;
                *misfits +=
                    u64::from(is_another && judge.scale_standing(rule, amax, likeliest) == ScaleStanding::Wrong);
            }
        }
        vote
    }

    fn merged(self, other: Self) -> Self {
        let misfits = std::array::from_fn(|place| self.misfits[place] + other.misfits[place]);
        Self { misfits, voters: self.voters + other.voters, ..self }
    }

    /// The one with the fewest misfits. Of equals it is the more usual.
    pub fn best(&self) -> ScaleRule {
        let (rule, _) = self.rules.iter().zip(self.misfits).min_by_key(|&(_, misfits)| misfits).expect("it has rules");
        *rule
    }

    /// Those that have no misfit.
    pub fn fitting(&self) -> Vec<ScaleRule> {
        self.rules.iter().zip(self.misfits).filter(|&(_, misfits)| misfits == 0).map(|(&rule, _)| rule).collect()
    }
}
