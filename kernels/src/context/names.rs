//! The names by which settings, dtypes and devices are chosen.

use std::fmt;
use std::str::FromStr;

use super::Mode;
use crate::device::Device;
use crate::dtype::{DType, Overflow};
use crate::error::{Error, Result};
use crate::lanes::Isa;

macro_rules! named {
    ($type:ident: $($variant:ident = $name:literal),*) => {
        impl $type {
            /// Every value.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name that it prints as and parses from.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $name),* }
            }
        }

        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.name())
            }
        }
    };
}
named!(Mode: Accurate = "accurate", Fast = "fast");
named!(Overflow: Saturate = "saturate", Nan = "nan");

macro_rules! parsed_by_name {
    ($($type:ident: $what:literal),*) => {$(
        impl FromStr for $type {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self> {
                let found = Self::ALL.iter().find(|value| value.name().eq_ignore_ascii_case(text));
                found.copied().ok_or_else(|| Error::unknown($what, text, Self::ALL.iter().map(|value| value.name())))
            }
        }
    )*};
}
parsed_by_name!(Mode: "mode", Isa: "instruction set", Overflow: "overflow policy");

impl FromStr for DType {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let lower = text.trim().to_ascii_lowercase();
        let name = match lower.rsplit_once('.') {
            // NumPy and PyTorch give `float` and `int` different widths.
            Some(("np" | "numpy", "float")) => "f64",
            Some(("np" | "numpy", "int")) => "i64",
            Some(("torch" | "np" | "numpy" | "jnp" | "jax.numpy" | "ml_dtypes", name)) => name,
            _ => &lower,
        };
        let found = Self::ALL.iter().find(|dtype| dtype.names().contains(&name));
        found.copied().ok_or_else(|| Error::unknown("dtype", text, Self::ALL.iter().map(|dtype| dtype.name())))
    }
}

impl FromStr for Device {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let found = match text.to_ascii_lowercase().as_str() {
            "cpu" => Some(Self::Cpu),
            "cuda" => Some(Self::Cuda(0)),
            "cuda-host" => Some(Self::CudaHost),
            other => other.strip_prefix("cuda:").and_then(|number| number.parse().ok()).map(Self::Cuda),
        };
        found.ok_or_else(|| Error::unknown("back end", text, ["cpu", "cuda", "cuda:N", "cuda-host"].into_iter()))
    }
}
