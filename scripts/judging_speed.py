"""Times the judging of bf16 tensors beside PyTorch's computing them in f64, and prints a Markdown table.

ulplab's time is that of the whole command, which starts, reads a file and writes the record. It needs GNU time.
"""

import argparse
import math
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch.nn import functional

from common.command import PROGRAM, build

ROUNDS = 5


@dataclass
class Work:
    reference: str
    shapes: dict[str, tuple[int, ...]]
    compute: Callable[..., torch.Tensor]


def rms_norm(x: torch.Tensor, w: torch.Tensor) -> torch.Tensor:
    return functional.rms_norm(x, w.shape, w, eps=1e-5)


def attention(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
    # With a batch axis, PyTorch takes its faster, tiled kernel.
    return functional.scaled_dot_product_attention(q[None], k[None], v[None])[0]


def works(times: int) -> list[Work]:
    """Each has so many times the usual work."""
    side = round(1024 * math.cbrt(times))
    length = round(512 * math.sqrt(times))
    return [
        Work("rms_norm", {"x": (1024 * times, 4096), "w": (4096,)}, rms_norm),
        Work("matmul", {"a": (side, side), "b": (side, side)}, torch.matmul),
        Work("attention", dict.fromkeys("qkv", (8, length, 64)), attention),
    ]


def judged(reference: str, file: Path) -> tuple[float, int]:
    """Seconds, and the most bytes of memory."""
    command = [PROGRAM, "audit", reference, "--input", file, "--result", file, "--require", "rounding"]
    # GNU time is small. A child of this process would count this one's memory as its own.
    with tempfile.NamedTemporaryFile("r") as usage:
        start = time.perf_counter()
        subprocess.run(["time", "--format=%M", "-o", usage.name, *command], stdout=subprocess.DEVNULL, check=True)
        return time.perf_counter() - start, 1024 * int(usage.read())


def row(work: Work, file: Path) -> str:
    operands = {name: torch.randn(shape).bfloat16() for name, shape in work.shapes.items()}
    save_file({**operands, "result": work.compute(*operands.values()).contiguous()}, file)
    doubles = [operand.double() for operand in operands.values()]
    theirs, ours, memory = math.inf, math.inf, 0
    for _ in range(ROUNDS):
        start = time.perf_counter()
        work.compute(*doubles)
        theirs = min(theirs, time.perf_counter() - start)
        seconds, used = judged(work.reference, file)
        ours, memory = min(ours, seconds), max(memory, used)
    shape = "×".join(map(str, next(iter(work.shapes.values()))))
    times = f"{1e3 * theirs:.0f} ms | {1e3 * ours:.0f} ms | {ours / theirs:.1f}×"
    return f"| {work.reference}, {shape} | {times} | {file.stat().st_size / 1e6:.0f} MB | {memory / 1e6:.0f} MB |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--times", type=int, nargs="+", default=[1, 10], help="multiples of the usual work")
    multiples = parser.parse_args().times
    build()
    torch.manual_seed(0)
    torch.set_num_threads(os.cpu_count() or 1)
    print("| Reference | PyTorch in f64 | Judging | Ratio | Operands and result | Memory |\n|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for work in (work for times in multiples for work in works(times)):
            print(row(work, Path(folder, "io.safetensors")), flush=True)


if __name__ == "__main__":
    main()
