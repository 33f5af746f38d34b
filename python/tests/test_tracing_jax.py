"""Functions of JAX as references."""

import inspect

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import ulplab

PLACES = np.array([2, 0, 2, 1])


def normal(*shape, dtype="float32"):
    return jnp.asarray(np.random.default_rng(0).standard_normal(shape).astype(dtype))


def pool(x, start, function):
    return lax.reduce_window(x, start, function, (1, 2, 3), (1, 2, 2), "SAME")


def scan(x):
    return lax.scan(lambda state, row: (state * jax.nn.sigmoid(row) + row, jnp.tanh(state)), x[0], x, reverse=True)[1]


FUNCTIONS = {
    "activations": lambda x: jax.nn.gelu(x) + jax.nn.elu(x) * jax.nn.softplus(x) - jax.nn.relu(x) * jax.nn.mish(x),
    "elementwise": lambda x: (
        jnp.clip(x, -1, 1) ** 3 + jnp.arctan2(x, 2) + jnp.round(3 * x) + jnp.abs(x) ** 1.5 + x % 0.7
    ),
    "reductions": lambda x: x.var(0) + x.max(0) * x.prod(0) + jax.nn.logsumexp(x, 0) + jnp.linalg.norm(x, axis=0),
    "scans": lambda x: x.cumsum(1) + lax.cumsum(x, 2, reverse=True) + x.cumprod(0) + lax.cummax(x, 1),
    "einsum": lambda x: jnp.einsum("bij,bkj->ikb", x, x).sum(0) @ x[:, 0] + jnp.vdot(x, x),
    "attention": lambda x: jax.nn.dot_product_attention(x[None], x[None] + 1, x[None] * 2, is_causal=True),
    "movement": lambda x: jnp.roll(jnp.tile(x.T[::-2, 1:], (2, 1, 1)), 1, 1) + jnp.stack(jnp.split(x, 3)).sum(),
    "padding": lambda x: lax.pad(jnp.pad(x, 1, "reflect"), 0.5, [(1, -1, 0), (0, 2, 1), (-1, 0, 2)]),
    "gathers": lambda x: (
        jnp.asarray(x)[PLACES][:, 1] * jnp.take_along_axis(x, x.argmax(1)[:, None], 1).sum(0) + x[PLACES, PLACES]
    ),
    "scatters": lambda x: x.at[PLACES].add(jnp.exp(x[0])).at[1, 2:].set(3 * x[0, 0]).at[PLACES, 0, 9].add(1.0),
    "slices": lambda x: lax.dynamic_update_slice(x, lax.dynamic_slice(x, (1, 5, 2), (2, 2, 3)) ** 2, (0, 1, 7)),
    "ranks": lambda x: lax.top_k(x, 3)[0] * jnp.sort(x)[..., :3],
    "convolution": lambda x: lax.conv_general_dilated(x, x[:2, :3, :3], (2,), [(1, 2)], (2,), (1,), None, 2),
    "pooling": lambda x: pool(x, 0.0, lax.add) * pool(x, -np.inf, lax.max),
    "control": lambda x: scan(lax.cond(x.sum() > -99, jax.jit(jnp.sin), jnp.cos, jax.checkpoint(jnp.exp)(x))),
    "masks": lambda x: jnp.where(jnp.tril(jnp.ones((6, 8), bool)) & (x > 0), x, jax.nn.one_hot(PLACES[:3], 8)[:, None]),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_and_its_gradient_are_within_their_trace_and_a_small_error_is_not(name):
    function, x = FUNCTIONS[name], normal(3, 6, 8)
    g = normal(*jax.eval_shape(function, x).shape)

    def with_gradient(x):
        result, pull_back = jax.vjp(function, x)
        return result, *pull_back(g)

    results = jax.jit(with_gradient)(x)
    ulplab.assert_accurate(results, with_gradient, x)
    wrong = ulplab.judge([np.asarray(result) * np.float32(1.001) for result in results], with_gradient, x)
    assert [part.grade for part in wrong.parts] == ["beyond_rounding"] * 2


def test_a_while_loop_is_unrolled():
    def newton(x):
        return lax.while_loop(lambda own: own[0] < 3, lambda own: (own[0] + 1, (own[1] + x / own[1]) / 2), (0, x))[1]

    x = jnp.exp(normal(50))
    assert ulplab.judge(newton(x), newton, x)
    assert not ulplab.judge(jnp.sqrt(x), newton, x)


def test_the_gradient_of_a_kernel_is_held_to_that_of_the_reference():
    @jax.custom_jvp
    def wrong(x):
        return jnp.tanh(x)

    wrong.defjvps(lambda tangent, y, x: tangent * (1 - y))
    assert ulplab.judge(jnp.tanh, lambda x: jnp.tanh(x), normal(50), backward=True)
    assert ulplab.judge(wrong, lambda x: jnp.tanh(x), normal(50), backward=True).label == "gradient of x"


def test_a_kernel_with_more_exact_constants_passes():
    x = normal(4000, dtype="bfloat16")

    def reference(x):
        return x * 0.7996

    assert ulplab.judge(reference(x), reference, x)
    assert ulplab.judge(reference(x.astype("float32")).astype("bfloat16"), reference, x)
    assert not ulplab.judge(x * 0.82, reference, x)


def this_line():
    return f"{__file__}:{inspect.currentframe().f_back.f_lineno}:"


@pytest.mark.parametrize(
    ("function", "line", "message"),
    [
        (lambda x: jax.scipy.special.erfinv(x / 9), this_line(), "erf_inv.* there is no rule"),
        (lambda x: x * jax.random.uniform(jax.random.key(0), x.shape), this_line(), "random"),
        (lambda x: x[(x * 1e-9 + 1).argmax(0)], this_line(), "argmax.* within rounding of each other"),
        (lambda x: x if x.sum() > 0 else -x, "", "as jax.jit could not"),
    ],
)
def test_what_cannot_be_traced_is_named_with_its_line(function, line, message):
    with pytest.raises(ulplab.TraceError, match=message) as raised:
        ulplab.judge(normal(4, 4), function, normal(4, 4))
    assert line in str(raised.value)
