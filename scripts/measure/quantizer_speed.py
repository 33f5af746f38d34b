"""Times the judging of 2^24 elements beside torchao's quantising them, on the same cores, and prints a Markdown table.

It needs the package ulplab in a release build, and torchao 0.18.0. It exits with 1 if the judging is ever slower.
"""

import os
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch

import ulplab

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from measure import torchao_quantizers

ROUNDS = 5
WORK = [
    ("mxfp4", "mxfp4_floor", torch.bfloat16),
    ("mxfp6_e3m2", "mxfp6_e3m2_floor", torch.bfloat16),
    ("mxfp8_e4m3", "mxfp8_e4m3_floor", torch.bfloat16),
    ("mxfp8_e4m3", "mxfp8_e4m3_rceil", torch.float32),
    ("nvfp4", "nvfp4_with_tensor_scale", torch.bfloat16),
    ("fp8_e4m3", "fp8_e4m3_rows", torch.float32),
]


def seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def main() -> int:
    torch.manual_seed(0)
    torch.set_num_threads(len(os.sched_getaffinity(0)))
    print("| torchao's quantiser | Input | Quantising | Judging | Ratio | Grade |\n|---|---|--:|--:|--:|---|")
    ratios = []
    for name, function, dtype in WORK:
        x = torch.randn(4096, 4096).to(dtype)
        quantize = partial(getattr(torchao_quantizers, function), x)
        judge = partial(ulplab.judge, quantize(), name, x)
        theirs, ours = map(min, zip(*((seconds(quantize), seconds(judge)) for _ in range(ROUNDS)), strict=True))
        ratios.append(ours / theirs)
        times = f"{1e3 * theirs:.0f} ms | {1e3 * ours:.0f} ms | {ratios[-1]:.2f}"
        print(f"| {function} | {dtype} | {times} | {judge().grade} |", flush=True)
    return int(max(ratios) > 1)


if __name__ == "__main__":
    sys.exit(main())
