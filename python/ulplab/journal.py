"""Where the pytest plugin hears of judgements. It imports none of the lab, so the plugin loads at once."""

from collections.abc import Callable
from typing import Any

listeners: list[Callable[[Any], None]] = []
"""The last one is given each `Judgement` that is made."""
