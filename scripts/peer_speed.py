"""Times ulplab and its peers in turns on one core, and prints Markdown tables.

Outputs are allocated beforehand where a peer allows it. All draw uniformly from the same ranges.
Each round gives one ratio, so that drift in the machine's speed cancels.
"""

import argparse
import itertools
import statistics
import time
from collections.abc import Callable, Sequence
from functools import partial

import scipy.linalg
import threadpoolctl
import torch

from command import DTYPES, RANGES, build, ulplab

MATRICES = [
    *((count, size, 4, "f64", "accurate") for count, size in [(1, 4), (4096, 4), (1024, 8), (16, 64), (1, 512)]),
    (1, 512, 4, "f32", "fast"),
    *((count, size, 100, "f64", "accurate") for count, size in [(4096, 4), (1024, 8), (16, 64)]),
]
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


def race(arguments: Sequence[object], peers: Sequence[Callable[[], object]], items: int, rounds: int) -> str:
    """Table cells: each one's median time per item, and our speed-up over the fastest peer with its quartiles."""
    times = []
    for _ in range(rounds):
        ours = ulplab("time", *arguments, "--threads", 1, "--rounds", CALLS)["timings"][0]["ns_per_call"]
        times.append([ours, *map(median_ns, peers)])
    lower, median, upper = statistics.quantiles([min(theirs) / ours for ours, *theirs in times])
    medians = [statistics.median(column) / items for column in zip(*times, strict=True)]
    cells = [f"{time:.2f}" if time < 100 else f"{time:,.0f}" for time in medians]
    return " | ".join([*cells, f"{median:.2f}×", f"{lower:.2f}–{upper:.2f}"])


def elementwise(ops: Sequence[str], size: int, rounds: int) -> None:
    print("\n| op | dtype | ulplab, ns | PyTorch, ns | speed-up | quartiles |\n|---|---|--:|--:|--:|--:|")
    for op, dtype in itertools.product(ops, ["f16", "bf16", "f32", "f64"]):
        cells = race([op, "--dtype", dtype, "--size", size], [pytorch_call(op, dtype, size)], size, rounds)
        print(f"| {op} | {dtype} | {cells} |", flush=True)


def matrices(rounds: int) -> None:
    print("\n| matrices | 1-norm | dtype, mode | ulplab, ns | PyTorch, ns | SciPy, ns | speed-up | quartiles |")
    print("|---|--:|---|--:|--:|--:|--:|--:|")
    for count, size, norm, dtype, mode in MATRICES:
        a = torch.empty(count, size, size, dtype=DTYPES[dtype]).uniform_(-1, 1)
        a = (a * norm / torch.linalg.matrix_norm(a, 1, keepdim=True)).squeeze(0)
        peers = [partial(torch.linalg.matrix_exp, a), partial(scipy.linalg.expm, a.numpy())]
        arguments = ["matrix_exp", "--size", f"{count},{size},{size}", "--norm", norm, "--dtype", dtype, "--mode", mode]
        cells = race(arguments, peers, count, rounds)
        print(f"| {count} of {size}×{size} | {norm} | {dtype}, {mode} | {cells} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--op", nargs="+", choices=[*RANGES, "matrix_exp"], default=[*RANGES, "matrix_exp"])
    parser.add_argument("--size", type=int, default=1 << 20, help="elements, for the elementwise ops")
    parser.add_argument("--rounds", type=int, default=15)
    arguments = parser.parse_args()
    if arguments.size < 1 or arguments.rounds < 2:
        parser.error("it takes at least one element and two rounds")

    build()
    torch.set_num_threads(1)
    threadpoolctl.threadpool_limits(1)
    print(f"PyTorch {torch.__version__} ({torch.backends.cpu.get_cpu_capability()}), SciPy {scipy.__version__}")
    if ops := [op for op in arguments.op if op in RANGES]:
        elementwise(ops, arguments.size, arguments.rounds)
    if "matrix_exp" in arguments.op:
        matrices(arguments.rounds)


if __name__ == "__main__":
    main()
