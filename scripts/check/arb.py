"""Evaluates formulas with Arb's ball arithmetic, which shares no code with ulplab's intervals.

Each line of the input is a formula, x and y, with tabs between them. Each line of the output is the value to 60 digits,
or `unknown` where Arb cannot give so many. The test `exact_values_agree_with_arb` runs it.
"""

import ast
import operator
import sys
from collections.abc import Callable
from typing import Any

import flint

# Its type stubs lack many of the methods that are used here.
Ball: Any = flint.arb
DIGITS = 60
ACCURATE_BITS = 210
PRECISIONS = (320, 2560)
# No dtype comes near this, and MPFR's exponents end soon after.
LARGEST = Ball(2) ** 1100

OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
}

# Every other function is the method of that name.
FUNCTIONS: dict[str, Callable[..., Any]] = {
    "abs": abs,
    "exp2": lambda x: Ball(2) ** x,
    "exp10": lambda x: Ball(10) ** x,
    "log2": lambda x: x.log() / Ball(2).log(),
    "log10": lambda x: x.log() / Ball(10).log(),
    "cbrt": lambda x: x.sgn() * abs(x).root(3),
    "lgamma": lambda x: x.lgamma() if x > 0 else abs(x.gamma()).log(),
    "trigamma": lambda x: flint.acb(x).polygamma(1).real,
    "j0": lambda x: x.bessel_j(0),
    "j1": lambda x: x.bessel_j(1),
    "y0": lambda x: x.bessel_y(0),
    "y1": lambda x: x.bessel_y(1),
    "sinc": lambda x: x.sinc_pi(),
    "sigmoid": lambda x: 1 / (1 + (-x).exp()),
    "gelu": lambda x: x * (-x / Ball(2).sqrt()).erfc() / 2,
    "hypot": lambda x, y: (x * x + y * y).sqrt(),
    "atan2": Ball.atan2,
    "logaddexp": lambda x, y: (x.exp() + y.exp()).log(),
    "maximum": lambda x, y: x.max(y),
    "minimum": lambda x, y: x.min(y),
}


def evaluate(node: ast.expr, text: str, names: dict[str, Any]) -> Any:
    def of(child: ast.expr) -> Any:
        value = evaluate(child, text, names)
        # Arb carries on past a step that is undefined, and past MPFR's range.
        if not abs(value) < LARGEST or (not value.contains(0) and abs(value) * LARGEST < 1):
            raise ArithmeticError
        return value

    match node:
        case ast.Constant():
            # The decimal as it is written, and not the float that Python makes of it.
            return Ball(ast.get_source_segment(text, node))
        case ast.Name(id=name):
            return names[name]
        case ast.UnaryOp(op=op, operand=operand):
            return OPERATORS[type(op)](of(operand))
        case ast.BinOp(op=op, left=left, right=right):
            return OPERATORS[type(op)](of(left), of(right))
        case ast.Call(func=ast.Name(id=name), args=arguments):
            return (FUNCTIONS.get(name) or getattr(Ball, name))(*map(of, arguments))
    raise SyntaxError(f"cannot evaluate {ast.dump(node)}")


def value_of(text: str, x: float, y: float) -> str:
    for precision in PRECISIONS:
        flint.ctx.prec = precision
        names = {"x": Ball(x), "y": Ball(y), "pi": Ball.pi(), "e": Ball.const_e()}
        try:
            value = evaluate(ast.parse(text, mode="eval").body, text, names)
        except ArithmeticError:
            continue
        is_in_range = value.is_zero() or 1 / LARGEST < abs(value) < LARGEST
        if is_in_range and value.rel_accuracy_bits() >= ACCURATE_BITS:
            return str(value.mid().str(DIGITS, radius=False))
    return "unknown"


if __name__ == "__main__":
    for line in sys.stdin.read().splitlines():
        formula, x, y = line.split("\t")
        print(value_of(formula, float(x), float(y)))
