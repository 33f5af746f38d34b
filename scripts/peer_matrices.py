"""Scores matrix_exp of ulplab, SciPy and PyTorch on the same f64 matrices, and prints a Markdown table."""

import argparse
import math
import statistics
import tempfile
from pathlib import Path

import numpy as np
import scipy.linalg
import torch
from numpy.typing import NDArray

from common.command import build, ulplab

Matrix = NDArray[np.float64]


def members(size: int, scale: float, random: np.random.Generator) -> list[Matrix]:
    """A random, a skew, a Markov, a decay-chain, a stiff triangular and a Laplacian matrix."""
    signed = random.uniform(-2, 2, (size, size)) * scale / size
    rates = scale ** random.uniform(0, 2, (size, size))
    decays = np.append(rates[0, 1:], 0)
    return [
        signed,
        signed - signed.T,
        rates - np.diag(rates.sum(axis=1)),
        np.diag(decays[:-1], -1) - np.diag(decays),
        np.tril(signed, -1) - np.diag(rates[1]),
        scale * (np.eye(size, k=1) + np.eye(size, k=-1) - 2 * np.eye(size)),
    ]


def errors(operand: Path, result: Path) -> list[float]:
    """In u. A fault counts as infinite."""
    cases = ulplab("audit", "matrix_exp", "--input", operand, "--result", result)["results"][0]["matrices"]
    return [math.inf if case.get("fault") else case["error"] for case in cases]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, nargs="+", default=[16, 80])
    sizes = parser.parse_args().size
    build()
    print("| size | ulplab | SciPy | PyTorch |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        operand, *results = (Path(folder, f"{name}.npy") for name in ["a", "ulplab", "scipy", "torch"])
        for size in sizes:
            random = np.random.default_rng(0)
            a = np.array([matrix for scale in [0.1, 3, 30, 300] for matrix in members(size, scale, random)])
            np.save(operand, a)
            ulplab("eval", "matrix_exp", operand, "--output", results[0])
            np.save(results[1], scipy.linalg.expm(a))
            np.save(results[2], [torch.linalg.matrix_exp(matrix).numpy() for matrix in torch.from_numpy(a)])
            scores = (errors(operand, result) for result in results)
            cells = (f"{statistics.median(score):.3g} / {max(score):.3g}" for score in scores)
            print(f"| {size}×{size} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
