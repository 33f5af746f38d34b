//! Finds the elements and the scales of a block-scaled tensor in a user's files.

use std::path::Path;

use super::hints::Hints;
use super::kind::{Kind, is_source, path_and_name, path_of};
use super::opening::{open, open_argument, tensor_names};
use super::source::Source;
use crate::array::{Array, ToArray};
use crate::error::{Error, Result};
use crate::number::DType;
use crate::quantization::{BlockScaled, Quantizer};

/// What each part may be called: alone, or after the tensor's own name and a dot or an underscore.
const ELEMENTS: &[&str] = &["elements", "blocks"];
const SCALES: &[&str] = &["scales", "scale", "scale_inv"];
const TENSOR_SCALE: &[&str] = &["tensor_scale", "scale_2"];
const ORIGINAL: &[&str] = &["original"];

/// Where the parts of one tensor are, each as `FILE` or `FILE:NAME`.
pub struct Parts {
    /// The elements, the scales and perhaps the tensor scale.
    stored: Vec<String>,
    original: Option<String>,
}

/// The files of `FILE`, of `FILE:NAME`, or of several of those with commas between them.
pub fn paths_of(source: &str) -> Vec<&str> {
    listed(source).unwrap_or(vec![source]).into_iter().map(path_of).collect()
}

fn listed(source: &str) -> Option<Vec<&str>> {
    let pieces: Vec<&str> = source.split(',').collect();
    (pieces.len() > 1 && pieces.iter().all(|piece| is_source(piece)) && !Path::new(source).is_file()).then_some(pieces)
}

impl Parts {
    /// None if the source has no scales.
    pub fn find(source: &str) -> Result<Option<Self>> {
        if let Some(pieces) = listed(source) {
            if pieces.len() > 3 {
                return Err(Error::refused(format!(
                    "{source} lists more than the elements, the scales and a tensor scale"
                )));
            }
            return Ok(Some(Self { stored: pieces.into_iter().map(String::from).collect(), original: None }));
        }
        if !is_source(source) {
            return Ok(None);
        }
        let (path, stem) = path_and_name(source);
        let names = tensor_names(path)?;
        let held = |name: String| names.contains(&name).then(|| format!("{path}:{name}"));
        let part = |words: &[&str]| {
            words.iter().find_map(|&word| match stem {
                Some(stem) => held(format!("{stem}.{word}")).or_else(|| held(format!("{stem}_{word}"))),
                None => held(word.into()),
            })
        };
        let (Some(scales), own) = (part(SCALES), stem.and_then(|stem| held(stem.into()))) else { return Ok(None) };
        let (elements, original) = match (part(ELEMENTS), own) {
            (Some(elements), own) => (elements, part(ORIGINAL).or(own)),
            (None, Some(own)) => (own, part(ORIGINAL)),
            (None, None) => {
                let reason = format!(
                    "{scales} has no elements beside it; call them elements, or give both as FILE:NAME,FILE:NAME"
                );
                return Err(Error::refused(reason));
            }
        };
        Ok(Some(Self { stored: [elements, scales].into_iter().chain(part(TENSOR_SCALE)).collect(), original }))
    }

    /// Each stored part with its role.
    pub fn open(&self, quantizer: Quantizer) -> Result<Vec<(&'static str, Source<'static>)>> {
        let format = quantizer.format();
        let roles = [("elements", format.element), ("scales", format.scale), ("tensor_scale", DType::F32)];
        self.stored.iter().zip(roles).map(|(source, (role, dtype))| Ok((role, open_part(source, dtype)?))).collect()
    }
}

/// Integers stay as they are, since they may hold packed elements.
fn open_part(source: &str, dtype: DType) -> Result<Source<'static>> {
    let with = |dtype| open(source, Hints { dtype, ..Hints::default() });
    match Kind::of(path_of(source).as_ref()) {
        Some(Kind::Text) => with(Some(DType::F64)),
        Some(Kind::Raw | Kind::Hex) => with(Some(if dtype.size() == 1 { DType::U8 } else { dtype })),
        // ml_dtypes saves its formats as raw bytes.
        _ => with(None).or_else(|_| with(Some(dtype))),
    }
}

/// Reads a block-scaled tensor from `FILE` or `FILE:NAME`, or from its parts as `ELEMENTS,SCALES`.
///
/// `shape` is needed only where the elements' own is not the tensor's, as after padding.
pub fn read_scaled(source: &str, quantizer: Quantizer, shape: Option<&[usize]>) -> Result<BlockScaled<'static>> {
    let no_scales =
        || Error::refused(format!("{source} has no scales; call them scales, or give both parts as ELEMENTS,SCALES"));
    let parts = Parts::find(source)?.ok_or_else(no_scales)?;
    let arrays: Vec<Array> =
        parts.open(quantizer)?.into_iter().map(|(_, part)| part.into_array()).collect::<Result<_>>()?;
    let original = parts.original.map(|source| open(&source, Hints::default())?.into_array()).transpose()?;
    let shape = shape.or(original.as_ref().map(Array::shape));
    let scaled = quantizer.read(&arrays[0], &arrays[1], arrays.get(2), shape)?.into_owned();
    original.into_iter().try_fold(scaled, BlockScaled::with_original)
}

/// An operand in a block format. A tensor that has no scales is quantised by the exact rule.
pub(super) fn open_operand(source: &str, quantizer: Quantizer, hints: Hints) -> Result<Source<'static>> {
    let scaled = match Parts::find(source)? {
        Some(_) => read_scaled(source, quantizer, None)?,
        None => match open_argument(source, hints)?.into_array()? {
            x if x.dtype().size() == 1 => read_scaled(source, quantizer, None)?,
            x => quantizer.quantize(&x)?.into_owned(),
        },
    };
    let provenance = scaled.provenance().map(|provenance| provenance.into_owned());
    Ok(Source::from(scaled.to_array()?.into_owned()).with_provenance(provenance).of_file(source, None))
}
