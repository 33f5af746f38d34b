"""Holds PyTorch's ops to their own traces, on the samples of its op_db. It needs the package, and expecttest.

A sound op must pass, and the same results with a planted error must not. Each op gets a line that counts the outcomes.
"""

import argparse
import contextlib
import itertools
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_flatten, tree_leaves, tree_unflatten

import ulplab

# Without those whose results are undefined or sparse.
OPS: dict[str, Any] = {op.full_name: op for op in op_db if "empty" not in op.name and "sparse" not in op.name}
# The relative error that is planted.
PLANTED = {torch.float64: 2**-36, torch.float32: 2**-11, torch.float16: 2**-5, torch.bfloat16: 2**-2}
MOST_ELEMENTS = 20_000


@dataclass
class Outcome:
    kind: str
    """`passed`, `failed`, `inconclusive`, `refused` or `error`; `lenient` if the planted error passes too; `narrow` if
    it passes only with steps in its own dtype."""
    detail: str = ""


def calls(name: str, dtype: torch.dtype, count: int) -> Iterator[tuple[Callable[..., Any], list[torch.Tensor]]]:
    """Samples from all over the op's list, each as a function of its tensors that returns the floating results."""
    op = OPS[name]
    torch.manual_seed(0)
    samples = list(itertools.islice(op.sample_inputs("cpu", dtype), 200)) if op.supports_dtype(dtype, "cpu") else []
    for sample in samples[:: -max(len(samples) // count, 1)][:count]:
        flat, structure = tree_flatten(([sample.input, *sample.args], sample.kwargs))
        places = [place for place, leaf in enumerate(flat) if torch.is_tensor(leaf)]

        def function(*tensors: torch.Tensor, flat: Any = flat, structure: Any = structure, places: Any = places) -> Any:
            given = dict(zip(places, tensors, strict=True))
            args, kwargs = tree_unflatten([given.get(place, leaf) for place, leaf in enumerate(flat)], structure)
            results = tree_leaves(op(*args, **kwargs))
            return [result for result in results if torch.is_tensor(result) and result.is_floating_point()]

        tensors = [flat[place] for place in places]
        if tensors and all(tensor.layout == torch.strided and tensor.numel() <= MOST_ELEMENTS for tensor in tensors):
            yield function, tensors


def outcomes(name: str, dtype: torch.dtype, count: int, *, backward: bool) -> Iterator[Outcome]:
    if backward and not (OPS[name].supports_autograd and dtype in OPS[name].supported_backward_dtypes("cpu")):
        return
    for function, tensors in calls(name, dtype, count):
        try:
            results = function(*(tensor.clone() for tensor in tensors))
        except (RuntimeError, AssertionError):
            # It needs a GPU, or the memory around its input.
            continue
        if not any(result.isfinite().any() and result.nan_to_num(0, 0, 0).any() for result in results):
            continue
        if backward and not _differentiable(function, tensors):
            continue
        try:
            yield _outcome(function, tensors, results, backward=backward)
        except ulplab.TraceError as error:
            yield Outcome("refused", str(error))
        except Exception as error:
            yield Outcome("error", f"{type(error).__name__}: {error}")


def _differentiable(function: Callable[..., Any], tensors: list[torch.Tensor]) -> list[int]:
    def has_gradient(place: int) -> bool:
        copies = [tensor.clone().requires_grad_(at == place) for at, tensor in enumerate(tensors)]
        results = [result.sum() for result in function(*(copy.clone() for copy in copies)) if result.requires_grad]
        return torch.autograd.grad(results, copies[place])[0].layout == torch.strided and tensors[place].numel() > 0

    places = []
    for place in range(len(tensors)):
        with contextlib.suppress(RuntimeError):
            places += [place] if has_gradient(place) else []
    return places


def _outcome(function: Callable[..., Any], tensors: list[torch.Tensor], results: Any, *, backward: bool) -> Outcome:
    def judged(error: float, steps: torch.dtype | None = None) -> list[ulplab.Judgement]:
        if not backward:
            return [ulplab.judge([result * (1 - error) for result in results], function, tensors, steps=steps)]

        def kernel(*own: Any) -> Any:
            for tensor in (tensor for tensor in own if tensor.requires_grad and error):
                tensor.register_hook(lambda gradient: gradient if gradient is None else gradient * (1 - error))
            return function(*own)

        whole = ulplab.judge(
            kernel,
            function,
            tensors,
            steps=steps,
            backward=_differentiable(function, tensors),
            deterministic=False,
            batch_invariant=False,
        )
        return [part for part in whole.parts if part.label.startswith("gradient")]

    sound = judged(0)
    if failed := [part for part in sound if part.grade == "beyond_rounding"]:
        is_narrow = results[0].element_size() == 2 and all(
            part.grade != "beyond_rounding" for part in judged(0, results[0].dtype)
        )
        return Outcome("narrow" if is_narrow else "failed", str(failed[0]))
    if not any(sound):
        return Outcome("inconclusive")
    planted = judged(max(PLANTED.get(tensor.dtype, 0) for tensor in [*results, *tensors]))
    return Outcome("passed" if any(part.grade == "beyond_rounding" for part in planted) else "lenient")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ops", nargs="*", default=list(OPS), help="names from op_db (default: all)")
    parser.add_argument("--dtype", default="float32", choices=[str(dtype).removeprefix("torch.") for dtype in PLANTED])
    parser.add_argument("--samples", type=int, default=8, help="for each op")
    parser.add_argument("--backward", action="store_true", help="judge the gradients")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    samples, ops = Counter[str](), Counter[str]()
    for name in options.ops:
        found = list(outcomes(name, getattr(torch, options.dtype), options.samples, backward=options.backward))
        kinds = Counter(outcome.kind for outcome in found)
        samples.update(kinds)
        ops.update(
            [
                kind
                for kind in ("error", "failed", "narrow", "refused", "passed", "lenient", "inconclusive")
                if kinds[kind]
            ][:1]
        )
        if found:
            print(f"{name}: {_listed(kinds)}", flush=True)
        for detail in {outcome.kind: outcome.detail for outcome in found if outcome.detail}.values():
            print("    " + detail.replace("\n", "\n    "))
    print(f"Samples: {_listed(samples)}\nOps, by their worst outcome: {_listed(ops)}")


def _listed(counts: Counter[str]) -> str:
    return ", ".join(f"{count} {kind}" for kind, count in counts.most_common())


if __name__ == "__main__":
    main()
