//! The files of `torch.save`: a zip archive with a pickle, and the storages that its tensors are views of.

mod contents;
mod pickle;

use std::fs::File;
use std::io::{self, BufReader, Read};

use contents::View;
use zip::{CompressionMethod, ZipArchive};

use super::hints::Hints;
use super::stored::{Order, Stored, reorder};
use crate::array::{Array, element_count};
use crate::error::Refusal;
use crate::number::{DType, Format};

const MAX_PICKLE: u64 = 64 << 20;
/// A view with gaps or repeats is put together in memory.
const MAX_GATHERED: usize = 2 << 30;

type Archive = ZipArchive<BufReader<File>>;

fn damaged(error: impl ToString) -> Refusal {
    format!("it is damaged or cut short: {}", error.to_string()).into()
}

/// The archive, the folder in it, and the bytes of the pickle.
fn opened(file: &File) -> Result<(Archive, String, Vec<u8>), Refusal> {
    let mut archive = ZipArchive::new(BufReader::new(file.try_clone()?)).map_err(|error| {
        format!("it is cut short, or is no zip archive as torch.save writes since PyTorch 1.6: {error}")
    })?;
    let is_pickle = |name: &str| name.split_once('/').is_some_and(|(_, rest)| rest == "data.pkl");
    let name =
        archive.file_names().flatten().find(|name| is_pickle(name)).ok_or("it is an archive without a data.pkl")?;
    let folder = name.trim_end_matches("data.pkl").to_owned();
    let bytes = small_member(&mut archive, &format!("{folder}data.pkl"))?;
    Ok((archive, folder, bytes))
}

pub fn names(file: &File) -> Result<Vec<String>, Refusal> {
    Ok(pickle::parse(&opened(file)?.2)?.tensors()?.into_iter().map(|(name, _)| name).collect())
}

/// The tensor, and its name unless it is all that the file holds.
pub fn open(file: File, picked: Option<&str>, hints: Hints) -> Result<(Stored, Option<String>), Refusal> {
    let (mut archive, folder, bytes) = opened(&file)?;
    let pickle = pickle::parse(&bytes)?;
    let tensors = pickle.tensors()?;
    if tensors.is_empty() {
        return Err("it holds no tensor, alone or in dicts, tuples or lists; of a module, save its state_dict()".into());
    }
    let names: Vec<&str> = tensors.iter().map(|(name, _)| name.as_str()).collect();
    // A tuple's items have no names, so they are the operands in their order.
    let place =
        hints.place.filter(|&(_, operands)| pickle.length() == Some(operands)).map(|(place, _)| place.to_string());
    let (name, id) = match (&names[..], picked) {
        ([""], None) => &tensors[0],
        _ => &tensors[hints.choose(&names, place.as_deref().or(picked), "tensor")?],
    };
    let view = pickle.view(*id)?;
    let is_big_endian = small_member(&mut archive, &format!("{folder}byteorder")).is_ok_and(|order| order == b"big");
    let mut stored = elements(file, &mut archive, &format!("{folder}data/{}", view.storage), &view, is_big_endian)?;
    if view.has_pairs {
        stored.shape.resize(view.shape.len().max(1), 1);
        // A transposed view keeps its pairs along the axis that was the last.
        let axis = (0..view.shape.len()).rfind(|&axis| view.strides[axis] == 1 && view.shape[axis] > 1);
        let array = stored.unpacked(DType::E2M1, axis.unwrap_or(stored.shape.len() - 1))?;
        stored = Stored::of_array(&array, array.shape().into())?;
    }
    Ok((stored, Some(name.clone()).filter(|name| !name.is_empty())))
}

fn small_member(archive: &mut Archive, name: &str) -> Result<Vec<u8>, Refusal> {
    let (member, mut bytes) = (archive.by_name(name).map_err(damaged)?, Vec::new());
    member.take(MAX_PICKLE + 1).read_to_end(&mut bytes).map_err(damaged)?;
    if bytes.len() as u64 > MAX_PICKLE {
        Err(format!("its pickle is past the limit of {} MiB", MAX_PICKLE >> 20).into())
    } else {
        Ok(bytes)
    }
}

/// The archive compares the checksum only of a member that is read to its end. PyTorch may be told to write none.
fn check_sum(archive: &mut Archive, name: &str) -> Result<(), Refusal> {
    let mut member = archive.by_name(name).map_err(damaged)?;
    if member.crc32() != 0 {
        io::copy(&mut member, &mut io::sink()).map_err(damaged)?;
    }
    Ok(())
}

/// Whether the elements follow one another with no gaps, if these dimensions go from the innermost out.
fn is_packed<'a>(mut dims: impl Iterator<Item = (&'a usize, &'a usize)>) -> bool {
    dims.try_fold(1, |run, (&size, &stride)| (size == 1 || stride == run).then_some(run * size)).is_some()
}

fn elements(
    file: File,
    archive: &mut Archive,
    storage: &str,
    view: &View,
    is_big_endian: bool,
) -> Result<Stored, Refusal> {
    let (size, count, shape) = (view.dtype.size(), element_count(&view.shape)?, view.shape.clone());
    if count == 0 {
        return Stored::new(file, 0..0, view.dtype, shape, Order::default());
    }
    let dims = || view.shape.iter().zip(&view.strides);
    check_sum(archive, storage)?;
    let mut member = archive.by_name(storage).map_err(damaged)?;
    let span = dims().try_fold(1_usize, |span, (&size, &stride)| span.checked_add((size - 1).checked_mul(stride)?));
    let end = span.and_then(|span| span.checked_add(view.offset)?.checked_mul(size));
    let end =
        end.filter(|&end| end as u64 <= member.size()).ok_or_else(|| damaged("a tensor reaches past its storage"))?;
    let (start, length) = ((view.offset * size) as u64, (end - view.offset * size) as u64);

    let is_column_major = !is_packed(dims().rev());
    let is_plain = member.compression() == CompressionMethod::Stored && !view.is_negated && !view.is_conjugated;
    if let Some(base) = member.data_start().filter(|_| is_plain && (!is_column_major || is_packed(dims()))) {
        if base.saturating_add(end as u64) > file.metadata()?.len() {
            return Err(damaged("a storage reaches past its end"));
        }
        return Stored::new(
            file,
            base + start..base + end as u64,
            view.dtype,
            shape,
            Order { is_big_endian, is_column_major },
        );
    }
    if count.saturating_mul(size).max(length as usize) > MAX_GATHERED {
        let limit = MAX_GATHERED >> 30;
        return Err(
            format!("a view with gaps or repeats is past the limit of {limit} GiB; save its contiguous()").into()
        );
    }
    let mut bytes = Vec::new();
    io::copy(&mut (&mut member).take(start), &mut io::sink())
        .and_then(|_| member.take(length).read_to_end(&mut bytes))
        .map_err(damaged)?;
    reorder(&mut bytes, view.dtype, is_big_endian);
    let array =
        Array::new(view.dtype, &[length as usize / size], bytes).map_err(damaged)?.gathered(&shape, &view.strides, 0);
    Stored::of_array(&with_signs(array, view), shape)
}

/// With the negation and the conjugation that PyTorch only noted.
fn with_signs(array: Array<'static>, view: &View) -> Array<'static> {
    let (dtype, format) = (view.dtype, Format::of(view.dtype));
    if !view.is_negated && !view.is_conjugated {
        return array;
    }
    let part = |(place, bits): (usize, u64)| match view.is_negated != (view.is_conjugated && place % dtype.parts() == 1)
    {
        true if !format.is_float() => bits.wrapping_neg() & format.last(),
        true if !format.value(bits).is_nan() => {
            format.with_sign(format.magnitude(bits), bits == format.magnitude(bits))
        }
        _ => bits,
    };
    Array::from_bits(array.bits().into_iter().enumerate().map(part), dtype)
}
