//! Hugging Face's `.safetensors` format.

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use ulplab_kernels::{DType, Tensor};

use super::{Refusal, from_file_bytes, little_endian_bytes, reinterpreted};

const NAMES_SHOWN: usize = 12;

const CODES: [(Dtype, DType); 18] = [
    (Dtype::BOOL, DType::Bool),
    (Dtype::U8, DType::U8),
    (Dtype::U16, DType::U16),
    (Dtype::U32, DType::U32),
    (Dtype::U64, DType::U64),
    (Dtype::I8, DType::I8),
    (Dtype::I16, DType::I16),
    (Dtype::I32, DType::I32),
    (Dtype::I64, DType::I64),
    (Dtype::F8_E4M3, DType::F8E4M3Fn),
    (Dtype::F8_E5M2, DType::F8E5M2),
    (Dtype::F8_E4M3FNUZ, DType::F8E4M3Fnuz),
    (Dtype::F8_E5M2FNUZ, DType::F8E5M2Fnuz),
    (Dtype::F16, DType::F16),
    (Dtype::BF16, DType::BF16),
    (Dtype::F32, DType::F32),
    (Dtype::F64, DType::F64),
    (Dtype::C64, DType::C64),
];

pub fn decode(file: &[u8], name: Option<&str>, bits_as: Option<DType>) -> Result<Tensor, Refusal> {
    let tensors = SafeTensors::deserialize(file).map_err(|error| format!("it is damaged: {error}"))?;
    let mut names = tensors.names();
    names.sort_unstable();
    let more = if names.len() > NAMES_SHOWN { " and more" } else { "" };
    let choice = format!("pick one as FILE:NAME from {:?}{more}", &names[..names.len().min(NAMES_SHOWN)]);
    let view = match (name, &names[..]) {
        (_, []) => return Err("it holds no tensor".into()),
        (Some(name), _) | (None, &[name]) => {
            tensors.tensor(name).map_err(|_| format!("it has no tensor {name:?}; {choice}"))?
        }
        (None, _) => return Err(format!("it holds {} tensors; {choice}", names.len()).into()),
    };
    let known = CODES.iter().find(|(code, _)| *code == view.dtype());
    let &(_, stored) = known.ok_or_else(|| format!("its dtype {} is not supported", view.dtype()))?;
    from_file_bytes(view.data(), view.shape(), reinterpreted(stored, bits_as), false)
}

pub fn encode(tensors: &[(String, Tensor)]) -> Result<Vec<u8>, Refusal> {
    let data: Vec<Vec<u8>> = tensors.iter().map(|(_, tensor)| little_endian_bytes(tensor)).collect::<Result<_, _>>()?;
    let mut views = Vec::new();
    for ((name, tensor), bytes) in tensors.iter().zip(&data) {
        let known = CODES.iter().find(|(_, dtype)| *dtype == tensor.dtype());
        let &(code, _) = known.ok_or_else(|| {
            format!("the format has no {}; name a .npy file for one tensor, or print several as JSON", tensor.dtype())
        })?;
        views.push((name, TensorView::new(code, tensor.shape().to_vec(), bytes)?));
    }
    Ok(safetensors::serialize(views, None)?)
}
