"""Times `ulplab.assert_accurate` in a small test, and prints a Markdown table. The package must be installed."""

import statistics
import time
from collections.abc import Callable
from typing import Any

import torch
from torch.nn import functional

import ulplab

ROUNDS = 21


def reference(x: torch.Tensor, w: torch.Tensor) -> torch.Tensor:
    wide = x.float()
    return (wide * torch.rsqrt(wide.square().mean(-1, keepdim=True) + 1e-5) * w).to(x.dtype)


def kernel(x: torch.Tensor, w: torch.Tensor) -> torch.Tensor:
    return functional.rms_norm(x, w.shape, w, 1e-5)


def milliseconds(test: Callable[[], Any]) -> tuple[float, float]:
    """On the clock, and of the CPU."""
    wall, cpu = time.perf_counter(), time.process_time()
    test()
    return 1e3 * (time.perf_counter() - wall), 1e3 * (time.process_time() - cpu)


def main() -> None:
    inputs = torch.randn(16, 256).bfloat16(), torch.rand(256).bfloat16()
    got = kernel(*inputs)
    tests: dict[str, Callable[[], Any]] = {
        "A result, against a name": lambda: ulplab.assert_accurate(got, "rms_norm", inputs),
        "A result, against a function": lambda: ulplab.assert_accurate(got, reference, inputs),
        "The kernel, against a function": lambda: ulplab.assert_accurate(kernel, reference, inputs),
        "With its gradients": lambda: ulplab.assert_accurate(kernel, reference, inputs, backward=True),
    }
    print("| rms_norm of bf16[16, 256] | First call, ms | Later calls, ms | Their CPU time, ms |\n|---|--:|--:|--:|")
    for name, test in tests.items():
        (first, _), *later = (milliseconds(test) for _ in range(1 + ROUNDS))
        wall, cpu = map(statistics.median, zip(*later, strict=True))
        print(f"| {name} | {first:.0f} | {wall:.1f} | {cpu:.1f} |")


if __name__ == "__main__":
    main()
