//! The instruction sets, and which of them this processor has.

use std::fmt;
use std::sync::LazyLock;

/// An instruction set. All give the same bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Isa {
    /// Portable code, one element at a time.
    Scalar,
    /// AVX2 with FMA and F16C.
    Avx2,
    /// AVX-512 F, DQ, BW and VL.
    Avx512,
    /// Arm's NEON, on aarch64.
    Neon,
}

impl Isa {
    /// Every value.
    pub const ALL: &[Self] = &[Self::Scalar, Self::Avx2, Self::Avx512, Self::Neon];

    /// The name that it prints as and parses from.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Scalar => "scalar",
            Self::Avx2 => "avx2",
            Self::Avx512 => "avx512",
            Self::Neon => "neon",
        }
    }

    /// The widest one that this processor has.
    pub fn best() -> Self {
        static BEST: LazyLock<Isa> = LazyLock::new(|| {
            #[cfg(target_arch = "x86_64")]
            {
                use std::arch::is_x86_feature_detected as has;
                if has!("avx2") && has!("fma") && has!("f16c") {
                    let avx512 = has!("avx512f") && has!("avx512dq") && has!("avx512bw") && has!("avx512vl");
                    return if avx512 { Isa::Avx512 } else { Isa::Avx2 };
                }
            }
            if cfg!(target_arch = "aarch64") { Isa::Neon } else { Isa::Scalar }
        });
        *BEST
    }

    /// Whether kernels can run with it here.
    pub fn is_available(self) -> bool {
        self == Self::Scalar || self == Self::best() || (self, Self::best()) == (Self::Avx2, Self::Avx512)
    }
}

impl fmt::Display for Isa {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
