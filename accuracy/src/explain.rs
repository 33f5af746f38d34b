//! One input under the magnifying glass: is this result a rounding or a bug?

use std::fmt;

use rug::Float;
use serde::Serialize;
use ulplab_kernels::{DType, Overflow, Tensor};
use ulplab_reports::{Fault, beside, ulp_text};

use crate::bits::Point;
use crate::format::Format;
use crate::metric::{Class, Score, Target};
use crate::numbers::Number;
use crate::oracle::Oracle;
use crate::reference::{self, Exact};
use crate::{Error, Result, Subject, bits, numbers};

/// A subject gets so many copies of the input, which reach both its vector loop and its tail.
const COPIES: usize = 259;
/// The most digits that are shown of an exact value.
const MAX_DIGITS: usize = 48;
const REFERENCE: &str = "reference";

/// The exact value at one input, and how a result compares. It prints as text and serialises as JSON.
///
/// For a complex result, each list has an entry for each part, and the error is the larger of theirs.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// The reference function.
    pub op: String,
    /// The operands' dtype, or each one's.
    pub dtype: String,
    /// The result's dtype.
    pub result_dtype: String,
    /// The operands, after rounding to the dtype.
    pub inputs: Vec<Number>,
    /// Their bit patterns.
    pub input_bits: Vec<String>,
    /// The exact value, to more digits than the dtype has.
    pub exact: String,
    /// The dtype's values around it, lower first. Empty where it is a special value or overflows.
    pub neighbours: Vec<Neighbour>,
    /// The correctly rounded result.
    pub rounded: Number,
    /// Its bit patterns.
    pub rounded_bits: Vec<String>,
    /// The result that is judged.
    pub got: Number,
    /// Its bit patterns.
    pub got_bits: Vec<String>,
    /// `given`, `reference`, or the subject that computed it.
    pub source: String,
    /// Its error, unless it has a fault.
    pub error_ulp: Option<f64>,
    /// What is wrong with it, where no distance says that.
    pub fault: Option<Fault>,
    /// Whether it is the correctly rounded result.
    pub correctly_rounded: bool,
    /// The conclusion, in a sentence or two.
    pub verdict: String,
    /// The typed numbers that the dtype does not hold, and what they became.
    pub notes: Vec<String>,
}

/// A value of the result's dtype next to the exact value.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Neighbour {
    /// `below` or `above`; `at` where the exact value is this one. A complex result adds `re` or `im`.
    pub side: String,
    /// The value.
    pub value: Number,
    /// Its bit pattern.
    pub bits: String,
    /// Its distance from the exact value, if it is finite.
    pub error_ulp: Option<f64>,
}

/// Explains `got`, or if there is none the subject's result, for typed operands.
///
/// `dtypes` holds one for all operands, or one for each. `got` has the subject's dtype, unless one comes with it. With
/// no subject it has that of the first operand, and with neither the correctly rounded result is explained.
///
/// ```
/// use ulplab_accuracy::{Ulplab, explain};
/// use ulplab_kernels::{Context, DType, Overflow};
///
/// let ours = Ulplab::new("exp", Context::default())?;
/// let explanation = explain("exp", &["8.875"], &[DType::BF16], Some(("7136", None)), Some(&ours), Overflow::Saturate)?;
/// assert_eq!(explanation.verdict, "7136 is the correctly rounded value of 7150.946, 0.467 ULP away.");
/// # Ok::<(), ulplab_accuracy::Error>(())
/// ```
pub fn explain(
    op: &str,
    operands: &[impl AsRef<str>],
    dtypes: &[DType],
    got: Option<(&str, Option<DType>)>,
    subject: Option<&dyn Subject>,
    overflow: Overflow,
) -> Result<Explanation> {
    let reference = reference::find(op)?;
    reference.check_arity(operands.len())?;
    let dtype = dtypes.iter().map(|dtype| dtype.name()).collect::<Vec<_>>().join(",");
    let dtypes = if let [dtype] = dtypes { vec![*dtype; operands.len()] } else { dtypes.to_vec() };
    if dtypes.len() != operands.len() {
        return Err(Error::text(&dtype, "the dtypes", "give one for all operands, or one for each"));
    }
    let mut notes = Vec::new();
    let mut read = |text: &str, dtype: DType| -> Result<Number> {
        let reading = numbers::read(text, dtype, overflow)?;
        let number = Number::new(Format::new(dtype, overflow), &reading.bits[..dtype.parts()]);
        if !reading.is_exact && number.to_string() != text.trim() {
            notes.push(format!("{dtype} does not hold {}; it becomes {number}", text.trim()));
        }
        Ok(number)
    };
    let inputs = operands.iter().zip(&dtypes).map(|(text, &dtype)| read(text.as_ref(), dtype));
    let inputs: Vec<Number> = inputs.collect::<Result<_>>()?;
    let tensor = |(number, &dtype): (&Number, &DType)| bits::to_tensor(number.parts.repeat(COPIES).into_iter(), dtype);
    let compute = |subject: &dyn Subject| {
        subject.evaluate_checked(&inputs.iter().zip(&dtypes).map(tensor).collect::<Result<Vec<Tensor>>>()?, None)
    };
    let mut point = Point::default();
    point.iter_mut().zip(inputs.iter().flat_map(|input| &input.parts)).for_each(|(slot, &bits)| *slot = bits);
    let natural = if dtypes[0].is_floating() { dtypes[0] } else { DType::F32 };
    let (source, result, got) = match (got, subject) {
        (Some((text, dtype)), _) => {
            let computed = subject.filter(|_| dtype.is_none()).map(compute).transpose()?;
            let dtype = dtype.or(computed.map(|computed| computed.dtype())).unwrap_or(natural);
            ("given".into(), dtype, read(text, dtype)?)
        }
        (None, None) => {
            let oracle = Oracle::new(reference, &dtypes, natural, overflow)?;
            let rounded: Vec<u64> = oracle.targets(&point)?.iter().map(|target| target.rounded).collect();
            (REFERENCE.into(), natural, Number::new(oracle.output, &rounded))
        }
        (None, Some(subject)) => {
            let computed = compute(subject)?;
            let (oracle, all) =
                (Oracle::new(reference, &dtypes, computed.dtype(), overflow)?, bits::of_tensor(&computed)?);
            let mut results: Vec<(usize, Number)> =
                all.chunks(oracle.parts).map(|parts| Number::new(oracle.output, parts)).enumerate().collect();
            results.dedup_by_key(|(_, number)| number.to_string());
            if let [(_, first), (place, other), ..] = &results[..] {
                notes.push(format!("it gives {first} at the start of {COPIES} elements, and {other} as element {place}; the worse is shown"));
            }
            let scored = results.into_iter().rev().map(|(_, number)| Ok((badness(&oracle, &point, &number)?, number)));
            let worst = scored.collect::<Result<Vec<_>>>()?.into_iter().max_by(|a, b| a.0.total_cmp(&b.0));
            let (_, number) = worst.expect("there is a result for each copy");
            (subject.name(), computed.dtype(), number)
        }
    };
    let oracle = Oracle::new(reference, &dtypes, result, overflow)?;
    let inputs: Vec<Number> = inputs.into_iter().map(|input| input.beside(oracle.output)).collect();
    let parts = oracle.parts;
    let (exact, targets) = (oracle.decide(&point)?, oracle.targets(&point)?);
    let scores = oracle.score(&point, &[got.parts[0], got.parts[parts - 1]])?;
    let fault = scores[0].fault.or(scores[1].fault);
    let score =
        Score { error: scores[0].error.max(scores[1].error), misrounded: scores.iter().any(|s| s.misrounded), fault };
    let rounded = Number::new(oracle.output, &targets.iter().map(|target| target.rounded).collect::<Vec<_>>());
    let digits = |extra: usize| {
        let count = (f64::from(oracle.output.precision) * 2_f64.log10()).ceil() as usize + extra;
        numbers::join_parts(&exact.iter().map(|part| deciding_digits(part, count, oracle.output)).collect::<Vec<_>>())
    };
    let overflows = matches!(targets[0].class, Class::Overflow | Class::Infinite);
    if result == DType::F8E4M3Fn && overflows && fault.is_some() {
        notes.push(format!(
            "an overflow saturates in PyTorch and gives NaN in ml_dtypes and JAX; the policy here is {overflow}"
        ));
    }
    let part_names = if parts == 2 { ["re ", "im "] } else { ["", ""] };
    let neighbours =
        (0..parts).flat_map(|part| neighbours(&exact[part], &targets[part], oracle.output, part_names[part]));
    Ok(Explanation {
        op: reference.name.into(),
        dtype,
        result_dtype: result.to_string(),
        input_bits: inputs.iter().flat_map(Number::hex).collect(),
        inputs,
        exact: digits(12),
        neighbours: neighbours.collect(),
        verdict: verdict(&got, &rounded, &digits(4), &targets, score),
        rounded_bits: rounded.hex(),
        rounded,
        got_bits: got.hex(),
        got,
        source,
        error_ulp: fault.is_none().then_some(score.error),
        fault,
        correctly_rounded: fault.is_none() && !score.misrounded,
        notes,
    })
}

/// The larger error of the parts. A fault is worse than any.
fn badness(oracle: &Oracle, point: &Point, got: &Number) -> Result<f64> {
    let scores = oracle.score(point, &[got.parts[0], got.parts[oracle.parts - 1]])?;
    Ok(scores.iter().map(|score| score.fault.map_or(score.error, |_| f64::INFINITY)).fold(0.0, f64::max))
}

fn neighbours(exact: &Exact, target: &Target, format: Format, part: &str) -> Vec<Neighbour> {
    let neighbour = |side: &str, bits: u64| Neighbour {
        side: format!("{part}{side}"),
        value: Number::new(format, &[bits]),
        bits: format.hex(bits),
        error_ulp: format
            .value(bits)
            .is_finite()
            .then(|| if bits == target.rounded { target.offset.abs() } else { 1.0 - target.offset.abs() }),
    };
    match target.neighbours(format) {
        None => Vec::new(),
        Some(_) if exact.is_exact && target.offset == 0.0 => vec![neighbour("at", target.rounded)],
        Some([inner, outer]) if exact.value < 0 => vec![neighbour("below", outer), neighbour("above", inner)],
        Some([inner, outer]) => vec![neighbour("below", inner), neighbour("above", outer)],
    }
}

fn verdict(got: &Number, rounded: &Number, exact: &str, targets: &[Target], score: Score) -> String {
    let error = distance_text(score.error);
    let all = |classes: &[Class]| targets.iter().all(|target| classes.contains(&target.class));
    match score.fault {
        Some(fault) => {
            format!("{got} is wrong ({}): the exact value is {exact}, which gives {rounded}.", fault.describe())
        }
        None if score.error >= 1.0 => format!(
            "{got} is {error} ULP from {exact}, farther than any single rounding. The correctly rounded value is {rounded}."
        ),
        None if score.misrounded => format!(
            "{got} is next to {exact}, {error} ULP away, but on the wrong side: the correctly rounded value is {rounded}."
        ),
        None if all(&[Class::Overflow]) => format!("{got} is right: {exact} overflows the dtype."),
        None if all(&[Class::Nan, Class::Infinite, Class::Zero]) => format!("{got} is the right special value."),
        None => format!("{got} is the correctly rounded value of {exact}, {error} ULP away."),
    }
}

/// With the digits that show which side of a tie, or of the next value, a result is on.
fn distance_text(error: f64) -> String {
    beside(error, if error < 0.75 { 0.5 } else { 1.0 }, ulp_text(error))
}

/// At least `count` digits of an exact value, and enough that they round as it does, and are a tie only if it is one.
fn deciding_digits(exact: &Exact, count: usize, format: Format) -> String {
    let sign = if exact.value.is_sign_negative() { "-" } else { "" };
    if exact.value.is_zero() && !exact.is_exact {
        return format!("{sign}(less than 1e-400000)");
    }
    let placed = |exact: &Exact| {
        let target = Target::of_exact(exact, format);
        (target.rounded, target.is_tie)
    };
    let is_true = |text: &String| numbers::exact(text, format).ok().is_none_or(|read| placed(&read) == placed(exact));
    let mut texts = (count..=MAX_DIGITS).map(|count| significant(&exact.value, count));
    texts.find(is_true).unwrap_or_else(|| match significant(&exact.value, MAX_DIGITS) {
        digits if exact.is_exact => format!("{digits}…"),
        digits => {
            let is_outward = Target::of_exact(exact, format).offset < 0.0;
            format!("(just {} {digits})", if is_outward == sign.is_empty() { "above" } else { "below" })
        }
    })
}

/// `count` significant digits, without trailing zeros, and with an exponent only where f64 would print one.
fn significant(value: &Float, count: usize) -> String {
    let (negative, digits, exponent) = value.to_sign_string_exp(10, Some(count));
    let sign = if negative && !value.is_nan() { "-" } else { "" };
    let Some(exponent) = exponent else { return format!("{sign}{}", digits.to_ascii_lowercase()) };
    let point_after = |digits: &str, place: usize| {
        let padded = format!("{digits:0<place$}");
        format!("{}.{}", &padded[..place], &padded[place..]).trim_end_matches('0').trim_end_matches('.').to_owned()
    };
    match exponent {
        // The references cut their arguments short out here, so the digits would not be true.
        400_000.. => format!("{sign}(more than 1e400000)"),
        ..-400_000 => format!("{sign}(less than 1e-400000)"),
        1..=16 if exponent as usize <= count => format!("{sign}{}", point_after(&digits, exponent as usize)),
        -3..=0 => format!("{sign}{}", point_after(&("0".repeat((1 - exponent) as usize) + &digits), 1)),
        _ => format!("{sign}{}e{}", point_after(&digits, 1), exponent - 1),
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let inputs: Vec<String> = self.inputs.iter().map(Number::to_string).collect();
        let promoted =
            if self.dtype == self.result_dtype { String::new() } else { format!(", giving {}", self.result_dtype) };
        writeln!(f, "{}({}) in {}{promoted}", self.op, inputs.join(", "), self.dtype)?;
        self.notes.iter().try_for_each(|note| writeln!(f, "  note      {note}"))?;
        writeln!(f, "  exact     {}", self.exact)?;
        let values = self.neighbours.iter().map(|neighbour| &neighbour.value).chain([&self.rounded, &self.got]);
        let width = values.map(|value| value.to_string().len()).max().unwrap_or(0);
        let mut row = |label: &str, value: &Number, error: Option<f64>| {
            let distance = error.map_or(String::new(), |error| format!("  {} ULP away", distance_text(error)));
            writeln!(f, "  {label:<9} {value:<width$}  {}{distance}", value.hex().join(" "))
        };
        self.neighbours.iter().try_for_each(|neighbour| row(&neighbour.side, &neighbour.value, neighbour.error_ulp))?;
        row("rounded", &self.rounded, None)?;
        if self.source != REFERENCE {
            row(if self.source == "ulplab" { &self.source } else { "got" }, &self.got, self.error_ulp)?;
        }
        write!(f, "{}", self.verdict)
    }
}
