"""The value of each of JAX's primitives."""

from . import elementwise, movement, reductions
from .equation import RULES, Equation

__all__ = ["RULES", "Equation"]
# Importing them has filled the table.
del elementwise, movement, reductions
