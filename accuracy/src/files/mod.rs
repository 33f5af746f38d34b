//! Tensors in users' files: `.npy`, `.npz`, `.safetensors`, `.pt`, raw `.bin`, and text or CSV.

mod blocks;
mod destination;
mod formula;
mod given;
mod hints;
mod kind;
mod named_dtypes;
mod npy;
mod npz;
mod opening;
mod safetensors;
mod scaled;
mod source;
mod stored;
mod text;
mod torch;

pub(crate) use blocks::{Blocks, share_shape};
pub use destination::Destination;
pub use formula::read_formula;
pub use given::{Given, Request};
pub use hints::{Hints, Origin};
pub use kind::{is_source, path_of};
pub use named_dtypes::{NamedDTypes, check_dtype};
pub use opening::{open, open_argument, read};
pub use scaled::{paths_of, read_scaled};
pub use source::Source;
