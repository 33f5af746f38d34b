//! Block formats, in the files and the kernels of other libraries.

use std::fs;
use std::process::Command;

use serde_json::json;

use crate::shell::{Shell, repository};

/// Two rows of 40 values, the first of which has the ties of e2m1 under the scale 1.
fn save_input(shell: &Shell) {
    let row = |start: &str| format!("{start}{}\n", ",0.75".repeat(35));
    fs::write(shell.path("x.csv"), row("0.25,1.25,2.5,5,-6") + &row("100,-3,17,0,1")).unwrap();
}

#[test]
fn a_tensor_is_quantised_judged_and_dequantised() {
    let shell = Shell::new();
    save_input(&shell);
    for format in ["mxfp4", "mxfp6_e3m2,scale_layout=swizzled", "nvfp4,tensor_scale=amax", "fp8_e5m2,block=row,axis=0"]
    {
        shell.stdout(&format!("quantize x.csv {format} --dtype f32 --output q.safetensors"), 0);
        shell.stdout(&format!("dequantize q.safetensors {format} --output y.npy"), 0);
        let audit = |format: &str, result: &str| {
            format!("audit {format} --dtype f32 --input x.csv --result {result} --require correct-rounding")
        };
        shell.stdout(&audit(format, "q.safetensors"), 0);
        shell.stdout(&audit(format.trim_end_matches(",scale_layout=swizzled"), "y.npy"), 0);
    }
    shell.stdout("quantize x.csv mxfp4 --dtype f32 --output q.safetensors", 0);
    shell.stdout("dequantize q.safetensors:elements,q.safetensors:scales mxfp4 --output y.npy", 0);
    assert!(
        shell
            .stdout("eval tile y.npy --reps 1,1 --json", 0)
            .replace([' ', '\n'], "")
            .contains("0.0,1.0,2.0,4.0,-6.0,1.0")
    );
    let record =
        &shell.json("audit mxfp4 --dtype f32 --input x.csv --result q.safetensors --set scale_rule=ceil")["results"][0];
    assert_eq!((&record["grade"], &record["findings"][0]["kind"]), (&json!("beyond_rounding"), &json!("scale_rule")));

    let rows = shell.json("quantize x.csv mxfp4 mxfp8_e4m3 --dtype f32");
    assert_eq!((&rows[0]["bits_per_element"], &rows[1]["bits_per_element"]), (&json!(4.4), &json!(8.4)));
    assert_eq!(rows[0]["signal_to_noise_db"], record["signal_to_noise"][0]["db"]);
    assert!(rows[1]["signal_to_noise_db"].as_f64() > rows[0]["signal_to_noise_db"].as_f64());
    shell.stdout("audit cast --quantized x=mxfp4 --input q.safetensors --result y.npy --require correct-rounding", 0);
    shell.stdout("audit cast --quantized x=nvfp4 --dtype f32 --input x.csv --result y.npy --require rounding", 1);
}

#[test]
fn the_element_formats_are_explained_though_no_kernel_of_ours_has_them() {
    let shell = Shell::new();
    for (call, words) in [
        ("cast 2.5 --dtype f32 --result-dtype e2m1", "2 is the correctly rounded value"),
        ("cast 3 --dtype e3m2 --result-dtype f32", "3 is the correctly rounded value"),
        ("exp 1 --dtype e2m1", "3 is the correctly rounded value"),
    ] {
        let text = shell.stdout(&format!("explain {call}"), 0);
        assert!(text.contains(words), "{text}");
    }
}

#[test]
fn mistakes_are_refused_with_what_was_expected() {
    let shell = Shell::new();
    save_input(&shell);
    shell.stdout("quantize x.csv mxfp4 --dtype f32 --output q.safetensors", 0);
    for (line, cause) in [
        ("audit mxfp5 --dtype f32", "mxfp4, mxfp6_e2m3"),
        ("audit matmul --dtype mxfp4", "is a block format"),
        ("audit mxfp4 --dtype f32", "--subject"),
        ("audit nvfp4 --dtype f32 --input x.csv --result q.safetensors", "the scales of nvfp4 are f8e4m3fn"),
        (
            "audit mxfp4 --set block=8 --dtype f32 --input x.csv --result q.safetensors",
            "expects scales of shape [2, 5]",
        ),
        ("audit mxfp4 --dtype f32 --input x.csv --result q.safetensors:elements", "e2m1"),
        ("audit sum --quantized y=mxfp4 --input q.safetensors --result x.csv", "unknown operand \"y\""),
        ("audit sum --quantized mxfp4 --input q.safetensors --result x.csv", "as in a=mxfp4"),
        ("quantize x.csv --dtype f32 --output all.safetensors", "one format"),
        ("dequantize q.safetensors mxfp4 --output q.safetensors", "would replace"),
        ("dequantize q.safetensors:elements mxfp4 --output y.npy", "has no scales"),
    ] {
        shell.refuses(line, cause);
    }
}

/// One MXFP4 tensor as each library stores it. The last lines read what the lab wrote.
const SAVE: &str = r#"
import subprocess, sys
import ml_dtypes, numpy as np, torch
from safetensors.torch import load_file, save_file
from quantizers import from_mxfp4, linear, to_mxfp4

torch.manual_seed(0)
x = torch.randn(6, 64)
codes, exponents = to_mxfp4(x)
elements, scales = codes.view(torch.float4_e2m1fn_x2), exponents.view(torch.float8_e8m0fnu)
save_file({"x": x, "elements": elements, "scales": scales}, "typed.safetensors")
save_file({"w_blocks": codes.reshape(6, 2, 16), "w_scales": exponents}, "model.safetensors")
torch.save({"elements": elements, "scales": scales}, "typed.pt")
torch.save({"x": x.T, "elements": elements.T, "scales": scales.T}, "transposed.pt")
unpacked = (from_mxfp4(codes, scales) / scales.float().repeat_interleave(32, -1)).numpy().astype(ml_dtypes.float4_e2m1fn)
np.savez("unpacked.npz", elements=unpacked, scales=exponents.numpy().view(ml_dtypes.float8_e8m0fnu))
codes.numpy().tofile("elements.bin"), exponents.numpy().tofile("scales.bin")
torch.save({"a": x, "a.elements": elements, "a.scales": scales, "b": elements, "b_scale": scales, "y": linear(codes, scales, codes, scales)}, "product.pt")

subprocess.run([sys.argv[1], "quantize", "typed.safetensors:x", "mxfp4", "--output", "ours.safetensors"], check=True, capture_output=True)
ours = load_file("ours.safetensors")
assert (ours["elements"].dtype, ours["scales"].dtype) == (elements.dtype, scales.dtype)
assert torch.equal(ours["elements"].view(torch.uint8), codes) and torch.equal(ours["scales"].view(torch.uint8), exponents)
"#;

#[test]
#[ignore = "needs PyTorch: run it under scripts/with-peers"]
fn the_files_of_other_libraries_are_read() {
    let shell = Shell::new();
    fs::copy(repository().join("docs/examples/quantizers.py"), shell.path("quantizers.py")).unwrap();
    let mut python = Command::new("python3");
    assert!(
        python.args(["-c", SAVE, env!("CARGO_BIN_EXE_ulplab")]).current_dir(shell.path("")).status().unwrap().success()
    );
    for result in ["typed.safetensors", "model.safetensors:w", "typed.pt", "unpacked.npz", "elements.bin,scales.bin"] {
        shell.stdout(&format!("audit mxfp4 --input typed.safetensors --result {result} --require correct-rounding"), 0);
    }
    shell.stdout("audit mxfp4 --set axis=0 --input transposed.pt --result transposed.pt --require correct-rounding", 0);
    let product = "audit 'a @ b.T' --quantized a=mxfp4 --quantized b=mxfp4 --input product.pt --result product.pt:y --require rounding";
    let noise = &shell.json(product)["results"][0]["signal_to_noise"];
    assert_eq!((&noise[0]["operand"], &noise[1]["noise"]), (&json!("a"), &json!("kernel")));
}
