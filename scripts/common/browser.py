"""Starts headless Chromium under Playwright."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Browser, sync_playwright

# Chrome comes first. Ubuntu lets it make its sandbox, and refuses that to the chromium on GitHub's runners.
PROGRAMS = ["google-chrome", "chromium", "chromium-browser"]
FLAGS = [
    "--disable-gpu",
    "--disable-lcd-text",
    "--disable-quic",
    # A page that does ask for the network is noticed, and reaches nothing.
    "--host-resolver-rules=MAP * ~NOTFOUND",
]


@contextmanager
def chromium(*, scrollbars: bool) -> Iterator[Browser]:
    """The Chromium on the PATH, or else the one that `playwright install chromium` has downloaded."""
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=next(filter(None, map(shutil.which, PROGRAMS)), None),
            args=FLAGS,
            ignore_default_args=["--hide-scrollbars"] if scrollbars else [],
            # Chromium will not start as root with its sandbox on.
            chromium_sandbox=os.geteuid() != 0,
        )
