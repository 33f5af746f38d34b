"""What the lab found."""

import functools
import json
import math
import os
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias, cast

from . import _native, journal

Grade: TypeAlias = Literal["correctly_rounded", "rounding", "beyond_rounding", "inconclusive"]


@dataclass(frozen=True)
class Finding:
    """A cause of errors, or the place where they lie."""

    kind: str
    """Such as `narrow_intermediate` or `region`."""
    detail: str
    footnote: bool
    """Whether it is harmless, and does not count against the grade."""


@functools.cache
def _private_folder() -> str:
    return tempfile.mkdtemp(prefix="ulplab-")


class Judgement:
    """One verdict on all of a kernel's results and gradients. It is true if it passed, and `str` explains it."""

    def __init__(self, parts: Sequence[_native.Part]) -> None:
        self._parts = list(parts)
        self._whole = _native.Judgement(self._parts)
        self._deciding = self._whole.deciding

    @property
    def passed(self) -> bool:
        return self._whole.passed

    @property
    def grade(self) -> Grade:
        """That of the worst part."""
        return cast(Grade, self._whole.grade)

    @property
    def parts(self) -> list["Judgement"]:
        """One for each result, and then one for each gradient."""
        return [Judgement([part]) for part in self._parts]

    @property
    def label(self) -> str:
        """Which part is the worst, such as `gradient of w`. It is empty for a kernel's only result."""
        return self._deciding.label

    @property
    def step_bits(self) -> int | None:
        """The precision at which the reference's steps would explain the errors of the worst part."""
        return self._deciding.step_bits

    @property
    def worst_index(self) -> tuple[int, ...] | None:
        """The element of the worst part that is furthest beyond rounding, if any is."""
        index = self._deciding.worst_index
        return None if index is None else tuple(index)

    @property
    def max_ulp(self) -> float:
        """The largest error of a finite result."""
        return max(part.max_ulp for part in self._parts)

    @property
    def count(self) -> int:
        """How many elements were judged."""
        return sum(part.count for part in self._parts)

    @property
    def beyond_rounding(self) -> int:
        """How many of them are beyond rounding."""
        return sum(part.beyond_rounding for part in self._parts)

    @property
    def allowance_used(self) -> float | None:
        """The largest share of an element's allowance that its error takes. Above 1 is beyond rounding."""
        return max((part.allowance_used for part in self._parts if part.allowance_used is not None), default=None)

    @property
    def findings(self) -> list[Finding]:
        """Those of the worst part come first."""
        found = (Finding(*finding) for part in [self._deciding, *self._parts] for finding in part.findings)
        return list(dict.fromkeys(found))

    @property
    def scale_rule(self) -> str | None:
        """The rule that a quantiser's scales follow, if any does. Of several that fit, it is the one held to."""
        found = json.loads(self.record()).get("quantization", {})
        fitting: list[str] = found.get("fitting_rules", [])
        return found["scale_rule"] if found.get("scale_rule") in fitting else next(iter(fitting), None)

    @property
    def signal_to_noise(self) -> dict[str, float]:
        """In dB, with block formats: what the `quantization` costs, and what the `kernel` adds, as far as known."""
        record = json.loads(self.record())
        ratios = [
            each for each in record.get("signal_to_noise", []) if "quantization" in record or "operand" not in each
        ]
        return {each["noise"]: math.inf if each["db"] is None else each["db"] for each in ratios}

    def record(self, subject: str = "kernel") -> str:
        """All figures of the worst part as JSON, in the form of a record in a results file."""
        return self._deciding.record_for(subject)

    @functools.cached_property
    def _text(self) -> str:
        if not self._whole.has_replay:
            return self._whole.text(None)
        return self._whole.text(Path(os.environ.get("ULPLAB_REPLAYS") or _private_folder()).absolute())

    def __str__(self) -> str:
        """Ten lines or fewer. The first call saves a failure's replay."""
        return self._text

    def __repr__(self) -> str:
        kinds = "".join(f", {kind}" for kind in dict.fromkeys(finding.kind for finding in self.findings))
        return f"<Judgement: {'passed' if self else 'failed'}, {self.grade}, max_ulp={self.max_ulp:.3g}{kinds}>"

    def __bool__(self) -> bool:
        return self.passed


def reported(parts: Sequence[_native.Part]) -> Judgement:
    """The judgement that a public call returns. The pytest plugin hears of it."""
    judgement = Judgement(parts)
    for listener in journal.listeners[-1:]:
        listener(judgement)
    return judgement


def asserted(judgement: Judgement) -> Judgement:
    __tracebackhide__ = True
    if not judgement.passed:
        raise AssertionError(str(judgement))
    return judgement
