"""The JAX peers that are not compiled as they come. ulplab times a function as it is written."""

import jax

xlogy = jax.jit(jax.scipy.special.xlogy)
xlog1py = jax.jit(jax.scipy.special.xlog1py)
