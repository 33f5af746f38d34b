"""Compares the block formats with ml_dtypes, gfloat and torchao, and prints Markdown tables.

It exits with 1 if a code or an ordinary block differs. What the drawn inputs find is only listed. It needs two more
packages: scripts/with-peers pip install gfloat==0.5.2 torchao==0.18.0
"""

import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import gfloat
import gfloat.formats
import ml_dtypes
import numpy as np
import torch

from common.command import ROOT, build, ulplab
from measure import torchao_quantizers

ELEMENTS = {
    "e2m1": ("float4_e2m1fn", 4, "e2m1"),
    "e2m3": ("float6_e2m3fn", 6, "e2m3"),
    "e3m2": ("float6_e3m2fn", 6, "e3m2"),
    "e8m0": ("float8_e8m0fnu", 8, "e8m0"),
    "f8e4m3fn": ("float8_e4m3fn", 8, "e4m3"),
    "f8e5m2": ("float8_e5m2", 8, "e5m2"),
}
LIVE = [
    *((name, f"{name}_{rule}") for name in ("mxfp4", "mxfp8_e4m3") for rule in torchao_quantizers.RULES),
    ("mxfp4", "mxfp4_swizzled"),
    ("nvfp4", "nvfp4"),
    ("nvfp4", "nvfp4_with_tensor_scale"),
    ("fp8_e4m3", "fp8_e4m3_rows"),
]

Row = tuple[bool, list[str]]


def judged(folder: Path, reference: str, x: Any, result: Any, *flags: str) -> Any:
    np.save(folder / "x.npy", x)
    np.save(folder / "y.npy", result)
    return ulplab("audit", reference, "--input", folder / "x.npy", "--result", folder / "y.npy", *flags)["results"][0]


def differences(record: Any) -> int:
    return int(record["misrounded"] + record["special_mismatches"] + record["flushed"])


def element_rows(folder: Path) -> Iterator[Row]:
    """Every code is decoded. Every bf16, which covers each tie, is rounded, and so are the f32 on both sides of it."""
    bits = np.arange(1 << 16, dtype=np.uint32) << 16
    inputs = np.concatenate([bits, bits + 1, bits - 1]).view(np.float32)
    for name, (dtype_name, width, short) in ELEMENTS.items():
        dtype, info = getattr(ml_dtypes, dtype_name), getattr(gfloat.formats, f"format_info_ocp_{short}")
        codes = np.arange(1 << width, dtype=np.uint8)
        decoded = {
            "ml_dtypes": codes.view(dtype).astype("f8"),
            "gfloat": gfloat.decode_ndarray(info, codes.astype("i8")),
        }
        x = inputs[np.isfinite(inputs)]
        x = x[x > 0] if name == "e8m0" else x
        values = gfloat.round_ndarray(info, x.astype("f8"), sat=width < 8)
        for library, rounded in {"ml_dtypes": x.astype(dtype), "gfloat": values.astype(dtype)}.items():
            wrong = differences(
                judged(folder, "cast", codes, decoded[library], "--dtype", name, "--result-dtype", "f64")
            )
            cast = judged(folder, "cast", x, rounded.view("u1"), "--result-dtype", name, "--overflow", "nan")
            cases = [*cast["worst"], *(fault["example"] for fault in cast["faults"])] if differences(cast) else []
            example = "".join(f", as {c['inputs'][0]} → {c['result']} for {c['rounded']}" for c in cases[:1])
            yield (
                wrong == 0,
                [name, library, f"{wrong} of {len(codes)}", f"{differences(cast):,} of {len(x):,}{example}"],
            )


def quantizer_row(library: str, name: str, record: Any) -> Row:
    found = record["quantization"]
    cells = [name, library, record["dtype"], record["grade"], ", ".join(found["fitting_rules"])]
    return record["grade"] in ("correctly_rounded", "rounding"), cells


def block_rows(folder: Path) -> Iterator[Row]:
    """On normal values whose size differs from row to row."""
    x = torch.randn(128, 256) * torch.logspace(-1, 2, 128)[:, None]
    for name in torchao_quantizers.ELEMENTS:
        info = getattr(gfloat.formats, "format_info_" + name.replace("mxfp4", "mxfp4_e2m1"))
        blocks = x[::8].double().numpy().reshape(-1, 32)
        values = [gfloat.quantize_block(info, block, gfloat.compute_scale_amax) for block in blocks]
        yield quantizer_row("gfloat", name, judged(folder, name, blocks, np.stack(values), "--set", "scale_rule=floor"))
    named = [(name, f"{name}_{rule}") for name in torchao_quantizers.ELEMENTS for rule in torchao_quantizers.RULES]
    for name, function in [*named, *LIVE[-4:]]:
        quantize: Callable[[torch.Tensor], tuple[torch.Tensor, ...]] = getattr(torchao_quantizers, function)
        for tensor in (x, x.bfloat16()):
            file = folder / "io.pt"
            torch.save(
                {"x": tensor, **dict(zip(["elements", "scales", "tensor_scale"], quantize(tensor), strict=False))}, file
            )
            # torchao finds the f32 scale of a bf16 tensor in bf16.
            steps = ["--steps", "bf16"] if name.startswith("fp8") and tensor.dtype == torch.bfloat16 else []
            record = ulplab("audit", name, "--input", file, "--result", file, *steps)["results"][0]
            yield quantizer_row(" ".join([f"torchao, {function}", *steps]), name, record)


def live_rows() -> Iterator[Row]:
    for name, function in LIVE:
        subject = f"torch:{ROOT}/scripts/measure/torchao_quantizers.py:{function}"
        record = ulplab("audit", name, "--dtype", "f32", "--subject", subject, "--python", sys.executable)["results"][0]
        findings = [f"`{each['kind']}`: {each['detail']}" for each in record["findings"] if not each.get("footnote")]
        yield True, [function, record["grade"], " ".join(findings)]


def print_table(heading: list[str], rows: Iterator[Row]) -> bool:
    print(f"| {' | '.join(heading)} |\n{'|---' * len(heading)}|")
    agree = True
    for agrees, cells in rows:
        print(f"| {' | '.join(cells)} |", flush=True)
        agree &= agrees
    print()
    return agree


def main() -> int:
    build()
    torch.manual_seed(0)
    np.seterr(all="ignore")
    with tempfile.TemporaryDirectory() as name:
        codes = print_table(["Format", "Library", "Codes that differ", "Casts that differ"], element_rows(Path(name)))
        blocks = print_table(["Format", "Quantiser", "Input", "Grade", "Rules"], block_rows(Path(name)))
    print_table(["torchao on drawn f32", "Grade", "Findings"], live_rows())
    return int(not (codes and blocks))


if __name__ == "__main__":
    sys.exit(main())
