//! Scores batches of results: by the f64 screen where that cannot change the record, and by MPFR elsewhere.

use std::collections::BTreeSet;
use std::ops::Range;

use smallvec::SmallVec;
use ulplab_reports::Fault;

use super::profile::Ruler;
use super::sieve::{CANDIDATE, Sieve, UNSETTLED};
use super::tally::Tally;
use crate::error::{Error, Result};
use crate::number::{Class, Decoder, Target, two_to};
use crate::plan::{BATCH, Batch};
use crate::reference::{Screen, UNSURE};
use crate::score::histogram::bin;
use crate::score::{Oracle, Point, Sample, Score};
use crate::support::vectorised;

/// One screened input in this many is checked against MPFR. A prime, so as not to follow bit patterns.
const SPOT_CHECK: usize = 4099;
/// Inputs that are sifted at a time. Their columns fit in the first-level cache.
const CHUNK: usize = 512;

pub struct Scorer<'a> {
    oracle: &'a Oracle,
    ruler: &'a Ruler,
    screening: Option<Screening<'a>>,
}

struct Screening<'a> {
    screen: &'a Screen,
    /// Its error in ULP.
    margin: f64,
    sieve: Sieve,
    inputs: Vec<Decoder>,
    output: Decoder,
}

/// A score by the screen, with bounds on the error that MPFR would find.
struct Estimate {
    target: Target,
    score: Score,
    errors: [f64; 2],
}

/// Where MPFR last found a function all but equal to a power of two, and whether it was below that.
#[derive(Clone, Copy)]
struct Plateau {
    operand: u64,
    power: f64,
    is_below: bool,
}

impl<'a> Scorer<'a> {
    pub fn new(oracle: &'a Oracle, ruler: &'a Ruler, may_screen: bool) -> Self {
        let screening = oracle.screen().filter(|_| may_screen).map(|screen| {
            let margin = screen.error * two_to(oracle.output.precision as i32);
            let inputs = oracle.inputs.iter().copied().map(Decoder::new).collect();
            Screening {
                screen,
                margin,
                sieve: Sieve::new(oracle.output, margin),
                inputs,
                output: Decoder::new(oracle.output),
            }
        });
        Self { oracle, ruler, screening }
    }

    pub fn score_samples(&self, samples: &BTreeSet<Sample>, tally: &mut Tally) -> Result<()> {
        let column = |component| samples.iter().map(|sample| sample.point[component]).collect();
        let results: Vec<u64> = samples.iter().flat_map(|sample| &sample.got[..self.oracle.parts]).copied().collect();
        self.score(&Batch { columns: (0..self.oracle.inputs.len()).map(column).collect() }, &results, tally)
    }

    /// `results` holds one entry for each part of each point's result.
    pub fn score(&self, batch: &Batch, results: &[u64], tally: &mut Tally) -> Result<()> {
        tally.inputs += batch.len() as u64;
        let Some(screening) = &self.screening else {
            let sample = |index| self.oracle.sample(batch.point(index), &results[index * self.oracle.parts..]);
            return (0..batch.len()).try_for_each(|index| self.decide(&sample(index), tally));
        };
        let mut chunk = Chunk {
            operands: vec![[0.0; CHUNK]; batch.columns.len()],
            screened: [0.0; CHUNK],
            got: [0.0; CHUNK],
            errors: [0.0; CHUNK],
            marks: [0; CHUNK],
        };
        let (mut plateau, mut candidates) = (None, Vec::new());
        for start in (0..batch.len()).step_by(CHUNK) {
            let indices = start..batch.len().min(start + CHUNK);
            let has_rest = self.sift(screening, &mut chunk, batch, results, indices.clone(), tally);
            let spot = start.next_multiple_of(SPOT_CHECK);
            for index in if has_rest { indices } else { spot..indices.end.min(spot + 1) } {
                let (mark, value) = (chunk.marks[index - start], chunk.screened[index - start]);
                if mark < UNSETTLED && index != spot {
                    continue;
                }
                let sample = Sample { point: batch.point(index), got: [results[index], 0] };
                let estimate = self.estimate(screening, value, &sample, &mut plateau)?;
                match &estimate {
                    None if mark == UNSETTLED => {
                        self.decide(&sample, tally)?;
                        continue;
                    }
                    // Counted from the screen even if MPFR follows, since whether it does depends on the order of work.
                    Some(Estimate { target, score, .. }) if mark == UNSETTLED => {
                        tally.count(&sample, 0, target, *score, self.oracle, self.ruler)
                    }
                    _ => {}
                }
                match estimate {
                    Some(estimate) if index != spot => {
                        candidates.extend(tally.would_rank(estimate.errors[1], &sample).then_some((sample, estimate)))
                    }
                    _ => self.confirm(&sample, estimate, tally)?,
                }
            }
        }
        // The worst first. Where errors rise with the input, each would otherwise be the worst so far.
        candidates.sort_by(|(_, a), (_, b)| b.errors[1].total_cmp(&a.errors[1]));
        for (sample, estimate) in candidates {
            if tally.would_rank(estimate.errors[1], &sample) {
                self.confirm(&sample, Some(estimate), tally)?;
            }
        }
        Ok(())
    }

    /// Counts what is plainly right. Returns whether anything else is marked.
    fn sift(
        &self,
        screening: &Screening,
        chunk: &mut Chunk,
        batch: &Batch,
        results: &[u64],
        indices: Range<usize>,
        tally: &mut Tally,
    ) -> bool {
        let (count, threshold, component) = (indices.len(), tally.threshold(), self.ruler.component);
        let (sifted, ends) = vectorised(
            #[inline(always)]
            || {
                for ((decoder, column), values) in screening.inputs.iter().zip(&batch.columns).zip(&mut chunk.operands)
                {
                    decoder.decode(&column[indices.clone()], values);
                }
                screening.output.decode(&results[indices.clone()], &mut chunk.got);
                (screening.screen.run)(
                    &chunk.operands.iter().map(|values| &values[..]).collect::<SmallVec<[_; Point::INLINE]>>(),
                    &mut chunk.screened[..count],
                );
                let bits = chunk.operands[component][..count].iter().map(|operand| operand.to_bits() as i64);
                let ends = bits.fold([i64::MAX, i64::MIN], |[least, most], bits| [least.min(bits), most.max(bits)]);
                (
                    screening.sieve.sift(
                        &chunk.screened[..count],
                        &chunk.got,
                        threshold,
                        &mut chunk.marks,
                        &mut chunk.errors,
                    ),
                    ends,
                )
            },
        );
        let marks = &chunk.marks[..count];
        sifted.add_to(tally, marks);
        if !tally.grades.rejects_zero && sifted.has_numbers() {
            for index in (0..count).filter(|&index| marks[index] != UNSETTLED) {
                let target = Target::of_f64(chunk.screened[index], self.oracle.output);
                tally.grades.try_zero(&batch.point(indices.start + index), 0, &target, self.oracle);
            }
        }
        let [first, last] = ends.map(|bits| (bits < 0, self.ruler.place(f64::from_bits(bits as u64))));
        let mut settled = (0..count).filter(|&index| marks[index] != UNSETTLED);
        if first != last {
            settled.for_each(|index| {
                tally.peaks.add(self.ruler.place(chunk.operands[component][index]), chunk.errors[index])
            });
        } else if settled.next().is_some() {
            tally.peaks.add(first.1, sifted.largest());
        }
        // No bin has the top bit of UNSETTLED.
        sifted.marks & (CANDIDATE | 0x80) != 0
    }

    /// The score, if no count could differ under MPFR.
    fn estimate(
        &self,
        screening: &Screening,
        value: f64,
        sample: &Sample,
        plateau: &mut Option<Plateau>,
    ) -> Result<Option<Estimate>> {
        let (output, got) = (self.oracle.output, sample.got[0]);
        let value = if self.oracle.is_signalled(&sample.point, &sample.got) { f64::NAN } else { value };
        let Some(mut target) = self.target(screening, value) else { return Ok(None) };
        if got != target.rounded && target.is_near_binade_edge(screening.margin) {
            let Some(value) = self.beside_power(value, output.value(target.rounded), &sample.point, plateau)? else {
                return Ok(None);
            };
            target = Target::of_f64(value, output);
        }
        let mut score = self.oracle.judge(&target, got);
        let doubt = match target.class {
            // It rounds to zero, so the offset is the value itself.
            Class::Tiny if target.offset > 0.0 => 2.0 * target.offset * screening.screen.error,
            Class::Normal | Class::Subnormal | Class::Tiny => screening.margin,
            _ => 0.0,
        };
        let [inner, outer] = [-doubt, doubt].map(|shift| self.oracle.judge(&target.shifted(shift), got));
        let least = if score.is_right() && target.offset.abs() <= doubt { 0.0 } else { inner.error.min(outer.error) };
        let mut errors = [least, inner.error.max(outer.error)];
        if bin(errors[0]) != bin(errors[1]) {
            return Ok(None);
        }
        if let Some(flushed) = score.is_wrong().then(|| self.oracle.flushed(&sample.point)).flatten() {
            let (values, mut value) = (self.oracle.values(&flushed), [0.0]);
            (screening.screen.run)(&values.chunks(1).collect::<Vec<_>>(), &mut value);
            let Some(of_flushed) = self.target(screening, value[0]) else { return Ok(None) };
            if of_flushed.score(got, output).is_right() {
                (score, errors) = (Fault::FlushedInput.into(), [0.0; 2]);
            }
        }
        Ok(Some(Estimate { target, score, errors }))
    }

    /// None if the screen cannot tell how the value rounds.
    #[inline]
    fn target(&self, screening: &Screening, value: f64) -> Option<Target> {
        let mut target = Target::of_f64(value, self.oracle.output);
        target.any_sign = self.oracle.function.has_any_zero && value == 0.0;
        (value.to_bits() != UNSURE.to_bits() && 0.5 - target.offset.abs() > screening.margin).then_some(target)
    }

    /// The value, on the side of a power of two that the exact one is, since that decides the size of an ULP.
    ///
    /// A function of one operand stays that near only where it is flat, as e^x is near 0 and tanh x far out. It keeps
    /// to one side there, so one answer of MPFR serves the neighbours too.
    fn beside_power(
        &self,
        value: f64,
        power: f64,
        point: &Point,
        plateau: &mut Option<Plateau>,
    ) -> Result<Option<f64>> {
        let operand = self.oracle.inputs[0].value(point[0]);
        if self.oracle.inputs.len() > 1
            || operand == 0.0
            || !operand.is_finite()
            || self.oracle.inputs[0].precision < 24
        {
            return Ok(None);
        }
        let known = plateau.filter(|known| known.power == power && known.operand.abs_diff(point[0]) <= BATCH);
        let is_below = match known {
            Some(known) => known.is_below,
            None => {
                let is_below = *self.oracle.decide(point)?[0].value.as_abs() < power.abs();
                plateau.insert(Plateau { operand: point[0], power, is_below }).is_below
            }
        };
        let size = if is_below { value.abs().min(power.abs().next_down()) } else { value.abs().max(power.abs()) };
        Ok(Some(size.copysign(power)))
    }

    /// Counts and ranks a result by MPFR.
    fn decide(&self, sample: &Sample, tally: &mut Tally) -> Result<()> {
        let scored =
            |targets: Vec<Target>| Ok((self.oracle.score_against(&targets, &sample.point, &sample.got)?, targets));
        let outcome = self.oracle.targets_of(&sample.point, &sample.got).and_then(scored);
        let Some((scores, targets)) = self.oracle.if_decided(outcome)? else {
            tally.grades.undecided += 1;
            return Ok(());
        };
        for (part, target) in targets.iter().enumerate() {
            tally.count(sample, part, target, scores[part], self.oracle, self.ruler);
        }
        tally.rank(scores[0].error.max(scores[1].error), sample);
        Ok(())
    }

    /// Ranks a result that the screen has counted, and holds the screen to its word.
    fn confirm(&self, sample: &Sample, estimate: Option<Estimate>, tally: &mut Tally) -> Result<()> {
        let Some([decided, _]) = self.oracle.if_decided(self.oracle.score(&sample.point, &sample.got))? else {
            return Ok(());
        };
        let agrees = |Estimate { score, errors, .. }| {
            // Where a formula's value lies far below every dtype, the screen or the intervals may leave its sign open.
            let differ_in_sign = |a: Score, b: Score| a.fault == Some(Fault::WrongZeroSign) && b.is_right();
            self.oracle.function.has_any_zero && (differ_in_sign(score, decided) || differ_in_sign(decided, score))
                || (errors[0]..=errors[1]).contains(&decided.error)
                    && decided == Score { error: decided.error, ..score }
        };
        if !estimate.map_or(decided.is_right(), agrees) {
            return Err(Error::Screen {
                op: self.oracle.function.name.clone(),
                inputs: self.oracle.operands(&sample.point).join(" "),
            });
        }
        tally.rank(decided.error, sample);
        Ok(())
    }
}

struct Chunk {
    operands: Vec<[f64; CHUNK]>,
    screened: [f64; CHUNK],
    got: [f64; CHUNK],
    errors: [f64; CHUNK],
    marks: [u64; CHUNK],
}
