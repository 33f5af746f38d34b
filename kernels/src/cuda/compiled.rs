//! The output of a compilation for a GPU.

/// What NVRTC made of a source.
#[non_exhaustive]
pub struct Compiled {
    /// The machine code.
    pub cubin: Vec<u8>,
    /// The step before it.
    pub ptx: String,
    /// Warnings, and the assembler's count of registers and spills.
    pub log: String,
}
