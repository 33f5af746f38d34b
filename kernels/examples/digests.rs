//! Prints a digest of each kernel's results on an instruction set, to compare with another machine's.
//!
//! `cargo run --example digests -- scalar`

use sha2::{Digest, Sha256};
use ulplab_kernels::{Context, DType, Isa, Mode, Operand, Result, Tensor, make_tensor, ops};

const COUNT: usize = 1 << 16;

fn main() -> Result<()> {
    let isa = std::env::args().nth(1).map_or(Ok(Isa::best()), |name| name.parse())?;
    for &mode in Mode::ALL {
        let context = Context::default().with_isa(isa)?.with_mode(mode);
        for &dtype in DType::ALL.iter().filter(|dtype| dtype.is_floating()) {
            for &op in ops::ALL.iter().filter(|op| op.supports(dtype)) {
                let tensors =
                    (0..op.operands().len() as u64).map(|seed| operand(dtype, seed)).collect::<Result<Vec<_>>>()?;
                let result = context.apply(op, &tensors.iter().map(Operand::from).collect::<Vec<_>>())?;
                println!("{} {dtype} {mode} {}", op.name(), digest(&result)?);
            }
            if ops::Entry::MatrixExp.supports(dtype) {
                for size in [3, 8, 20] {
                    let result = context.matrix_exp(&make_tensor(&[5, size, size], dtype).low(-1).high(1).build()?)?;
                    println!("matrix_exp {dtype} {mode} {size}×{size} {}", digest(&result)?);
                }
            }
        }
    }
    Ok(())
}

/// Ordinary values, and then bit patterns: every one of a 16-bit dtype, and random ones of the others.
fn operand(dtype: DType, seed: u64) -> Result<Tensor> {
    let ordinary = make_tensor(&[COUNT], dtype).seed(seed).build()?.to_bytes()?;
    let patterns = match dtype.size() {
        2 => (0..=u16::MAX).flat_map(|bits| bits.rotate_left(5 * seed as u32).to_le_bytes()).collect(),
        size => make_tensor(&[COUNT * size], DType::U8).high(256).seed(seed).build()?.to_bytes()?,
    };
    Tensor::from_bytes(&[ordinary, patterns].concat(), &[2 * COUNT], dtype)
}

/// All NaNs count as one.
fn digest(result: &Tensor) -> Result<String> {
    let mut hash = Sha256::new();
    for value in result.to_dtype(DType::C128)?.to_vec::<ulplab_kernels::C128>()? {
        for part in [value.re, value.im] {
            hash.update(if part.is_nan() { u64::MAX } else { part.to_bits() }.to_le_bytes());
        }
    }
    Ok(format!("{:.16x}", hash.finalize()))
}
