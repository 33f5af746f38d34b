//! Numbers in text: one a line, or in columns with any of the usual separators, under any titles and a header.

use std::fs::File;
use std::io::Read;

use rayon::prelude::*;
use ulplab_kernels::DType;

use super::{Array, Hints, Refusal};
use crate::error::excerpt;
use crate::{bits, numbers};

/// Text is read whole.
const MAX_BYTES: u64 = 256 << 20;
/// Of lines, and of values read. Short ones take many times their size in memory.
const MAX_COUNT: usize = 1 << 25;
const MAX_LINE_BYTES: usize = 16 << 20;
/// The first that a line has is the file's. Without any, it is white space.
const SEPARATORS: [u8; 4] = [b';', b'\t', b'|', b','];

/// A row that begins with one of these is no comment.
const SPREADSHEET_ERRORS: [&str; 6] = ["#DIV/0!", "#N/A", "#NAME?", "#NUM!", "#REF!", "#VALUE!"];

/// A line that is not blank, and its number.
type Line<'a> = (usize, &'a str);

struct Table<'a> {
    separator: Option<u8>,
    header: Option<Vec<String>>,
    width: usize,
    rows: Vec<Line<'a>>,
}

pub fn read(file: File, is_hex: bool, picked: Option<&str>, hints: Hints) -> Result<Array, Refusal> {
    if file.metadata()?.len() > MAX_BYTES {
        return Err(past_limit(&format!("{} MiB", MAX_BYTES >> 20)));
    }
    let (dtype, mut bytes) = (hints.needed_dtype()?, Vec::new());
    (&file).read_to_end(&mut bytes)?;
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    let text = text.replace("\r\n", "\n");
    let text = if is_hex { with_prefixes(&text) } else { text };
    drop(bytes);
    let table = Table::new(&text)?;
    let columns = table.columns(picked, hints)?;
    if table.rows.len() * columns.len() > MAX_COUNT {
        return Err(past_limit(&format!("2^{} values", MAX_COUNT.ilog2())));
    }
    let values = |rows: &[Line]| {
        let (mut splitter, mut values) = (Splitter::new(table.separator), Vec::new());
        rows.iter()
            .try_for_each(|&row| table.read_row(row, &mut splitter, &columns, dtype, hints, &mut values))
            .map(|()| values)
    };
    // In order, so that the message is of the first bad line.
    let chunks: Vec<Result<Vec<u64>, String>> = table.rows.par_chunks(4096).map(values).collect();
    let values = chunks.into_iter().collect::<Result<Vec<_>, _>>()?;
    let tensor = bits::to_tensor(values.into_iter().flatten(), dtype)?;
    Ok(if columns.len() == 1 || table.rows.len() == 1 {
        Array::flat(tensor)
    } else {
        tensor.reshape(&[table.rows.len(), columns.len()])?.into()
    })
}

fn past_limit(limit: &str) -> Refusal {
    format!("it is past the limit of {limit} for text; save it as .npy or .bin").into()
}

/// The lines that are not blank.
fn lines(text: &str) -> Result<Vec<Line<'_>>, Refusal> {
    let is_blank = |line: &str| line.bytes().all(|byte| byte.is_ascii_whitespace() || SEPARATORS.contains(&byte));
    let lines = (1..).zip(text.split(['\n', '\r'])).filter(|(_, line)| !is_blank(line));
    for (count, (_, line)) in lines.clone().enumerate() {
        if count == MAX_COUNT {
            return Err(past_limit(&format!("2^{} lines", MAX_COUNT.ilog2())));
        }
        if line.len() > MAX_LINE_BYTES {
            return Err(past_limit(&format!("{} MiB in one line", MAX_LINE_BYTES >> 20)));
        }
    }
    Ok(lines.collect())
}

/// Puts `0x` before each word of hex digits, unless it is a single letter, which may name a column.
fn with_prefixes(text: &str) -> String {
    let is_gap = |c: char| c.is_whitespace() || u8::try_from(c).is_ok_and(|byte| SEPARATORS.contains(&byte));
    let is_bits = |word: &str| {
        word.bytes().all(|byte| byte.is_ascii_hexdigit()) && (word.len() > 1 || word.parse::<u8>().is_ok())
    };
    text.split_inclusive(is_gap)
        .flat_map(|word| [if is_bits(word.trim_end_matches(is_gap)) { "0x" } else { "" }, word])
        .collect()
}

/// Cuts lines into fields, with CSV's quoting.
struct Splitter {
    reader: Option<csv_core::Reader>,
}

impl Splitter {
    fn new(separator: Option<u8>) -> Self {
        Self { reader: separator.map(|separator| csv_core::ReaderBuilder::new().delimiter(separator).build()) }
    }

    /// Without empty ones at the end, which a separator after each value leaves.
    fn fields(&mut self, line: &str) -> Vec<String> {
        let tidy = |field: &str| field.trim().trim_matches('"').trim().to_owned();
        let Some(reader) = &mut self.reader else { return line.split_whitespace().map(tidy).collect() };
        let (line, mut text, mut ends) = (format!("{line}\n"), vec![0; line.len() + 1], vec![0; line.len() + 1]);
        reader.reset();
        let (.., count) = reader.read_record(line.as_bytes(), &mut text, &mut ends);
        let spans = [0].iter().chain(&ends).zip(&ends[..count]);
        let mut fields: Vec<String> =
            spans.map(|(&start, &end)| tidy(&String::from_utf8_lossy(&text[start..end]))).collect();
        fields.truncate(fields.iter().rposition(|field| !field.is_empty()).map_or(0, |last| last + 1));
        fields
    }
}

fn is_comment(line: &str) -> bool {
    line.trim_start().starts_with('#') && !SPREADSHEET_ERRORS.iter().any(|error| line.trim_start().starts_with(error))
}

/// pandas' header for columns without names, after its index.
fn is_numbering(fields: &[String]) -> bool {
    matches!(fields, [index, rest @ ..] if index.is_empty() && rest.iter().zip(0..).all(|(name, place)| *name == place.to_string()))
}

fn separator_of(line: &str) -> Option<u8> {
    SEPARATORS.into_iter().find(|&separator| line.trim().as_bytes().contains(&separator))
}

/// Where something else separates values, a comma is a decimal comma.
fn with_point(field: &str, separator: Option<u8>) -> String {
    if matches!(separator, None | Some(b',')) { field.into() } else { field.replacen(',', ".", 1) }
}

/// Whether it may be a count in thousands as well as a decimal.
fn may_be_grouped(field: &str) -> bool {
    let parts = field.trim_start_matches(['-', '+']).split_once(',');
    parts.is_some_and(|(whole, rest)| {
        (1..=3).contains(&whole.len())
            && !whole.starts_with('0')
            && rest.len() == 3
            && rest.bytes().all(|byte| byte.is_ascii_digit())
    })
}

impl<'a> Table<'a> {
    fn new(text: &'a str) -> Result<Self, Refusal> {
        let mut lines = lines(text)?;
        let &(last_number, last) = lines.iter().rfind(|(_, line)| !is_comment(line)).ok_or("it holds no numbers")?;
        let separator = separator_of(last);
        let mut splitter = Splitter::new(separator);
        let width = splitter.fields(last).len();
        let is_number = |field: &String| {
            numbers::is_number(&with_point(field, separator)) || SPREADSHEET_ERRORS.contains(&&**field)
        };

        let mut header = None;
        for (index, &(number, line)) in lines.iter().enumerate() {
            let fields = splitter.fields(if is_comment(line) { line.trim_start_matches(['#', ' ']) } else { line });
            if !is_comment(line) && fields.len() == width && fields.iter().any(is_number) && !is_numbering(&fields) {
                lines.drain(..index);
                lines.retain(|(_, line)| !is_comment(line));
                return Self { separator, header, width, rows: lines }.unambiguous();
            }
            if is_numbering(&fields) && fields.len() == width {
                header = Some(fields);
                continue;
            }
            // A damaged first row must not pass for a title.
            let is_word = |word: &str| word.starts_with(char::is_alphabetic) && !numbers::is_number(word);
            if !is_comment(line)
                && !line.split(|c: char| c.is_whitespace() || ",;|\"".contains(c)).any(is_word)
                && line.contains(|c: char| c.is_ascii_digit())
            {
                let count = Splitter::new(separator_of(line)).fields(line).len();
                let reason = if count == width {
                    format!("{:?} is not a number", excerpt(line.trim()))
                } else {
                    format!("it has {count} value(s), and line {last_number} has {width}")
                };
                return Err(format!("line {number}: {reason}").into());
            }
            header = if fields.len() == width { Some(fields) } else { header.filter(|_| is_comment(line)) };
        }
        Err(format!("line {last_number}: {:?} is not a number", excerpt(last.trim())).into())
    }

    fn unambiguous(self) -> Result<Self, Refusal> {
        let numbering = (0..self.width).map(|place| place.to_string());
        if self.header.is_none()
            && self.width > 1
            && Splitter::new(self.separator).fields(self.rows[0].1).into_iter().eq(numbering)
            && self.rows.get(1).is_some_and(|(_, line)| line.contains('.'))
        {
            return Err(
                "its first row, 0, 1…, may be values or pandas' header; save it with header=False, or write 0.0".into(),
            );
        }
        let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
        let may_be_decimal = |(_, line): &Line| {
            let parts = line.trim().trim_matches('"').split_once(',');
            parts.is_none_or(|(whole, rest)| {
                is_digits(whole.trim_start_matches('-')) && rest.split(['e', 'E']).next().is_some_and(is_digits)
            })
        };
        if self.separator == Some(b',')
            && self.width <= 2
            && self.header.is_none()
            && self.rows.iter().all(may_be_decimal)
            && self.rows.iter().any(|(_, line)| line.trim().trim_end_matches(',').contains(','))
        {
            return Err(format!(
                "{:?} may be two numbers, or one with a decimal comma; add a header, or write decimal points",
                excerpt(self.rows[self.rows.len() - 1].1.trim())
            )
            .into());
        }
        Ok(self)
    }

    /// The columns to read: one that is named or numbered, or without a header all.
    fn columns(&self, picked: Option<&str>, hints: Hints) -> Result<Vec<usize>, Refusal> {
        let is_named = |name: &str| self.header.iter().flatten().any(|known| known == name);
        match (picked.filter(|name| !is_named(name)).map(str::parse::<usize>), &self.header) {
            (Some(Ok(number)), _) if (1..=self.width).contains(&number) => Ok(vec![number - 1]),
            (Some(_), None) => {
                Err(format!("it has no header; pick a column by number, from 1 to {}", self.width).into())
            }
            (None, None) => Ok((0..self.width).collect()),
            (None, Some(header)) if is_numbering(header) && !hints.needs_name => Ok((1..self.width).collect()),
            (_, Some(header)) => {
                // pandas leaves its index without a name.
                let (places, names): (Vec<usize>, Vec<&str>) =
                    header.iter().map(String::as_str).enumerate().filter(|(_, name)| !name.is_empty()).unzip();
                Ok(vec![places[hints.choose(&names, picked, "column")?]])
            }
        }
    }

    fn read_row(
        &self,
        (number, line): Line,
        splitter: &mut Splitter,
        columns: &[usize],
        dtype: DType,
        hints: Hints,
        values: &mut Vec<u64>,
    ) -> Result<(), String> {
        let fields = splitter.fields(line);
        if fields.len() != self.width {
            return Err(format!("line {number}: it has {} value(s), and the others have {}", fields.len(), self.width));
        }
        for field in columns.iter().map(|&column| &fields[column]) {
            if self.separator.is_some_and(|separator| separator != b';') && may_be_grouped(field) {
                return Err(format!(
                    "line {number}: the comma in {field:?} may mark decimals or thousands; write a point, or nothing"
                ));
            }
            let reading = numbers::read(&with_point(field, self.separator), dtype, hints.overflow)
                .map_err(|error| format!("line {number}: {error}"))?;
            values.extend(&reading.bits[..dtype.parts()]);
        }
        Ok(())
    }
}
