"""Judges code of other projects against its own eager source, and prints each verdict. It needs the package.

`compile` needs a C++ compiler. `transformers` needs that library, and `triton` needs liger-kernel and
TRITON_INTERPRET=1.
"""

import argparse
import copy
import time
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from importlib import import_module
from typing import Any, NamedTuple

import torch
from torch.nn import functional

import ulplab


class Trial(NamedTuple):
    name: str
    kernel: Callable[..., Any]
    reference: Callable[..., Any]
    inputs: tuple[torch.Tensor, ...]


def rms_norm(x: torch.Tensor, w: torch.Tensor) -> torch.Tensor:
    return w * (x.float() * torch.rsqrt(x.float().pow(2).mean(-1, keepdim=True) + 1e-6)).to(x.dtype)


def layer_norm(x: torch.Tensor, w: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    return functional.layer_norm(x, w.shape, w, b)


def swiglu(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    return functional.silu(x) * y


def geglu(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    return functional.gelu(x, approximate="tanh") * y


def attention(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
    return torch.softmax(q @ k.mT / 32**0.5, -1) @ v


def rope(x: torch.Tensor, cos: torch.Tensor, sin: torch.Tensor) -> torch.Tensor:
    first, second = x.chunk(2, -1)
    return x * cos + torch.cat([-second, first], -1) * sin


def rows(dtype: torch.dtype) -> list[torch.Tensor]:
    """Two matrices and two vectors, whose rows leave a tail."""
    return [(2 * torch.randn(shape)).to(dtype) for shape in [(24, 1003), (24, 1003), (1003,), (1003,)]]


def compiled(dtype: torch.dtype) -> Iterator[Trial]:
    (x, y, w, b), target = rows(dtype), torch.randint(1003, (24,))
    sources: dict[str, tuple[Callable[..., Any], tuple[torch.Tensor, ...]]] = {
        "rms_norm": (rms_norm, (x, w)),
        "layer_norm": (layer_norm, (x, w, b)),
        "layer_norm with an offset": (layer_norm, (x + 300, w, b)),
        "swiglu": (swiglu, (x, y)),
        "geglu": (geglu, (x, y)),
        "activations": (lambda x: (functional.gelu(x), functional.mish(x), functional.softplus(x), x.tanh()), (x,)),
        "softmax": (lambda x: (x.softmax(-1), x.log_softmax(0)), (x,)),
        "reductions": (lambda x: (x.sum(0), x.var(-1), x.logsumexp(-1), x.norm(dim=-1)), (x,)),
        "cross_entropy": (functional.cross_entropy, (x, target)),
        "attention": (attention, tuple(torch.randn(3, 2, 2, 40, 32).to(dtype))),
    }
    for name, (source, inputs) in sources.items():
        torch.compiler.reset()
        yield Trial(name, torch.compile(source), source, inputs)


def triton(dtype: torch.dtype) -> Iterator[Trial]:
    liger = import_module("liger_kernel.transformers.functional")
    # The interpreter has no libdevice.
    for name in ("rms_norm", "layer_norm"):
        vars(import_module(f"liger_kernel.ops.{name}"))["rsqrt"] = lambda x: import_module("triton.language").rsqrt(x)
    (x, _, w, b), target = rows(dtype), torch.randint(1003, (24,))
    yield Trial("rms_norm", lambda x, w: liger.liger_rms_norm(x, w, 1e-6, in_place=False), rms_norm, (x, w))
    yield Trial("layer_norm", lambda x, w, b: liger.liger_layer_norm(x, w, b, 1e-5), layer_norm, (x, w, b))
    angles = torch.randn(1, 12, 16).repeat(1, 1, 2)
    cos, sin = angles.cos().to(dtype), angles.sin().to(dtype)
    yield Trial(
        "rope",
        lambda q, k: liger.liger_rope(q.clone(), k.clone(), cos, sin),
        lambda q, k: (rope(q, cos, sin), rope(k, cos, sin)),
        tuple(torch.randn(2, 2, 3, 12, 32).to(dtype)),
    )
    yield Trial("softmax", liger.liger_softmax, lambda x: x.softmax(-1), (x,))
    yield Trial(
        "cross_entropy", lambda x, t: liger.liger_cross_entropy(x.clone(), t), functional.cross_entropy, (x, target)
    )


def layers(dtype: torch.dtype) -> Iterator[Trial]:
    """Each block of a model's first layer against itself, and its eager attention as the reference of its fused one."""
    library = import_module("transformers")
    sizes = {"hidden_size": 64, "num_attention_heads": 4, "num_hidden_layers": 1, "vocab_size": 100}
    decoder: dict[str, Any] = {"intermediate_size": 96, "num_key_value_heads": 2, "head_dim": 16}
    families = {
        "llama": decoder,
        "gemma2": decoder | {"attn_logit_softcapping": None},
        "qwen3": decoder,
        "mixtral": decoder,
        "gpt2": {},
    }
    for family, more in (families | {"bert": {"intermediate_size": 96}}).items():
        config = library.AutoConfig.for_model(family, **sizes, **more, use_cache=False, pad_token_id=0)
        model = library.AutoModel.from_config(config, attn_implementation="eager", dtype=dtype).eval()
        for parameter in model.requires_grad_(False).parameters():
            parameter += 0.1 * torch.randn_like(parameter)
        for name, module, arguments, keywords in _calls(model, torch.randint(100, (2, 12))):
            reference = _on_first(module, arguments, keywords)
            yield Trial(f"{family} {name}", reference, reference, arguments[:1])
            if "attention" in type(module).__name__.lower() and hasattr(module, "config"):
                fused = copy.deepcopy(module)
                fused.config._attn_implementation = "sdpa"
                yield Trial(f"{family} {name}, fused", _on_first(fused, arguments, keywords), reference, arguments[:1])


def _calls(model: torch.nn.Module, tokens: torch.Tensor) -> list[tuple[str, Any, tuple[Any, ...], dict[str, Any]]]:
    """The first call of each of the library's own kinds of module."""
    calls: dict[str, tuple[str, Any, tuple[Any, ...], dict[str, Any]]] = {}

    def note(module: torch.nn.Module, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> None:
        keywords, name = dict(keywords), type(module).__name__
        arguments = arguments or ((keywords.pop("hidden_states"),) if "hidden_states" in keywords else ())
        if arguments and arguments[0].is_floating_point() and "Rotary" not in name:
            calls.setdefault(name, (name, module, arguments, keywords))

    own = [module for module in model.modules() if type(module).__module__.startswith("transformers.models")]
    hooks = [module.register_forward_pre_hook(note, with_kwargs=True) for module in own]
    model(tokens)
    for hook in hooks:
        hook.remove()
    return list(calls.values())


def _on_first(module: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Callable[..., Any]:
    def call(x: torch.Tensor) -> Any:
        result = module(x, *arguments[1:], **keywords)
        return result[0] if isinstance(result, tuple) else result

    return call


def main() -> None:
    sources = {"compile": compiled, "triton": triton, "transformers": layers}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", choices=sources)
    parser.add_argument("--dtype", nargs="+", default=["float32", "bfloat16"])
    parser.add_argument("--only", default="", help="a part of the names of the trials to run")
    options, grades = parser.parse_args(), Counter[str]()
    warnings.simplefilter("ignore")
    for dtype in options.dtype:
        torch.manual_seed(0)
        for name, kernel, reference, inputs in sources[options.source](getattr(torch, dtype)):
            if options.only not in name:
                continue
            start = time.process_time()
            try:
                whole = ulplab.judge(
                    kernel, reference, inputs, backward=True, deterministic=False, batch_invariant=False
                )
            except ulplab.TraceError as error:
                grades["refused"] += 1
                print(f"{name} in {dtype}: {error}", flush=True)
                continue
            grades.update(part.grade for part in whole.parts)
            parts = ", ".join(
                f"{part.label or 'result'} {part.grade} ({part.allowance_used or 0:.2g})" for part in whole.parts
            )
            print(f"{name} in {dtype}, {time.process_time() - start:.1f} s: {parts}", flush=True)
            if whole.grade == "beyond_rounding":
                print("    " + str(whole).replace("\n", "\n    "))
    print(", ".join(f"{count} {grade}" for grade, count in grades.most_common()))


if __name__ == "__main__":
    main()
