"""What is checked when the kernel itself is given."""

import itertools

import jax
import jax.numpy as jnp
import pytest
import torch
from torch.nn import functional as F

import ulplab


def notes(judgement):
    return {finding.kind: finding.footnote for finding in judgement.findings}


def rms_norm(x, w):
    return x * torch.rsqrt(x.square().mean(-1, keepdim=True) + 1e-5) * w


def rms_norm_with_constant_scale(x, w):
    return x * torch.rsqrt(x.square().mean(-1, keepdim=True) + 1e-5).detach() * w


def test_a_kernel_that_works_in_place_leaves_the_inputs_alone():
    x = torch.randn(4, 8)
    before = x.clone()
    assert ulplab.judge(torch.exp_, "exp", x, backward=True)
    assert x.equal(before) and not x.requires_grad


def test_a_kernel_meets_the_inputs_own_strides():
    def ignoring_strides(x):
        return x.as_strided(x.shape, (x.shape[1], 1)).softmax(-1)

    x = torch.randn(8, 8)
    assert ulplab.judge(ignoring_strides, "softmax", x)
    judgement = ulplab.judge(ignoring_strides, "softmax", x.T)
    assert not judgement and "nondeterministic" not in notes(judgement)


def test_a_dict_goes_by_name_where_the_kernel_has_those_names():
    x, w = torch.randn(4, 8), torch.rand(8)
    assert ulplab.judge(rms_norm, "rms_norm", {"w": w, "x": x})
    assert ulplab.judge(torch.sub, "a - b", {"a": x, "b": w})
    assert ulplab.judge(lambda x, p: x * p["w"], "x * p_w", {"x": x, "p": {"w": w}}, backward=True).count == 72


def test_the_kernels_own_exception_comes_through():
    with pytest.raises(ZeroDivisionError):
        ulplab.judge(lambda x: 1 / 0, "exp", torch.ones(2))


def test_a_wrong_gradient_is_named():
    x, w = torch.randn(4, 64), torch.rand(64)
    assert len(ulplab.assert_accurate(rms_norm, "rms_norm", (x, w), backward=True).parts) == 3
    judgement = ulplab.judge(rms_norm_with_constant_scale, "rms_norm", (x, w), backward=True)
    assert [part.passed for part in judgement.parts] == [True, False, True]
    assert str(judgement).startswith("Beyond rounding: gradient of x, rms_norm, f32[4, 64]")
    assert ulplab.judge(rms_norm_with_constant_scale, "rms_norm", (x, w), backward=["w"])
    assert ulplab.judge(rms_norm_with_constant_scale, "rms_norm", (x, w.requires_grad_()), backward=True)


def test_a_missing_gradient_fails_even_under_no_grad():
    with torch.no_grad():
        assert ulplab.judge(torch.exp, "exp", torch.randn(8), backward=True)
        assert not ulplab.judge(lambda x: x.detach().exp(), "exp", torch.randn(8), backward=True)


def attention(q, k, v):
    return F.scaled_dot_product_attention(q, k, v)


@pytest.mark.parametrize(
    ("kernel", "reference", "shapes"),
    [
        (lambda x: x.sum(-1), "sum", [(5, 7)]),
        (lambda x: x.logsumexp(-1), "logsumexp", [(5, 7)]),
        (lambda x: x.softmax(-1), "softmax", [(5, 7)]),
        (lambda x, w, b: F.layer_norm(x, [7], w, b), "layer_norm", [(2, 5, 7), (7,), (7,)]),
        (torch.linalg.vecdot, "dot", [(5, 7), (5, 7)]),
        (torch.matmul, "matmul", [(2, 5, 7), (7, 3)]),
        (attention, "attention", [(2, 2, 5, 8)] * 3),
        (lambda x, y: F.silu(x) * y, "swiglu", [(5, 7), (7,)]),
        (lambda x, y: torch.xlogy(x, y.abs()), "xlogy(x, abs(y))", [(5, 1), (7,)]),
        (lambda x: (x.mean(-1), x.tanh()), ("mean(x)", "tanh(x)"), [(5, 7)]),
        (ulplab.kernels.matrix_exp, "matrix_exp", [(2, 3, 3)]),
    ],
)
def test_sound_gradients_pass_and_doubled_ones_fail(kernel, reference, shapes):
    inputs = [torch.randn(shape) for shape in shapes]
    ulplab.assert_accurate(kernel, reference, inputs, backward=True)
    doubled = ulplab.judge(lambda x, *rest: kernel(2 * x - x.detach(), *rest), reference, inputs, backward=True)
    assert not doubled and doubled.label.startswith("gradient of")


def test_integer_inputs_have_no_gradient():
    x, target = torch.randn(6, 9), torch.randint(9, [6])
    judgement = ulplab.assert_accurate(
        lambda x, target: F.cross_entropy(x, target, reduction="none"), "cross_entropy", (x, target), backward=True
    )
    assert [part.label for part in judgement.parts] == ["", "gradient of x"]


def test_gradients_of_jax_are_judged():
    x = jnp.linspace(-2, 2, 16)
    assert ulplab.judge(jax.jit(jnp.exp, donate_argnums=0), "exp", x, backward=True)
    assert ulplab.judge(lambda x: x * jax.lax.stop_gradient(x), "x * x", x, backward=True).label == "gradient of x"


def in_turns(*kernels):
    """A kernel that writes every result into the same memory."""
    turns, out = itertools.cycle(kernels), torch.empty(0)
    return lambda x: torch.mul(next(turns)(x), 1, out=out.resize_(0))


def forwards(x):
    return x.sum(-1)


def backwards(x):
    return x.flip(-1).sum(-1)


def test_another_order_of_a_sum_is_noted_and_fails_only_on_demand():
    x = torch.randn(16, 300)
    judgement = ulplab.assert_accurate(in_turns(forwards, backwards), "sum", x)
    assert notes(judgement) == {"nondeterministic": True}
    judgement = ulplab.judge(in_turns(forwards, backwards), "sum", x, deterministic=True)
    assert not judgement and notes(judgement) == {"nondeterministic": False}
    assert ulplab.judge(forwards, "sum", x, deterministic=True)


def test_a_kernel_that_is_right_only_at_first_fails():
    judgement = ulplab.judge(in_turns(forwards, lambda x: x[:, 1:].sum(-1)), "sum", torch.randn(16, 300))
    assert judgement.grade == "beyond_rounding" and notes(judgement)["nondeterministic"] is False


def test_a_gradient_that_is_right_only_at_first_fails():
    factors = itertools.cycle([1, 1.001])

    def kernel(x):
        if x.requires_grad:
            x.register_hook(lambda gradient: gradient * next(factors))
        return x * x

    judgement = ulplab.judge(kernel, "x * x", torch.randn(8), backward=True)
    assert (judgement.passed, judgement.label, notes(judgement)["nondeterministic"]) == (False, "gradient of x", False)


def test_an_order_that_depends_on_the_batch_is_noted_and_fails_only_on_demand():
    def kernel(a, b):
        return (a[:, None] * b.T).sum(-1) if len(a) > 1 else (a[:, None] * b.T).flip(-1).sum(-1)

    inputs = torch.randn(64, 64), torch.randn(64, 64)
    assert notes(ulplab.assert_accurate(kernel, "matmul", inputs)) == {"batch_dependent": True}
    assert not ulplab.judge(kernel, "matmul", inputs, batch_invariant=True)
    assert notes(ulplab.judge(kernel, "matmul", inputs, batch_invariant=False)) == {}
    assert ulplab.judge(rms_norm, "rms_norm", (inputs[0], torch.rand(64)), batch_invariant=True)


def test_a_kernel_that_is_wrong_for_one_row_fails():
    judgement = ulplab.judge(lambda x: x.softmax(-1) * (len(x) > 1), "softmax", torch.randn(4, 8))
    assert not judgement and notes(judgement)["batch_dependent"] is False


def test_a_kernel_that_mixes_its_rows_is_told_so():
    judgement = ulplab.judge(lambda x: x.exp() / x.exp().sum(), "softmax", torch.randn(4, 8))
    assert not judgement and notes(judgement)["batch_dependent"] is False


@pytest.mark.parametrize(
    ("kernel", "reference", "error"),
    [
        (lambda x: x.softmax(0), "softmax(x, axis=0)", ValueError),
        (lambda x: x.sum(), "sum(sum(x), axis=0)", ValueError),
        (lambda x: x.view(4, 8).softmax(-1), "softmax", RuntimeError),
    ],
)
def test_with_no_batch_to_try_only_a_demand_is_an_error(kernel, reference, error):
    x = torch.randn(4, 8)
    assert notes(ulplab.assert_accurate(kernel, reference, x)) == {}
    with pytest.raises(error):
        ulplab.judge(kernel, reference, x, batch_invariant=True)
