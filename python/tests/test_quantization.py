import copy
import json
import shlex
import subprocess
import sys
from pathlib import Path
from runpy import run_path

import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
import torch

import ulplab

EXAMPLES = run_path(str(Path(__file__).parents[2] / "docs/examples/quantizers.py"))
to_mxfp4, through_mxfp4, linear = (EXAMPLES[name] for name in ("to_mxfp4", "through_mxfp4", "linear"))
FORMATS = ["mxfp4", "mxfp6_e2m3", "mxfp6_e3m2", "mxfp8_e4m3", "mxfp8_e5m2", "nvfp4", "fp8_e4m3", "fp8_e5m2"]


def kinds(judgement):
    return [finding.kind for finding in judgement.findings if not finding.footnote]


@pytest.mark.parametrize("name", ["float4_e2m1fn", "float6_e2m3fn", "float6_e3m2fn", "float8_e8m0fnu"])
def test_every_code_and_every_cast_of_a_bf16_is_that_of_ml_dtypes(name):
    dtype = getattr(ml_dtypes, name)
    codes = np.arange(2 ** ml_dtypes.finfo(dtype).bits, dtype=np.uint8).view(dtype)
    np.testing.assert_array_equal(ulplab.exact("cast", codes, dtype=np.float32), codes.astype(np.float32))
    x = (np.arange(1 << 16, dtype=np.uint32) << 16).view(np.float32)
    with np.errstate(all="ignore"):
        ulplab.assert_accurate(x.astype(dtype), "cast", x, require="correct_rounding")


def test_the_exact_rule_gives_the_bits_of_a_quantiser_in_pytorch():
    x = torch.randn(3, 5, 64).bfloat16()
    elements, scales = ulplab.quantize(x, "mxfp4")
    assert (elements.dtype, scales.dtype) == (torch.float4_e2m1fn_x2, torch.float8_e8m0fnu)
    assert all(
        torch.equal(ours.view(torch.uint8), own) for ours, own in zip((elements, scales), to_mxfp4(x), strict=True)
    )
    values = ulplab.dequantize(elements, scales, "mxfp4")
    assert torch.equal(values, EXAMPLES["from_mxfp4"](elements.view(torch.uint8), scales))
    ulplab.assert_accurate(elements, "cast", values / scales.float().repeat_interleave(32, -1))


@pytest.mark.parametrize("array", [torch.from_numpy, np.asarray, jnp.asarray])
def test_every_format_goes_there_and_back_in_every_library(array):
    x = array(np.random.default_rng(0).standard_normal((70, 34), np.float32))
    for name in FORMATS:
        for parameters in ({}, {"axis": 0, "block": 16}):
            elements, scales = quantized = ulplab.quantize(x, name, **parameters)
            assert ulplab.judge_quantized(elements, scales, x, name, **parameters).grade == "correctly_rounded"
            values = ulplab.dequantize(elements, scales, name, **parameters)
            assert type(values) is type(x) and values.shape == x.shape
            noise = np.square(np.asarray(values) - np.asarray(x)).sum() / np.square(np.asarray(x)).sum()
            assert quantized.signal_to_noise == pytest.approx(-10 * np.log10(noise), abs=0.01)
            ulplab.assert_quantized(values, None, x, name, **parameters)


def test_the_rule_is_found_or_held_to():
    x = torch.randn(64, 128)
    elements, scales = ulplab.quantize(x, "mxfp8_e4m3", scale_rule="rceil")
    assert ulplab.assert_quantized(elements, scales, x, "mxfp8_e4m3").scale_rule == "rceil"
    with pytest.raises(AssertionError, match="The scales follow the rule rceil, not floor"):
        ulplab.assert_quantized(elements, scales, x, "mxfp8_e4m3", scale_rule="floor")
    scales.view(torch.uint8)[5, 2] += 3
    judgement = ulplab.judge_quantized(elements, scales, x, "mxfp8_e4m3")
    assert (judgement.beyond_rounding, judgement.scale_rule, kinds(judgement)) == (1, None, ["scale_rule"])
    assert judgement.worst_index == (5, 64 + x[5, 64:96].abs().argmax())


def test_ties_that_go_away_from_zero_fail_and_are_replayed():
    x = torch.tensor([0.25, 1.25, 2.5, 5] * 8)
    assert ulplab.quantize(x, "mxfp4").dequantize()[:4].tolist() == [0, 1, 2, 4]
    for judgement in (
        ulplab.judge(through_mxfp4, "mxfp4", x),
        ulplab.judge_quantized(through_mxfp4(x), None, x, "mxfp4"),
    ):
        assert (judgement.grade, kinds(judgement)) == ("beyond_rounding", ["ties_away"])
    x = torch.randn(4, 64)
    quantized = ulplab.quantize(x, "nvfp4", tensor_scale="amax")
    codes = quantized.elements.view(torch.uint8)
    swapped = ulplab.judge_quantized(
        codes << 4 | codes >> 4, quantized.scales, x, "nvfp4", tensor_scale=quantized.tensor_scale
    )
    replay = shlex.split(str(swapped).splitlines()[-1])[2:]
    done = subprocess.run([sys.executable, "-m", "ulplab", *replay, "--json"], capture_output=True, text=True)
    assert (done.returncode, json.loads(done.stdout)["results"][0]["findings"][0]["kind"]) == (1, "swapped_nibbles")


def test_nvfp4_takes_its_tensor_scale_in_any_form():
    x = torch.randn(8, 64) / 100
    elements, scales = quantized = ulplab.quantize(x, "nvfp4", tensor_scale="amax")
    scale = x.abs().max() / (6 * 448)
    assert quantized.tensor_scale == scale
    for form in ("amax", scale, scale.reshape(1), scale.item()):
        assert ulplab.judge_quantized(elements, scales, x, "nvfp4", tensor_scale=form).grade == "correctly_rounded"
        ulplab.assert_quantized(quantized.dequantize(torch.bfloat16), None, x, "nvfp4", tensor_scale=form)
    assert torch.equal(
        ulplab.dequantize(elements, scales, "nvfp4", tensor_scale=scale), copy.copy(quantized).dequantize()
    )
    assert kinds(ulplab.judge_quantized(elements, scales, x, "nvfp4")) == ["scale"]


def test_an_audit_draws_the_hard_blocks():
    shape = [130, 96]
    assert ulplab.audit(to_mxfp4, "mxfp4", dtype=torch.bfloat16, shapes=shape).grade == "correctly_rounded"
    faulty = ulplab.audit(through_mxfp4, "mxfp4", dtype=torch.float32, shapes=shape)
    assert kinds(faulty) == ["ties_away", "nan_block", "infinite_block"]
    assert ulplab.audit(lambda x: ulplab.quantize(x, "nvfp4", tensor_scale="amax"), "nvfp4", np.ones(shape, "f2"))
    with pytest.raises(RuntimeError, match="shape") as raised:
        ulplab.audit(to_mxfp4, "mxfp4", dtype=torch.float32, shapes=[4, 40])
    assert "[4, 40]" in raised.value.__notes__[0]


@pytest.mark.parametrize("reference", ["a @ b.T", lambda a, b: a @ b.T])
def test_a_product_of_block_scaled_inputs_is_graded_on_its_own_arithmetic(reference):
    x, w = torch.randn(16, 256), torch.randn(24, 256)
    a, b = ulplab.quantize(x, "mxfp4"), ulplab.Quantized(*to_mxfp4(w), "mxfp4", original=w)

    def kernel(a, b):
        return linear(a.elements.view(torch.uint8), a.scales, b.elements, b.scales.view(torch.float8_e8m0fnu))

    judgement = ulplab.assert_accurate(kernel, reference, (a, b))
    lost = (a.dequantize() @ b.dequantize().T - x @ w.T).square().sum() / (x @ w.T).square().sum()
    assert judgement.signal_to_noise["quantization"] == pytest.approx(-10 * lost.log10().item(), abs=0.02)
    assert judgement.signal_to_noise["kernel"] > 50 and "dB in the result" in str(judgement)
    assert not ulplab.judge((x @ w.T).bfloat16(), reference, {"a": a, "b": b})
    ulplab.assert_accurate(x @ b.dequantize().T, reference, (x, b))


def test_bad_input_says_what_was_expected():
    x = torch.randn(4, 64)
    elements, scales = quantized = ulplab.quantize(x, "mxfp4")
    for error, words, call in [
        (ValueError, "unknown block format .*mxfp6_e2m3", lambda: ulplab.quantize(x, "mxfp5")),
        (ValueError, "unknown block format", lambda: ulplab.judge_quantized(elements, scales, x, "softmax")),
        (
            ValueError,
            r"expects scales of shape \[4, 2\]",
            lambda: ulplab.judge_quantized(elements, scales[:3], x, "mxfp4"),
        ),
        (ValueError, r"expects scales of shape \[4, 2\]", lambda: ulplab.dequantize(elements, scales[:, :1], "mxfp4")),
        (ValueError, "elements come first", lambda: ulplab.judge_quantized(scales, elements, x, "mxfp4")),
        (ValueError, "no parameter rtol", lambda: ulplab.judge_quantized(elements, scales, x, "mxfp4", rtol=1)),
        (ValueError, "no tensor scale", lambda: ulplab.dequantize(elements, scales, "mxfp4", tensor_scale=2)),
        (ValueError, "no elements", lambda: ulplab.quantize(x[:0], "mxfp4")),
        (TypeError, "not defined for i64", lambda: ulplab.quantize(x.long(), "mxfp4")),
        (TypeError, "block format", lambda: ulplab.judge(lambda q: x, "cast", quantized, backward=True)),
    ]:
        with pytest.raises(error, match=words):
            call()


@pytest.mark.parametrize(("factor", "passes"), [(1, True), (2, True), (0.5, True), (1e-3, False), (1e6, False)])
def test_a_tensor_scale_that_the_kernel_chooses_must_suit_the_tensor(factor, passes):
    x = torch.randn(8, 64, generator=torch.Generator().manual_seed(0))
    scale = (factor * x.abs().max() / (6 * 448)).float()

    def kernel(x):
        return (*ulplab.quantize(x, "nvfp4", tensor_scale=scale.item()), scale)

    judgement = ulplab.judge(kernel, "nvfp4", (x,))
    assert judgement.passed == passes
    assert passes or "The tensor scale is" in str(judgement)
    assert ulplab.judge(kernel, "nvfp4", (x,), tensor_scale="amax").passed == (factor == 1)
    assert ulplab.judge(kernel, "nvfp4", (x,), tensor_scale=scale.item()).grade != "beyond_rounding"


def test_a_consumer_is_called_twice_and_may_not_narrow_its_result_to_fp8():
    a, calls = ulplab.quantize(torch.randn(8, 64), "mxfp4"), []

    def flaky(a):
        calls.append(a)
        return a.dequantize() * (3 if len(calls) == 1 else 4)

    assert not ulplab.judge(flaky, "3 * a", (a,))
    with pytest.raises(TypeError, match="end the reference with that cast"):
        ulplab.judge((3 * a.dequantize()).to(torch.float8_e5m2), lambda a: 3 * a, (a,))
    with pytest.raises(TypeError, match="input of its own"):
        ulplab.judge(a.dequantize(), lambda a: a[0], ([a],))
    with pytest.raises(ValueError, match="overflow|limit"):
        ulplab.dequantize(*a, "mxfp4", shape=(2**40, 2**40))
