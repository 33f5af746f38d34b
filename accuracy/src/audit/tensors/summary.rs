//! Sums up the judgements of one or more calls in a record.

use ulplab_reports::{Allowed, Case, Draw, ErrorMap, FaultCount, Finding, Grade, Record};

use crate::array::Array;
use crate::number::{self, Format};
use crate::reference::Written;
use crate::score::allowance::Standing;
use crate::score::tensor::{self, Judgement};
use crate::support::{digest, hash};

/// Elements are hashed so many at a time, to keep their bits from taking memory.
const HASHED_AT_ONCE: usize = 1 << 14;

pub struct Summary<'a> {
    written: &'a Written,
    judgement: Option<Judgement>,
    draws: Vec<Draw>,
    /// The cases of each draw, in the words of a record.
    cases: Vec<(tensor::Case, Case)>,
    allowed: Option<Allowed>,
    /// That of the first draw that is beyond rounding, or else of the first with an error.
    map: Option<ErrorMap>,
    hashes: [Vec<u64>; 2],
    findings: Vec<Finding>,
}

impl<'a> Summary<'a> {
    pub fn new(written: &'a Written) -> Self {
        let (draws, cases, hashes, findings) = Default::default();
        Self { written, judgement: None, draws, cases, allowed: None, map: None, hashes, findings }
    }

    /// `name` is that of a draw, and none for the user's own operands.
    pub fn add(&mut self, name: Option<&str>, operands: &[Array], got: &Array, judgement: &Judgement) {
        let counts = &judgement.counts;
        for case in judgement.worst.iter().chain(&judgement.largest_error) {
            let described = self.describe(case, name, operands, got);
            self.cases.push((tensor::Case { draw: self.draws.len(), ..case.clone() }, described));
        }
        if self.draws.is_empty() {
            self.allowed = counts.reaches.allowed(Format::of(got.dtype()));
        }
        let is_first_failure = counts.beyond_rounding > 0 && self.draws.iter().all(|draw| draw.beyond_rounding == 0);
        if is_first_failure || self.map.is_none() {
            self.map = judgement.grid.to_map(name.unwrap_or("given"));
        }
        self.draws.push(Draw {
            name: name.unwrap_or("given").into(),
            shapes: operands.iter().map(|operand| operand.shape().into()).collect(),
            grade: judgement.grade(),
            beyond_rounding: counts.beyond_rounding,
            misrounded: counts.misrounded,
            allowance_used: number::rounded_up(counts.largest_share.min(f64::MAX), 0),
        });
        self.hashes[0].extend(operands.iter().map(hash_of));
        self.hashes[1].push(hash_of(got));
        match &mut self.judgement {
            Some(earlier) => earlier.merge(judgement.clone()),
            none => *none = Some(judgement.clone()),
        }
    }

    /// Takes the findings, and tells as much of each example as of any other case.
    pub fn explain(&mut self, findings: Vec<Finding>) {
        self.findings = findings;
        for example in self.findings.iter_mut().flat_map(|finding| &mut finding.example) {
            let is_same = |case: &&Case| {
                (&case.index, &case.result_bits, &case.rounded_bits)
                    == (&example.index, &example.result_bits, &example.rounded_bits)
            };
            self.cases.iter().map(|(_, case)| case).find(is_same).inspect(|case| example.clone_from(case));
        }
    }

    fn describe(&self, case: &tensor::Case, draw: Option<&str>, operands: &[Array], got: &Array) -> Case {
        let format = Format::of(got.dtype());
        let own: Vec<Array> = match self.written.formula.is_elementwise() {
            true => operands.iter().filter_map(|operand| element_at(operand, &case.index, got.shape())).collect(),
            false => Vec::new(),
        };
        let own = if own.len() == operands.len() { &own[..] } else { &[] };
        Case {
            input_bits: own.iter().map(|element| Format::of(element.dtype()).hex(element.bits()[0])).collect(),
            inputs: own.iter().map(|element| element.numbers()[0].clone().beside(format).to_string()).collect(),
            result_bits: vec![format.hex(case.got_bits)],
            rounded_bits: vec![format.hex(case.rounded_bits)],
            result: format.decimal(case.got_bits),
            rounded: format.decimal(case.rounded_bits),
            error_ulp: case.score.fault.is_none().then_some(case.score.error),
            index: Some(case.index.clone()),
            draw: draw.map(String::from),
            exact: Some(number::approximate(case.exact, format)),
            allowed: Some(case.allowed).filter(|allowed| (allowed + case.exact).is_finite()),
        }
    }

    pub fn record(self, heading: Record) -> Record {
        let Some(judgement) = &self.judgement else { return heading };
        let counts = &judgement.counts;
        let described = |wanted: &tensor::Case| {
            let found = self.cases.iter().find(|(case, _)| (case.draw, &case.index) == (wanted.draw, &wanted.index));
            found.map(|(_, described)| described.clone())
        };
        let fault = |(&kind, &count)| {
            let (_, example) = self.cases.iter().find(|(case, _)| case.score.fault == Some(kind))?;
            Some(FaultCount { kind, count, example: example.clone() })
        };
        let total = |is_flush| {
            counts.faults.iter().filter(|(fault, _)| fault.is_flush() == is_flush).map(|(_, count)| count).sum()
        };
        let mut worst: Vec<Case> =
            judgement.largest_error.iter().chain(&judgement.worst).filter_map(described).collect();
        worst.retain(|case| case.error_ulp > Some(0.0));
        worst.sort_by(|a, b| b.error_ulp.unwrap_or_default().total_cmp(&a.error_ulp.unwrap_or_default()));
        worst.dedup();
        Record {
            grade: Some(match judgement.grade() {
                Grade::BeyondRounding => Grade::BeyondRounding,
                _ if 2 * counts.blurred > counts.scored + counts.undecided => Grade::Inconclusive,
                grade => grade.max(if counts.undecided > 0 { Grade::Rounding } else { grade }),
            }),
            beyond_rounding: Some(counts.beyond_rounding),
            step_bits: judgement.step_bits,
            footnotes: counts.footnotes.clone(),
            undecided: Some(counts.undecided).filter(|&count| count > 0),
            worst_beyond: judgement.worst.first().filter(|case| case.standing == Standing::Beyond).and_then(described),
            count: counts.scored + counts.undecided,
            max_ulp: counts.max_ulp,
            misrounded: counts.misrounded,
            special_mismatches: total(false),
            flushed: total(true),
            inputs_digest: Some(digest(self.hashes[0].iter().copied())),
            digest: Some(digest(self.hashes[1].iter().copied())),
            percentiles: counts.histogram.percentiles(counts.max_ulp),
            histogram: counts.histogram.bins(),
            faults: counts.faults.iter().filter_map(fault).collect(),
            worst,
            findings: self.findings,
            draws: self.draws,
            allowed: self.allowed,
            error_map: self.map,
            ..heading
        }
    }
}

/// The element that is broadcast to this index of the result. None if the result was given without an axis of size 1.
fn element_at(operand: &Array, index: &[usize], shape: &[usize]) -> Option<Array<'static>> {
    let skipped = shape.len().checked_sub(operand.shape().len())?;
    let range = |(axis, &size): (usize, &usize)| match size {
        1 => Some(0..1),
        _ => (size == shape[skipped + axis]).then(|| index[skipped + axis]..index[skipped + axis] + 1),
    };
    Some(operand.block(&operand.shape().iter().enumerate().map(range).collect::<Option<Vec<_>>>()?))
}

/// With all NaNs alike, since their payloads differ between machines.
fn hash_of(array: &Array) -> u64 {
    let (format, dtype) = (Format::of(array.dtype()), array.dtype());
    let of_chunk = |bytes: &[u8]| {
        let bits =
            Array::new(dtype, &[bytes.len() / dtype.size()], bytes).map(|chunk| chunk.bits()).unwrap_or_default();
        let word = |bits: &[u64]| {
            bits.iter()
                .fold(0_u64, |word, &bits| word.rotate_left(8 * dtype.size() as u32) | format.with_usual_nan(bits))
        };
        hash(bits.chunks(size_of::<u64>() / dtype.size()).map(word))
    };
    hash(array.bytes().chunks(HASHED_AT_ONCE * dtype.size()).map(of_chunk))
}
