//! Numbers in text: one a line, or in columns with any of the usual separators, under any titles and a header.

mod digits;
mod line;
mod table;

use std::fs::File;
use std::io::Read;

use line::{Line, SEPARATORS, Splitter};
use rayon::prelude::*;
use table::Table;

use super::hints::Hints;
use super::source::Source;
use crate::array::Array;
use crate::error::Refusal;
use crate::number;

/// Text is read whole.
const MAX_BYTES: u64 = 256 << 20;
/// Of lines, and of values read. Short ones take many times their size in memory.
const MAX_COUNT: usize = 1 << 25;
const MAX_LINE_BYTES: usize = 16 << 20;

/// The values, and the name or number of their column if the file has others or a header.
pub fn read(
    file: File,
    is_hex: bool,
    picked: Option<&str>,
    hints: Hints,
) -> Result<(Source<'static>, Option<String>), Refusal> {
    if file.metadata()?.len() > MAX_BYTES {
        return Err(past_limit(&format!("{} MiB", MAX_BYTES >> 20)));
    }
    let (dtype, mut bytes) = (hints.needed_dtype()?, Vec::new());
    (&file).read_to_end(&mut bytes)?;
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    let text = text.replace("\r\n", "\n");
    let text = if is_hex { with_prefixes(&text) } else { text };
    drop(bytes);
    let table = Table::new(lines(&text)?, &picked.map_or(hints.names.to_vec(), |name| vec![name]))?;
    let is_digit = |name: &&String| name.len() == 1 && u8::from_str_radix(name, 16).is_ok();
    if let Some(name) = table.header.iter().flatten().find(is_digit).filter(|_| is_hex && dtype.size() == 1) {
        return Err(format!("{name:?} may be a column's name or a bit pattern; write 0x before a pattern").into());
    }
    let (columns, name) = table.columns(picked, hints)?;
    if table.rows.len() * columns.len() > MAX_COUNT {
        return Err(past_limit(&format!("2^{} values", MAX_COUNT.ilog2())));
    }
    let values = |rows: &[Line]| {
        let (mut splitter, mut values) = (Splitter::new(table.separator), Vec::new());
        let mut style = digits::Style::default();
        for &row in rows {
            for cell in table.cells(row, &mut splitter, &columns)? {
                let reading =
                    number::read(&cell, dtype, hints.overflow).map_err(|error| format!("line {}: {error}", row.0))?;
                values.extend(&reading.bits[..dtype.parts()]);
                style.add(&cell, reading.is_exact);
            }
        }
        Ok((values, style))
    };
    // In order, so that the message is of the first bad line.
    let chunks: Vec<Result<_, String>> = table.rows.par_chunks(4096).map(values).collect();
    let (values, styles): (Vec<Vec<u64>>, Vec<_>) = chunks.into_iter().collect::<Result<_, _>>()?;
    let mut splitter = Splitter::new(table.separator);
    let cells = table.rows.iter().flat_map(|&row| {
        table.cells(row, &mut splitter, &columns).into_iter().flatten().map(move |cell| (row.0, cell))
    });
    styles.into_iter().fold(digits::Style::default(), digits::Style::join).check(cells, dtype, hints.origin)?;

    let array = Array::from_bits(values.into_iter().flatten(), dtype);
    if columns.len() == 1 || table.rows.len() == 1 {
        return Ok((Source::flat(array), name));
    }
    Ok((array.reshaped(&[table.rows.len(), columns.len()])?.into(), name))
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
