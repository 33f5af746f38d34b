"""JAX's reductions and norms under jit, with the operands and defaults of the named references."""

from functools import partial

import jax
import jax.numpy as jnp

sum, mean, var, cumsum, logsumexp, softmax, log_softmax = (
    jax.jit(partial(function, axis=-1))
    for function in (jnp.sum, jnp.mean, jnp.var, jnp.cumsum, jax.nn.logsumexp, jax.nn.softmax, jax.nn.log_softmax)
)


@jax.jit
def layer_norm(x: jax.Array, w: jax.Array, b: jax.Array) -> jax.Array:
    return jax.nn.standardize(x, epsilon=1e-5) * w + b
