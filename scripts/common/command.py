"""Runs the release build of ulplab, or $ULPLAB_PROGRAM, for the scripts that set it beside PyTorch."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

import torch

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = os.environ.get("ULPLAB_PROGRAM") or ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "release" / "ulplab"

# What `ulplab time` draws each operand from.
RANGES = {"exp": [(-9.0, 9.0)], "reciprocal": [(-9.0, 9.0)], "xlogy": [(-9.0, 9.0), (0.5, 1000.0)]}

DTYPES = {
    "bool": torch.bool,
    "u8": torch.uint8,
    "u16": torch.uint16,
    "u32": torch.uint32,
    "u64": torch.uint64,
    "i8": torch.int8,
    "i16": torch.int16,
    "i32": torch.int32,
    "i64": torch.int64,
    "f8e4m3fn": torch.float8_e4m3fn,
    "f8e5m2": torch.float8_e5m2,
    "f8e4m3fnuz": torch.float8_e4m3fnuz,
    "f8e5m2fnuz": torch.float8_e5m2fnuz,
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "f32": torch.float32,
    "f64": torch.float64,
    "c32": torch.complex32,
    "c64": torch.complex64,
    "c128": torch.complex128,
}


class RefusedError(Exception):
    """ulplab exited with status 2."""


def build() -> None:
    if not os.environ.get("ULPLAB_PROGRAM"):
        subprocess.run(["cargo", "build", "--quiet", "--release"], cwd=ROOT, check=True)


def ulplab(*arguments: object) -> Any:
    """The JSON that a command prints, or None if it only writes a file."""
    done = subprocess.run([PROGRAM, "--json", *map(str, arguments)], capture_output=True, text=True, check=False)
    if done.returncode == 2:
        raise RefusedError(done.stderr.strip())
    done.check_returncode()
    return json.loads(done.stdout or "null")
