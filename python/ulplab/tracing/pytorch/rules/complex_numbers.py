"""The few ops on complex tensors that rotary embeddings use. The last axis of such a value holds its two parts."""

from ...value import Term, Value, apply, broadcast, number
from ...views import joined, reshape, sliced
from .call import COMPLEX_RULES, Call, rule


def _parts(call: Call, term: Term | complex) -> tuple[Value, Value]:
    if not isinstance(term, Value):
        return number(term.real), number(term.imag)
    if not call.tensor(term).is_complex():
        return term, number(0)
    real, imaginary = (reshape(sliced(term, term.rank - 1, part, 1), term.shape[:-1]) for part in (0, 1))
    return real, imaginary


def _whole(call: Call, *parts: Value) -> Value:
    if not call.results[0].is_complex():
        return parts[0]
    return joined([reshape(broadcast(part, call.shape), (*call.shape, 1)) for part in parts], len(call.shape))


@rule("complex", COMPLEX_RULES)
def _complex(call: Call, real: Value, imaginary: Value) -> Value:
    return _whole(call, real, imaginary)


@rule("polar", COMPLEX_RULES)
def _polar(call: Call, size: Value, angle: Value) -> Value:
    return _whole(call, size * apply("cos", angle), size * apply("sin", angle))


@rule("mul", COMPLEX_RULES)
def _multiply(call: Call, x: Term, y: Term) -> Value:
    (a, b), (c, d) = _parts(call, x), _parts(call, y)
    return _whole(call, a * c - b * d, a * d + b * c)


@rule("clone _to_copy", COMPLEX_RULES)
def _cast(call: Call, x: Value, dtype: object = None) -> Value:
    return _whole(call, *_parts(call, x))


@rule("copy", COMPLEX_RULES)
def _copy(call: Call, _: Value, source: Value) -> Value:
    return _cast(call, source)
