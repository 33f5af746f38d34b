//! The parameter of an elementwise kernel, laid out as its source declares it.

use bytemuck::{Pod, Zeroable, bytes_of_mut};

use crate::cuda::Allocation;
use crate::engine::gpu::walk::{MAX_OPERANDS, Walk};
use crate::engine::operands::{Place, Source};
use crate::error::Result;
use crate::storage::Memory;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct SourceArgument {
    pub address: u64,
    pub value: [u64; 2],
}

/// `Call` of evaluate.cuh.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Call {
    pub count: u64,
    pub output: u64,
    pub sources: [SourceArgument; MAX_OPERANDS],
    pub operand_dtypes: [u32; MAX_OPERANDS],
    pub output_dtype: u32,
    pub held: u32,
    pub saturates: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Strided {
    pub call: Call,
    pub walk: Walk,
}

impl Call {
    pub fn is_aligned_to(&self, bytes: usize, is_checked: impl Fn(usize) -> bool) -> bool {
        let sources = (0..MAX_OPERANDS).filter(|&index| is_checked(index)).map(|index| self.sources[index].address);
        sources.chain([self.output]).all(|address| address.is_multiple_of(bytes as u64))
    }
}

impl SourceArgument {
    /// An element on the host travels among the arguments.
    pub fn new(&Source { place, layout, dtype }: &Source, output: &Allocation) -> Result<Self> {
        let at = |allocation: &Allocation| Self { address: allocation.address_of(layout, dtype), ..Self::zeroed() };
        let by_value = |bytes: &[u8]| {
            let mut argument = Self::zeroed();
            bytes_of_mut(&mut argument.value)[..bytes.len()].copy_from_slice(bytes);
            argument
        };
        Ok(match place {
            Place::Memory(Memory::Host(buffer)) => by_value(&buffer.bytes()[layout.byte_range(dtype)]),
            Place::Memory(memory) => at(memory.on_device(output.device())?),
            Place::Output => at(output),
            Place::Value(bytes) => by_value(bytes),
        })
    }
}
