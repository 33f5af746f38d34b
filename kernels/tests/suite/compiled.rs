//! What NVRTC makes of the kernels. None of them runs here.

use std::process::Command;

use ulplab_kernels::cuda::{self, Compiled};
use ulplab_kernels::testing::cuda_sources;

/// The PTX instructions that may round otherwise than IEEE 754 says, or that the assembler may fuse.
fn loose_instructions(ptx: &str) -> Vec<&str> {
    let is_loose = |name: &&str| {
        let modifiers: Vec<&str> = name.split('.').collect();
        let has = |wanted: &[&str]| modifiers.iter().any(|modifier| wanted.contains(modifier));
        has(&["ftz", "approx", "full"]) || has(&["add", "sub", "mul", "mad"]) && has(&["f32", "f64"]) && !has(&["rn"])
    };
    ptx.split_whitespace().filter(is_loose).collect()
}

fn disassembled(cubin: &[u8]) -> String {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, cubin).unwrap();
    let output =
        Command::new("nvdisasm").arg("--print-code").arg(file.path()).output().expect("nvdisasm is on the PATH");
    assert!(output.status.success());
    String::from_utf8(output.stdout).unwrap()
}

/// What keeps a contiguous kernel from the bandwidth of a copy.
fn memory_faults(assembly: &str) -> Vec<&'static str> {
    let has = |start: &str, part: &str| {
        assembly.split_whitespace().any(|word| word.starts_with(start) && word.contains(part))
    };
    let faults = [
        (!has("LDG", ".128"), "no 16-byte load"),
        (!has("STG", ".128"), "no 16-byte store"),
        (has("STL", "") || has("LDL", ""), "local memory"),
    ];
    faults.into_iter().filter(|(is_found, _)| *is_found).map(|(_, fault)| fault).collect()
}

fn assert_every_kernel_compiles_well(architecture: u32) {
    let check = |(name, source): &(String, String)| {
        let Compiled { cubin, ptx, .. } =
            cuda::compile(source, architecture).unwrap_or_else(|error| panic!("{name}: {error}"));
        assert!(cubin.starts_with(b"\x7fELF"), "{name}");
        let mut faults = loose_instructions(&ptx);
        if name.starts_with("contiguous") {
            faults.extend(memory_faults(&disassembled(&cubin)));
        }
        (!faults.is_empty()).then(|| format!("{name}: {faults:?}"))
    };
    let kernels: Vec<_> = cuda_sources().collect();
    let faults: Vec<String> = kernels.iter().filter_map(check).collect();
    // These read only a part of each element, and the assembler leaves out the rest. They touch the same memory.
    let partial = ["i64 u8", "c64 f8e4m3fnuz", "c128 f8e5m2fnuz"];
    assert_eq!(faults, partial.map(|dtypes| format!(r#"contiguous cast accurate {dtypes}: ["no 16-byte load"]"#)));
    assert!(kernels.len() > 150);
}

#[test]
#[ignore = "needs NVRTC and nvdisasm: scripts/with-nvrtc"]
fn every_kernel_compiles_for_sm_80_with_wide_accesses_and_no_spills() {
    assert_every_kernel_compiles_well(80);
}

#[test]
#[ignore = "needs NVRTC and nvdisasm: scripts/with-nvrtc"]
fn every_kernel_compiles_for_sm_90_with_wide_accesses_and_no_spills() {
    assert_every_kernel_compiles_well(90);
}

#[test]
#[ignore = "needs NVRTC and nvdisasm: scripts/with-nvrtc"]
fn the_checks_catch_a_careless_kernel() {
    let careless = r#"extern "C" __global__ void kernel(float* x, int* at) {
        float kept[64];
        for (int i = 0; i < 64; i++) kept[at[i]] = __expf(x[i]);
        x[0] = kept[at[64]];
    }"#;
    let compiled = cuda::compile(careless, 90).unwrap();
    assert!(loose_instructions(&compiled.ptx).iter().any(|name| name.starts_with("ex2.approx")));
    assert_eq!(memory_faults(&disassembled(&compiled.cubin)), ["no 16-byte load", "no 16-byte store", "local memory"]);
    assert_eq!(loose_instructions("mul.rn.f32 mul.lo.s64 add.f64"), ["add.f64"]);
    assert!(cuda::compile("no C++", 90).is_err_and(|error| error.to_string().contains("kernel.cu")));
}
