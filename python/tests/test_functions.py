"""The test's own function as the reference. The tracer has tests of its own."""

import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch
from torch.nn import functional as F

import ulplab


def rms_norm(x, w, eps=1e-5):
    wide = x.float()
    return (wide * torch.rsqrt(wide.square().mean(-1, keepdim=True) + eps) * w.float()).to(x.dtype)


def rms_norm_in_steps(x, w):
    return x * torch.rsqrt(x.square().mean(-1, keepdim=True) + 1e-5) * w


def operands():
    return torch.randn(8, 256).bfloat16(), torch.rand(256).bfloat16()


def test_the_references_dtypes_are_the_contract():
    x, w = operands()
    ulplab.assert_accurate(F.rms_norm(x, [256], w, 1e-5), rms_norm, (x, w))
    assert not ulplab.judge(rms_norm_in_steps, rms_norm, (x, w))
    ulplab.assert_accurate(rms_norm_in_steps, rms_norm_in_steps, (x, w), backward=True)
    ulplab.assert_accurate(rms_norm, rms_norm_in_steps, (x, w), backward=True)


def test_keywords_and_constants_reach_the_function():
    x, w = operands()
    got = rms_norm(x, w, 0.5)
    assert ulplab.judge(got, rms_norm, (x, w), eps=0.5)
    assert ulplab.judge(got, rms_norm, (x, w, 0.5))
    assert ulplab.judge(got, rms_norm, {"eps": 0.5, "w": w, "x": x})
    assert not ulplab.judge(got, rms_norm, (x, w))


def test_a_failure_has_the_functions_name_and_a_replay_that_runs():
    layer, x = torch.nn.Sequential(torch.nn.Linear(8, 6), torch.nn.GELU(), torch.nn.Flatten(0)), torch.randn(4, 8)
    ulplab.assert_accurate(layer, layer, x, backward=True)
    text = str(ulplab.judge(layer(x) * 1.01, layer, x))
    assert text.startswith("Beyond rounding: Sequential, f32[24]")
    command = text.rpartition("Replay:")[2]
    done = subprocess.run(f"'{sys.executable}' -m {command}", shell=True, capture_output=True, text=True)
    assert (done.returncode, done.stdout.split(":")[0]) == (1, "Beyond rounding"), done.stderr


def test_several_results_and_their_gradients():
    def add_and_norm(x, residual):
        total = x + residual
        return total * torch.rsqrt(total.square().mean(-1, keepdim=True)), total

    def without_the_second_gradient(x, residual):
        normed, total = add_and_norm(x, residual)
        return normed, total.detach()

    inputs = torch.randn(2, 4, 32).unbind()
    assert len(ulplab.assert_accurate(add_and_norm, add_and_norm, inputs, backward=True).parts) == 4
    judgement = ulplab.judge(without_the_second_gradient, add_and_norm, inputs, backward=True)
    assert [part.passed for part in judgement.parts] == [True, True, False, False]
    assert "Also:   gradient of residual is beyond rounding" in str(judgement)


@pytest.mark.parametrize("x", [torch.ones(3), jnp.ones(3)], ids=["torch", "jax"])
def test_the_results_in_a_dict_are_matched_by_their_keys(x):
    assert ulplab.judge({"b": x * 2, "a": x * 3}, lambda x: {"b": x * 2, "a": x * 3}, x)
    assert ulplab.judge({"a": x * 3, "b": x * 2}, lambda x: {"b": x * 2, "a": x * 3}, x)


def test_an_input_that_does_not_matter_must_have_no_gradient():
    inputs = torch.randn(2, 8).unbind()
    assert ulplab.judge(lambda x, y: x, lambda x, y: x, inputs, backward=True)
    assert not ulplab.judge(lambda x, y: x + (y - y.detach()), lambda x, y: x, inputs, backward=True)


def test_a_wider_reference_serves_but_a_narrowed_result_is_refused():
    x = torch.randn(4, 64)
    assert ulplab.judge(lambda x: x.softmax(-1), lambda x: x.float().softmax(-1), x.bfloat16())
    assert ulplab.judge(lambda x: x * x, lambda x: x.float() ** 2, x.bfloat16(), backward=True)
    with pytest.raises(TypeError, match="narrower"):
        ulplab.judge(x.softmax(-1).bfloat16(), lambda x: x.softmax(-1), x)


def test_a_result_that_was_widened_may_keep_the_references_last_rounding():
    x, w = operands()
    assert ulplab.judge(rms_norm(x, w).float(), rms_norm, (x, w))
    assert ulplab.judge(rms_norm(x.float(), w).double(), rms_norm, (x.float(), w))
    assert not ulplab.judge(rms_norm(x, w).float() * 1.01, rms_norm, (x, w))


def test_the_weights_of_a_jax_model_may_be_nested():
    def model(weights, x):
        return jnp.tanh(x @ weights["w"] + weights["b"])

    def stuck(weights, x):
        return model(weights | {"b": jax.lax.stop_gradient(weights["b"])}, x)

    w, b, x = (jnp.array(np.random.default_rng(0).normal(size=shape), jnp.float32) for shape in [(4, 3), 3, (2, 4)])
    judgement = ulplab.judge(stuck, model, ({"w": w / 4, "b": b}, x), backward=True)
    assert [part.label for part in judgement.parts if not part] == ["gradient of weights_b"]


def test_an_op_that_cannot_be_traced_is_named_with_its_line():
    with pytest.raises(ValueError, match=r"linalg.* at .*test_functions.py:\d+"):
        ulplab.judge(torch.eye(2), lambda a: torch.linalg.cholesky(a), torch.eye(2))
    with pytest.raises(ValueError, match="name or a formula"):
        ulplab.judge(np.ones(2), np.exp, np.ones(2))


def test_exact_and_tolerances_take_a_function():
    x, w = operands()
    assert ulplab.exact(rms_norm, (x, w)).equal(ulplab.exact("rms_norm", (x, w)))
    assert ulplab.exact(lambda x: x.sum(-1), x).shape == (8,)
    assert ulplab.tolerances(rms_norm, (x, w)).rtol < ulplab.tolerances(rms_norm_in_steps, (x, w)).rtol / 2


def test_an_audit_sweeps_an_elementwise_function():
    judgement = ulplab.audit(F.silu, lambda x: F.silu(x.float()).to(x.dtype), dtype=torch.bfloat16)
    assert (judgement.passed, judgement.count) == (True, 2**16)


def test_an_audit_draws_hard_rows_for_any_other():
    def unshifted(x):
        return x.exp() / x.exp().sum(-1, keepdim=True)

    assert ulplab.judge(unshifted, lambda x: x.softmax(-1), torch.randn(4, 50))
    assert not ulplab.audit(unshifted, lambda x: x.softmax(-1), torch.randn(4, 50))
    assert ulplab.audit(lambda x, w: F.rms_norm(x, w.shape, w, 1e-5), rms_norm, dtype=torch.bfloat16)


def test_an_audit_says_which_shapes_it_tried():
    layer = torch.nn.Linear(5, 3)
    assert ulplab.audit(layer, layer, dtype=torch.float32, shapes=(4, 5))
    with pytest.raises(RuntimeError, match="pass shapes"):
        ulplab.audit(layer, layer, dtype=torch.float32)
