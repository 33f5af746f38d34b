//! Prints tensors as nested lists.

use std::fmt;

use bytemuck::checked;

use super::Tensor;
use crate::device::Device;
use crate::dtype::{Element, digits, with_element};
use crate::error::Result;

/// Past this many elements, only the ends of each dimension are printed.
const SUMMARY_THRESHOLD: usize = 1000;
/// The same for `{:#}`. An expanded tensor may have more elements than any text could hold.
const FULL_THRESHOLD: usize = 1 << 24;
const EDGE_ITEMS: usize = 3;
const LINE_WIDTH: usize = 100;

enum Item {
    Text(String),
    List(Vec<Item>),
}

impl Item {
    fn width(&self) -> usize {
        match self {
            Self::Text(text) => text.len(),
            Self::List(items) => items.iter().map(Self::width).max().unwrap_or(0),
        }
    }

    fn write(&self, f: &mut fmt::Formatter<'_>, depth: usize, rank: usize, width: usize) -> fmt::Result {
        let items = match self {
            Self::Text(text) if depth == rank => return write!(f, "{text:>width$}"),
            Self::Text(ellipsis) => return f.write_str(ellipsis),
            Self::List(items) => items,
        };
        let per_line = if depth + 1 == rank { (LINE_WIDTH / (width + 2)).max(1) } else { 1 };
        f.write_str("[")?;
        for (index, item) in items.iter().enumerate() {
            if index % per_line != 0 {
                f.write_str(", ")?;
            } else if index > 0 {
                write!(f, ",\n{}{:depth$} ", if rank - depth > 2 { "\n" } else { "" }, "")?;
            }
            item.write(f, depth + 1, rank, width)?;
        }
        f.write_str("]")
    }
}

impl Tensor {
    /// The values on the host, with what is expanded still so.
    fn on_host(&self) -> Result<Self> {
        let mut distinct = self.detach();
        let dims = distinct.layout.shape.iter_mut().zip(self.strides());
        dims.filter(|(_, stride)| **stride == 0).for_each(|(size, _)| *size = 1);
        distinct.to(Device::Cpu)?.expand(self.shape())
    }

    fn item_at(&self, bytes: &[u8], dim: usize, offset: usize, summarise: bool) -> Item {
        let Some(&size) = self.shape().get(dim) else {
            let element = &bytes[offset * self.dtype.size()..][..self.dtype.size()];
            let value = with_element!(self.dtype, T => checked::from_bytes::<T>(element).to_scalar());
            return Item::Text(digits(value, self.dtype));
        };
        let item = |index: usize| self.item_at(bytes, dim + 1, offset + index * self.strides()[dim], summarise);
        let ellipsis = || [Item::Text("...".into())];
        // Many short dimensions would still make too many elements: the outer ones show one entry only.
        let shown_within: f64 = self.shape()[dim + 1..].iter().map(|&size| size.min(2 * EDGE_ITEMS) as f64).product();
        Item::List(if summarise && size > 1 && shown_within > SUMMARY_THRESHOLD as f64 {
            [item(0)].into_iter().chain(ellipsis()).collect()
        } else if summarise && size > 2 * EDGE_ITEMS {
            (0..EDGE_ITEMS).map(item).chain(ellipsis()).chain((size - EDGE_ITEMS..size).map(item)).collect()
        } else {
            (0..size).map(item).collect()
        })
    }
}

/// The values, abridged past 1000 elements, or with `{:#}` past 2^24. They are copied from a device.
impl fmt::Display for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.numel() == 0 {
            return f.write_str("[]");
        }
        let summarise = self.numel() > if f.alternate() { FULL_THRESHOLD } else { SUMMARY_THRESHOLD };
        let on_host = match self.on_host() {
            Ok(on_host) => on_host,
            Err(error) => return write!(f, "<{error}>"),
        };
        let memory = on_host.storage.snapshot();
        let root = on_host.item_at(memory.on_host().map_err(|_| fmt::Error)?, 0, on_host.layout.offset, summarise);
        root.write(f, 0, self.rank(), root.width())
    }
}

impl fmt::Debug for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let note = if self.requires_grad() { " that requires a gradient" } else { "" };
        let place = if self.device() == Device::Cpu { String::new() } else { format!(" on {}", self.device()) };
        write!(
            f,
            "{} tensor of shape {:?}{place}{note}:{}{self}",
            self.dtype,
            self.shape(),
            if self.rank() > 1 { "\n" } else { " " }
        )
    }
}
