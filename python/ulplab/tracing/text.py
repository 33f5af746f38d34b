"""Writes a trace as a formula."""

from collections import Counter
from collections.abc import Callable, Iterable

import numpy as np

from .naming import Names
from .traced import Traced, TraceError
from .value import SELECTIONS, Value, operand, rounded, where
from .views import in_groups, without_ones

# Python's levels of precedence.
_LEVELS = {"or": 1, "and": 2, "+": 4, "-": 4, "*": 5, "/": 5, "@": 5}
_LEVELS |= dict.fromkeys(["<", "<=", ">", ">=", "==", "!="], 3)
_SIGN, _ATOM = 6, 7
# A longer expression becomes a step of its own. That also keeps it within the language's limit on nesting.
_LONGEST = 90


def written(result: Value, dtype: str) -> Traced:
    shape, result = result.shape, _with_one_last_rounding(result, dtype)
    nodes = _in_order(result, lambda node: node.args)
    if refused := next((node for node in nodes if node.op == "refusal"), None):
        raise TraceError(refused.detail[0])
    if all(node.op != "operand" for node in nodes):
        # A formula needs an operand.
        return written(where(operand(np.array(True), "bool", "always"), result, 0), dtype)

    names, texts = Names(), dict[Value, tuple[str, int]]()
    leaves = [node for node in nodes if node.op == "operand"]
    leaves.sort(key=lambda leaf: (leaf.detail[2] is None, leaf.detail[2]))
    texts |= {leaf: (names.fresh(leaf.detail[1]), _ATOM) for leaf in leaves}
    uses, steps, known = Counter(arg for node in nodes for arg in node.args), list[str](), dict[str, str]()

    def as_step(text: str) -> tuple[str, int]:
        if text not in known:
            known[text] = names.fresh("t")
            steps.append(f"{known[text]} = {text}")
        return known[text], _ATOM

    for node in (node for node in nodes if node.op != "operand"):
        args = [texts[arg] for arg in node.args]
        if node.op == "mark" and node.detail == ("f32",) and dtype != "f64":
            # Every step may round to f32 anyway.
            text = args[0]
        elif dtype == "f64" and node.steps == "f32" and node.args and node.op not in SELECTIONS | {"mark"}:
            args = [
                arg if arg[0].isidentifier() or not own.args else as_step(arg[0])
                for arg, own in zip(args, node.args, strict=True)
            ]
            text = f"in_f32({_expression(node, args)[0]})", _ATOM
        else:
            text = _expression(node, args)
        is_step = node.args and node is not result and (uses[node] > 1 or len(text[0]) > _LONGEST)
        texts[node] = as_step(text[0]) if is_step and not text[0].isidentifier() else text

    # A bare name would be taken for a named reference.
    last = texts[result][0]
    last = f"positive({last})" if last.isidentifier() and not steps else last
    return Traced(
        text="; ".join([*steps, last]),
        operands={texts[leaf][0]: leaf.detail[0] for leaf in leaves},
        inputs={texts[leaf][0]: leaf.detail[2] for leaf in leaves if leaf.detail[2] is not None},
        shape=shape,
        dtype=dtype,
    )


def _in_order(root: Value, args_of: Callable[[Value], Iterable[Value]]) -> list[Value]:
    """Each node after its arguments. It does not recurse, since a loop in a reference makes a long chain."""
    order, seen, path = [], {root}, [(root, iter(args_of(root)))]
    while path:
        arg = next((arg for arg in path[-1][1] if arg not in seen), None)
        if arg is None:
            order.append(path.pop()[0])
        else:
            seen.add(arg)
            if arg.op == "cat":
                arg.args = in_groups(arg).args
            path.append((arg, iter(args_of(arg))))
    return order


def _with_one_last_rounding(result: Value, dtype: str) -> Value:
    """The lab budgets the rounding of the result apart, and knows it only as the last step. So it is moved there, past
    the steps that only select or move what has been rounded."""

    def passed(node: Value) -> tuple[Value, ...]:
        is_last = node.op == "mark" and node.detail == (dtype,)
        return node.args if is_last else node.chosen() if node.op in SELECTIONS else ()

    bare: dict[Value, Value] = {}
    for node in _in_order(result, passed):
        if node.op == "mark" and passed(node):
            bare[node] = bare[node.args[0]]
        elif any(bare[arg] is not arg for arg in passed(node)):
            args = [bare[arg] if arg in passed(node) else arg for arg in node.args]
            bare[node] = node.with_args(node.args[:1] + tuple(args[1:]) if node.op == "where" else args)
        else:
            bare[node] = node
    last = in_groups(bare[result]) if bare[result].op == "cat" else bare[result]
    if bare[result] is result or rounded(last, dtype) is last:
        return last
    return Value("mark", (last,), result.shape, (dtype,))


def _expression(node: Value, args: list[tuple[str, int]]) -> tuple[str, int]:
    """Its text, and the precedence of its last operator."""

    def within(place: int, level: int) -> str:
        return args[place][0] if args[place][1] >= level else f"({args[place][0]})"

    op, texts = node.op, [text for text, _ in args]
    if op == "number":
        return node.detail[0], _SIGN if node.detail[0].startswith("-") else _ATOM
    if level := _LEVELS.get(op):
        # Comparisons would chain.
        return f"{within(0, level + (level == 3))} {op} {within(1, level + 1)}", level
    if op == "neg":
        return f"-{within(0, _ATOM)}", _SIGN
    if op == "not":
        return f"~{within(0, _ATOM)}", _SIGN
    if op == "permute" and node.detail == (*range(node.rank - 2), node.rank - 1, node.rank - 2):
        return f"{within(0, _ATOM)}.T", _ATOM
    if op == "reshape":
        return _reshaped(texts[0], node.args[0].shape, node.shape), _ATOM
    if op == "mark":
        op = node.detail[0]
    elif op == "broadcast_to":
        texts.append(_integers(node.shape))
    elif op == "permute":
        texts.append(_integers(node.detail))
    elif op == "slice":
        axis, start, step = node.detail
        texts += map(str, [start, start + (node.shape[axis] - 1) * step + 1, step, axis - node.rank])
    elif op == "cat":
        texts = [f"({', '.join(texts)})", str(node.detail[0] - node.rank)]
    elif op == "gather":
        texts.append(str(node.detail[0]))
    elif node.detail and (node.detail[0] != (-1,) or len(texts) > 1):
        texts.insert(1, _integers(node.detail[0]))
    return f"{'sum' if op == 'pick' else op}({', '.join(texts)})", _ATOM


def _integers(integers: Iterable[int]) -> str:
    listed = ", ".join(map(str, integers))
    return f"({listed})" if "," in listed else listed


def _reshaped(text: str, before: tuple[int, ...], after: tuple[int, ...]) -> str:
    """Without sizes where it can be, since the diagnosis then works on a few rows."""
    if without_ones(before) != without_ones(after):
        return f"reshape({text}, {_integers(after)})"
    dropped, added, old, new = [], [], 0, 0
    while old < len(before) or new < len(after):
        if before[old : old + 1] == after[new : new + 1]:
            old, new = old + 1, new + 1
        elif before[old : old + 1] == (1,):
            dropped.append(old - len(before))
            old += 1
        else:
            added.append(new - len(after))
            new += 1
    for function, axes in [("squeeze", dropped), ("unsqueeze", added)]:
        text = f"{function}({text}, {_integers(axes)})" if axes else text
    return text
