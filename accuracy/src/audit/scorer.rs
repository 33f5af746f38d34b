//! Scores batches of results: by the f64 screen where that cannot change the record, and by MPFR elsewhere.

use std::sync::atomic::{AtomicU64, Ordering};

use super::tally::{Ruler, Sample, Tally, bin};
use crate::format::two_to;
use crate::metric::{Class, Score, Target};
use crate::oracle::{Oracle, Point, SCREEN_ERROR};
use crate::{Error, Result};

/// One screened input in this many is checked against MPFR. A prime, so as not to follow bit patterns.
const SPOT_CHECK: usize = 4099;

pub struct Scorer<'a> {
    oracle: &'a Oracle,
    ruler: &'a Ruler,
    /// The screen's error in ULP, if it is in use.
    margin: Option<f64>,
    /// The bits of the highest [`Tally::threshold`] on any thread.
    threshold: AtomicU64,
}

impl<'a> Scorer<'a> {
    pub fn new(oracle: &'a Oracle, ruler: &'a Ruler, screen: bool) -> Self {
        let margin = (screen && oracle.can_screen()).then(|| SCREEN_ERROR * two_to(oracle.output.precision as i32));
        Self { oracle, ruler, margin, threshold: AtomicU64::new(0) }
    }

    /// `results` holds one entry for each part of each point's result.
    pub fn score(&self, points: &[Point], results: &[u64], tally: &mut Tally) -> Result<()> {
        let (oracle, component) = (self.oracle, self.ruler.component);
        let mut threshold = f64::from_bits(self.threshold.load(Ordering::Relaxed));
        for (index, (point, got)) in points.iter().zip(results.chunks_exact(oracle.parts)).enumerate() {
            let operand = oracle.inputs[component].value(point[component]);
            let screened = self.margin.and_then(|margin| self.screened(point, got[0], margin));
            if let Some((score, doubt)) = screened {
                // Counted from the screen even if MPFR follows, since that depends on the other threads.
                tally.count(score, operand, self.ruler);
                if index % SPOT_CHECK != 0 && (score.error + doubt < threshold || doubt == 0.0) {
                    continue;
                }
            }
            let sample = Sample { point: *point, got: [got[0], got.get(1).copied().unwrap_or(0)] };
            let scores = oracle.score(point, &sample.got)?;
            match screened {
                Some((score, doubt)) => self.confirm(point, score, doubt, scores[0])?,
                None => scores[..oracle.parts].iter().for_each(|&score| match score.fault {
                    Some(fault) => tally.count_fault(fault, 1, sample),
                    None => tally.count(score, operand, self.ruler),
                }),
            }
            tally.rank(scores[0].error.max(scores[1].error), sample);
            threshold = threshold.max(tally.threshold());
        }
        self.threshold.fetch_max(threshold.to_bits(), Ordering::Relaxed);
        Ok(())
    }

    /// The score and how far its error may be off, if no count could differ under MPFR.
    #[inline]
    fn screened(&self, point: &Point, got: u64, margin: f64) -> Option<(Score, f64)> {
        let target = Target::of_f64(self.oracle.screen(point), self.oracle.output);
        let score = target.score(got, self.oracle.output);
        if score.fault.is_some() || 0.5 - target.offset.abs() <= margin {
            return None;
        }
        if score.misrounded && (target.is_near_binade_edge(margin) || self.oracle.has_subnormal(point)) {
            return None;
        }
        let doubt = match target.class {
            Class::Normal | Class::Subnormal => margin + score.error * SCREEN_ERROR,
            _ if score.misrounded => return None,
            Class::Tiny if target.offset < 0.0 => margin,
            // It rounds to zero, so the error is the value itself.
            Class::Tiny => 2.0 * score.error * SCREEN_ERROR,
            _ => 0.0,
        };
        (bin(score.error - doubt) == bin(score.error + doubt)).then_some((score, doubt))
    }

    fn confirm(&self, point: &Point, screened: Score, doubt: f64, decided: Score) -> Result<()> {
        if (screened.error - decided.error).abs() <= doubt && screened == (Score { error: screened.error, ..decided }) {
            return Ok(());
        }
        Err(Error::Screen { op: self.oracle.reference.name, inputs: self.oracle.operands(point).join(" ") })
    }
}
