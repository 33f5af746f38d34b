"""The value of each ATen op. An op without a rule here is traced through PyTorch's decomposition, if it has one."""

from . import choices, complex_numbers, constants, elementwise, movement, norms, reductions, scatters, windows
from .call import COMPLEX_RULES, RULES, Call, Rule

__all__ = ["COMPLEX_RULES", "RULES", "Call", "Rule"]
# Importing them has filled the tables.
del choices, complex_numbers, constants, elementwise, movement, norms, reductions, scatters, windows
