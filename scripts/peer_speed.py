"""Times ulplab and PyTorch in turns on one core, outputs preallocated, and prints a Markdown table.

Both draw uniformly from the same ranges. Each round gives one ratio, so that drift in the machine's speed cancels.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from functools import partial

import torch

from command import DTYPES, build, ulplab

RANGES = {"exp": [(-9.0, 9.0)], "reciprocal": [(-9.0, 9.0)], "xlogy": [(-9.0, 9.0), (0.5, 1000.0)]}
CALLS = 5


def pytorch_call(op: str, dtype: str, size: int) -> Callable[[], object]:
    operands = [torch.empty(size, dtype=DTYPES[dtype]).uniform_(low, high) for low, high in RANGES[op]]
    return partial(getattr(torch, op), *operands, out=torch.empty_like(operands[0]))


def median_ns(call: Callable[[], object]) -> float:
    def once() -> int:
        start = time.perf_counter_ns()
        call()
        return time.perf_counter_ns() - start

    call()
    return statistics.median(once() for _ in range(CALLS))


def row(op: str, dtype: str, size: int, rounds: int) -> str:
    call = pytorch_call(op, dtype, size)
    ours, theirs = [], []
    for _ in range(rounds):
        timed = ulplab("time", op, "--dtype", dtype, "--size", size, "--threads", 1, "--rounds", CALLS)
        ours.append(timed["timings"][0]["ns_per_element"])
        theirs.append(median_ns(call) / size)
    lower, median, upper = statistics.quantiles([b / a for a, b in zip(ours, theirs, strict=True)])
    times = f"{statistics.median(ours):.2f} | {statistics.median(theirs):.2f}"
    return f"| {op} | {dtype} | {times} | {median:.2f}× | {lower:.2f}–{upper:.2f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--op", nargs="+", choices=RANGES, default=list(RANGES))
    parser.add_argument("--size", type=int, default=1 << 20)
    parser.add_argument("--rounds", type=int, default=15)
    arguments = parser.parse_args()
    if arguments.size < 1 or arguments.rounds < 2:
        parser.error("it takes at least one element and two rounds")

    build()
    torch.set_num_threads(1)
    print(f"PyTorch {torch.__version__} ({torch.backends.cpu.get_cpu_capability()}), {arguments.size} elements\n")
    print("| op | dtype | ulplab, ns | PyTorch, ns | speed-up | quartiles |\n|---|---|--:|--:|--:|--:|")
    for op in arguments.op:
        for dtype in ["f16", "bf16", "f32", "f64"]:
            print(row(op, dtype, arguments.size, arguments.rounds), flush=True)


if __name__ == "__main__":
    main()
