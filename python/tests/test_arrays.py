"""Every kind of array reaches the lab with its own values."""

import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
import torch

import ulplab

FLOATS = ["float8_e4m3fn", "float8_e5m2", "float8_e4m3fnuz", "float8_e5m2fnuz", "bfloat16", "float16", "float32"]
MAKERS = {
    "torch": lambda values, name: torch.tensor(values).to(getattr(torch, name)),
    "numpy": lambda values, name: np.array(values).astype(getattr(ml_dtypes, name, name)),
    "jax": lambda values, name: jnp.array(values).astype(getattr(jnp, name)),
}


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
def test_each_dtype_of_each_library_goes_in_and_comes_out(make, dtype):
    x, right, wrong = (make(values, dtype) for values in ([0.5, -2.0, 4.0], [2.0, -0.5, 0.25], [2.0, -0.5, 0.5]))
    assert ulplab.judge(right, "reciprocal", x).grade == "correctly_rounded"
    assert ulplab.judge(wrong, "reciprocal", x).worst_index == (2,)
    for result in ulplab.exact("reciprocal", x), ulplab.kernels.reciprocal(x):
        assert (type(result), result.dtype, result.tolist()) == (type(x), x.dtype, right.tolist())


TORCH_VIEWS = {
    "transposed": lambda x: x.T,
    "stepped": lambda x: x[1:, ::2],
    "expanded": lambda x: x[:1].expand(3, -1),
    "one element with stride 0": lambda x: x[0, 0].expand(1, 1),
    "no axis": lambda x: x[1, 2],
    "lazily negated": lambda x: torch.complex(x, x).conj().imag,
    "requires a gradient": lambda x: x.requires_grad_() * 2,
    "parameter": torch.nn.Parameter,
}


@pytest.mark.parametrize("view", TORCH_VIEWS.values(), ids=TORCH_VIEWS)
def test_a_view_of_a_tensor_has_its_own_values(view):
    x = view(torch.arange(1.0, 13).reshape(3, 4))
    assert ulplab.exact("x + 1", x).tolist() == (x + 1).tolist()
    assert ulplab.judge(lambda x: x + 1, "x + 1", x).grade == "correctly_rounded"


NUMPY_VIEWS = {
    "reversed": lambda x: x[::-1, ::-2],
    "column-major": np.asfortranarray,
    "broadcast": lambda x: np.broadcast_to(x[:1], (3, 4)),
    "big-endian": lambda x: x.astype(">f4"),
    "unaligned and read-only": lambda x: np.frombuffer(b"\0" + x.tobytes(), np.float32, offset=1),
    "scalar": lambda x: x[1, 2],
}


@pytest.mark.parametrize("view", NUMPY_VIEWS.values(), ids=NUMPY_VIEWS)
def test_a_view_of_a_numpy_array_has_its_own_values(view):
    x = view(np.arange(1, 13, dtype=np.float32).reshape(3, 4))
    assert ulplab.exact("x + 1", x).tolist() == (x + 1).tolist()
    assert ulplab.kernels.reciprocal(x).tolist() == (1 / x).tolist()
    assert ulplab.judge(lambda x: x + 1, "x + 1", x).grade == "correctly_rounded"


def test_a_lazily_conjugated_tensor_is_conjugated():
    z = torch.tensor([2j]).conj()
    assert ulplab.exact("reciprocal", z).tolist() == [0.5j]


def test_a_gradient_that_pytorch_knows_to_be_zero_has_no_memory_but_is_read():
    assert ulplab.judge(torch.sgn, "sign(x)", torch.randn(8), backward=True).count == 16


def test_a_python_number_is_exact_and_widens_nothing():
    x = torch.tensor([3.0]).bfloat16()
    result = ulplab.exact("x * a + n", {"x": x, "a": 1 / 3, "n": 2})
    assert (result.dtype, result.tolist()) == (torch.bfloat16, [3.0])


@pytest.mark.parametrize(
    ("x", "cause"),
    [
        (lambda: torch.ones(3, device="meta"), "meta device"),
        (lambda: torch.ones(3).to_sparse(), "sparse"),
        (lambda: np.ma.masked_array([1.0], [True]), "masked"),
        (lambda: np.array(["1"]), "dtype"),
        (lambda: np.array([None]), "dtype"),
        (lambda: [1.0, 2.0], "no input is an array"),
    ],
)
def test_what_has_no_values_is_refused(x, cause):
    with pytest.raises(TypeError, match=cause):
        ulplab.judge(torch.ones(3), "exp", (x(),))


def test_jax_is_not_left_to_round_a_result_or_to_trace_the_lab():
    with pytest.raises(TypeError, match="jax_enable_x64"):
        ulplab.exact("exp", jnp.ones(2), dtype="f64")
    with pytest.raises(TypeError, match="inside jit"):
        jax.jit(ulplab.kernels.exp)(jnp.ones(2))
