//! Where the wrong results lie: the least slice that holds them all, if they fill it too well for chance.

use ulplab_reports::grouped;

use super::Trial;
use super::evidence::{Ranked, bits_at};
use crate::number::Format;

pub const KIND: &str = "region";
/// The least share of the slice that is wrong.
const LEAST_DENSITY: f64 = 0.5;
/// If results were wrong at random as often as in the slice, so many would be expected outside it, where none is.
const LEAST_EXPECTED_OUTSIDE: f64 = 2.0;
/// A stride is named only if the wrong results take so many steps of it.
const LEAST_STEPS: usize = 3;

/// The places along one axis that hold wrong results: `first`, `first + step`, … up to `last`.
#[derive(Clone, Copy)]
struct Span {
    first: usize,
    last: usize,
    step: usize,
    size: usize,
}

impl Span {
    fn of(is_hit: &[bool]) -> Option<Self> {
        let places: Vec<usize> = (0..is_hit.len()).filter(|&place| is_hit[place]).collect();
        let (first, last) = (*places.first()?, *places.last()?);
        let step = places.iter().fold(0, |step, place| greatest_common_divisor(step, place - first));
        Some(Self { first, last, step: if places.len() > LEAST_STEPS { step } else { 1 }, size: is_hit.len() })
    }

    fn count(self) -> usize {
        (self.last - self.first) / self.step + 1
    }

    fn is_whole(self) -> bool {
        self.count() == self.size
    }

    fn reaches_end(self) -> bool {
        self.last + self.step >= self.size
    }

    /// As Python writes it.
    fn slice(self) -> String {
        if self.count() == 1 && self.size > 1 {
            return self.first.to_string();
        }
        let part = |is_shown: bool, text: String| if is_shown { text } else { String::new() };
        let (start, stop) =
            (part(self.first > 0, self.first.to_string()), part(!self.reaches_end(), (self.last + 1).to_string()));
        format!("{start}:{stop}{}", part(self.step > 1, format!(":{}", self.step)))
    }

    fn words(self, noun: &str) -> String {
        let count = grouped(self.count() as u64);
        match (self.count(), self.first == 0, self.reaches_end()) {
            _ if self.is_whole() => format!("every {noun}"),
            _ if self.step > 1 => format!("one {noun} in {}", self.step),
            (1, true, _) => format!("the first {noun}"),
            (1, _, true) => format!("the last {noun}"),
            (1, ..) => format!("one {noun}"),
            (_, true, _) => format!("the first {count} {noun}s"),
            (_, _, true) => format!("the last {count} {noun}s"),
            _ => format!("{count} {noun}s"),
        }
    }
}

fn greatest_common_divisor(a: usize, b: usize) -> usize {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}

pub fn of(trial: &Trial<'_>) -> Option<Ranked> {
    let (result, beyond) = (trial.result, trial.judgement.beyond.first()?);
    let (shape, format) = (result.shape(), Format::of(result.dtype()));
    let first = format.with_usual_nan(bits_at(result, beyond.iter().next()?));
    let mut hits: Vec<Vec<bool>> = shape.iter().map(|&size| vec![false; size]).collect();
    let (mut count, mut are_alike) = (0, true);
    for index in beyond.iter() {
        hits.iter_mut().rev().fold(index, |index, is_hit| {
            let size = is_hit.len();
            is_hit[index % size] = true;
            index / size
        });
        count += 1;
        are_alike = are_alike && format.with_usual_nan(bits_at(result, index)) == first;
    }
    let spans: Vec<Span> = hits.iter().map(|is_hit| Span::of(is_hit)).collect::<Option<_>>()?;
    let inside: usize = spans.iter().map(|span| span.count()).product();
    let (density, value) = (count as f64 / inside as f64, format.value(first));
    let is_unwritten = are_alike && value == 0.0;
    // One wrong result is a case, not a pattern.
    let is_apart = density * (result.count() - inside) as f64 >= LEAST_EXPECTED_OUTSIDE && count > 1;
    if density < LEAST_DENSITY || !(is_apart || is_unwritten) {
        return None;
    }

    let slices: Vec<String> = spans.iter().map(|span| span.slice()).collect();
    let is_tail = spans.iter().any(|span| !span.is_whole() && span.step == 1 && span.reaches_end());
    let values = match (are_alike && count > 1, is_tail) {
        (false, _) => String::new(),
        (true, true) => format!(" All are {}, as from a wrong tail mask.", format.decimal(first)),
        (true, false) => format!(" All are {}.", format.decimal(first)),
    };
    let detail = format!("[{}], {}.{values}", slices.join(", "), words(&spans));
    Some(Ranked::new(KIND, detail, trial.judgement.worst.first()?, result.dtype()))
}

fn words(spans: &[Span]) -> String {
    match spans {
        _ if spans.iter().all(|span| span.is_whole()) => "the whole result".into(),
        [elements] => elements.words("element"),
        [outer @ .., rows, columns] => {
            let is_tile = [rows, columns].iter().all(|span| !span.is_whole() && span.count() > 1 && span.step == 1);
            let mut words = match (rows.is_whole(), columns.is_whole()) {
                _ if is_tile => vec![format!("a tile of {} × {}", rows.count(), columns.count())],
                (true, true) => Vec::new(),
                (false, true) => vec![rows.words("row")],
                _ => vec![columns.words("column"), rows.words("row")],
            };
            let parts = outer.iter().enumerate().rev().filter(|(_, span)| !span.is_whole());
            words.extend(parts.map(|(axis, span)| format!("{} along axis {axis}", span.words("slice"))));
            words.join(" of ")
        }
        [] => String::new(),
    }
}
