//! The files of `torch.save`, as PyTorch itself writes them.

use std::fs;
use std::process::Command;

use crate::shell::Shell;

/// Saves views of many kinds in several forms, and the same values packed as safetensors.
const SAVE: &str = r#"
import collections, os, zipfile
import torch
from safetensors.torch import save_file

torch.manual_seed(0)
base, z = torch.randn(6, 5, 4), torch.randn(3, 4, dtype=torch.complex64)
views = {
    "plain": base, "offset": base[2:], "reversed": base.permute(2, 1, 0), "mixed": base.permute(1, 2, 0),
    "stepped": base.bfloat16()[1::2, :, 1:3], "repeated": base.half()[0, :, :1].expand(3, 5, 2), "scalar": base.double()[1, 2, 3],
    "empty": base[:0], "fp8": base.to(torch.float8_e4m3fn).transpose(0, 1), "wide": (base * 99).abs().to(torch.uint16)[1],
    "mask": base > 0, "target": torch.arange(-3, 9)[::3], "conjugate": z.conj(), "negated": z.clone().conj().imag,
    "parameter": torch.nn.Parameter(base[0]),
}
views["annotated"] = base[1].clone()
views["annotated"].note = "a tensor with attributes"
packed = {name: view.detach().resolve_conj().resolve_neg().clone(memory_format=torch.contiguous_format) for name, view in views.items()}
save_file(packed, "packed.safetensors")
open("names.txt", "w").write(" ".join(views))

class Trap:
    def __reduce__(self):
        return os.mkdir, ("sprung",)

others = {"trap": Trap(), "eps": 1e-5, "big": 2**70, "bytes": b"\xff", "set": {1}, "sparse": base.to_sparse()}
torch.save(collections.OrderedDict(views | others), "views.pt")
torch.save({"layers": [None, views]} | others, "nested.pth", pickle_protocol=5)
with zipfile.ZipFile("views.pt") as stored, zipfile.ZipFile("zipped.pt", "w", zipfile.ZIP_DEFLATED) as zipped:
    for name in stored.namelist():
        zipped.writestr(name, stored.read(name))
x, y = base.abs(), base.abs() + 1
torch.save((x, y), "pair.pt")
torch.save(torch.xlogy(x.double(), y.double()).float(), "result.pt")
torch.save(torch.full((64,), 1.5), "flipped.pt")
whole = open("flipped.pt", "rb").read()
open("flipped.pt", "wb").write(whole.replace(bytes([0, 0, 0xc0, 0x3f]), bytes([1, 0, 0xc0, 0x3f]), 1))
torch.save(base, "legacy.pt", _use_new_zipfile_serialization=False)
torch.save(torch.nn.Linear(2, 2), "module.pt")
torch.save(base[0, 0, 0].expand(2**20, 2**20), "vast.pt")
"#;

#[test]
#[ignore = "needs PyTorch: run it under scripts/with-peers"]
fn every_view_reads_as_its_values_and_nothing_in_the_file_is_run() {
    let shell = Shell::new();
    fs::write(shell.path("save.py"), SAVE).unwrap();
    assert!(Command::new("python3").arg("save.py").current_dir(shell.path("")).status().unwrap().success());
    let read = |source: String| shell.json(&format!("eval tile {source} --reps 1"));
    for name in shell.text_of("names.txt").split(' ') {
        let expected = read(format!("packed.safetensors:{name}"));
        for file in ["views.pt:", "zipped.pt:", "nested.pth:layers.1."] {
            assert_eq!(read(format!("{file}{name}")), expected, "{file}{name}");
        }
    }
    shell.stdout("audit xlogy --input pair.pt --result result.pt --max-ulp 0.51", 0);
    shell.stdout("audit xlogy --input pair.pt:1 pair.pt:0 --result result.pt --max-ulp 0.51", 1);
    for (source, cause) in [
        ("views.pt", "ambiguous"),
        ("views.pt:trap", "no single tensor"),
        ("views.pt:sparse", "not an ordinary dense one"),
        ("flipped.pt", "damaged"),
        ("legacy.pt", "since PyTorch 1.6"),
        ("module.pt", "save its state_dict()"),
        ("vast.pt", "past the limit"),
    ] {
        shell.refuses(&format!("eval exp {source}"), cause);
    }
    assert!(!shell.path("sprung").exists());
}
