"""Drives headless Chromium over its DevTools pipe, with the standard library alone."""

import base64
import json
import os
import select
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

NAMES = ["chromium", "chromium-browser", "google-chrome"]
FLAGS = [
    "--headless",
    "--remote-debugging-pipe",
    "--disable-gpu",
    "--disable-lcd-text",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    # A page that does ask for the network is noticed, and reaches nothing.
    "--host-resolver-rules=MAP * ~NOTFOUND",
]
PATIENCE_SECONDS = 60


class BrowserError(Exception):
    """Chromium is missing, has stopped, or refused a command."""


class Tab:
    """One page, and the events that it has sent since it was loaded."""

    def __init__(self, process: "subprocess.Popen[bytes]") -> None:
        assert process.stdin and process.stdout
        self.commands, self.replies = process.stdin, process.stdout
        self.unread = b""
        self.sent = 0
        self.events: list[dict[str, Any]] = []
        self.session: dict[str, str] = {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ["Page", "Network", "Runtime", "Log"]:
            self.call(f"{domain}.enable")

    def receive(self) -> Any:
        while b"\0" not in self.unread:
            is_ready = select.select([self.replies], [], [], PATIENCE_SECONDS)[0]
            if not (more := self.replies.read(1 << 20) if is_ready else b""):
                raise BrowserError("Chromium does not answer")
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method: str, **parameters: Any) -> Any:
        self.sent += 1
        command = {"id": self.sent, "method": method, "params": parameters, **self.session}
        self.commands.write(json.dumps(command).encode() + b"\0")
        while (reply := self.receive()).get("id") != self.sent:
            pass
        if "error" in reply:
            raise BrowserError(f"{method}: {reply['error']['message']}")
        return reply["result"]

    def load(self, page: Path, query: str = "", with_scripts: bool = True) -> None:
        self.call("Emulation.setScriptExecutionDisabled", value=not with_scripts)
        self.events.clear()
        self.call("Page.navigate", url=page.resolve().as_uri() + query)
        while all(event["method"] != "Page.loadEventFired" for event in self.events):
            self.receive()

    def resize(self, width: int, height: int = 900) -> None:
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)

    def prefer(self, scheme: str) -> None:
        self.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])

    def evaluate(self, expression: str) -> Any:
        reply = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        if "exceptionDetails" in reply:
            raise BrowserError(reply["result"]["description"])
        return reply["result"].get("value")

    def screenshot(self) -> bytes:
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])


@contextmanager
def open_tab() -> Iterator[Tab]:
    program = next(filter(None, map(shutil.which, NAMES)), None)
    if not program:
        raise BrowserError(f"install Chromium: the PATH has none of {', '.join(NAMES)}")
    # Chromium will not start as root with its sandbox on.
    flags = [*FLAGS, "--no-sandbox"] if os.geteuid() == 0 else FLAGS
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        # It takes commands on descriptor 3, and answers on 4.
        command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", program, *flags]
        command.append(f"--user-data-dir={profile}")
        pipe, environment = subprocess.PIPE, {**os.environ, "TMPDIR": profile}
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, bufsize=0, env=environment) as process:
            try:
                yield Tab(process)
            finally:
                process.terminate()
