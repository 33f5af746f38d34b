"""Where the pytest plugin hears of judgements. It imports nothing, so that it costs a run without any nothing."""

from collections.abc import Callable
from typing import Any

listeners: list[Callable[[Any], None]] = []
"""The last one is given each `Judgement` that is made."""
