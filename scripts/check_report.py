"""Opens reports or history pages in headless Chromium, wide and narrow, light and dark, and lists their defects."""

import argparse
import importlib.util
import os
import sys
from pathlib import Path

# Any Python may start this script: one that lacks Playwright hands over to an environment that has it.
if not importlib.util.find_spec("playwright"):
    launcher = Path(__file__).parent / "env" / "with-playwright"
    os.execv(launcher, [str(launcher), "python", *sys.argv])

from playwright.sync_api import Browser, Error, Page, Request

from common.browser import chromium

CHECKS = (Path(__file__).parent / "check" / "report.js").read_text(encoding="utf-8")
WIDE, NARROW, HEIGHT = 1300, 390, 900
PATIENCE_MS = 60_000
# How many defects of one kind are printed.
LISTED = 5


def run_check(tab: Page, name: str) -> list[str]:
    """The defects that a function of check/report.js finds."""
    found: list[str] = tab.evaluate(f"() => {{ {CHECKS}\nreturn {name}(); }}")
    return found


def watch_traffic(tab: Page, address: str) -> list[str]:
    """A list that collects the tab's requests and errors. A request that the page's policy blocks is an error."""
    seen: list[str] = []

    def note_request(request: Request) -> None:
        if request.url != address and not request.url.startswith("data:"):
            seen.append(f"it asks for {request.url}")

    tab.on("request", note_request)
    tab.on("websocket", lambda socket: seen.append(f"it connects to {socket.url}"))
    tab.on("console", lambda message: seen.append(message.text) if message.type == "error" else None)
    tab.on("pageerror", lambda error: seen.append(error.stack or error.message))
    return seen


def defects(browser: Browser, page: Path) -> dict[str, list[str]]:
    address = page.resolve().as_uri()
    found = {}
    with browser.new_page(viewport={"width": NARROW, "height": HEIGHT}) as tab:
        traffic = watch_traffic(tab, address)
        tab.goto(address, timeout=PATIENCE_MS)
        for width in [NARROW, WIDE]:
            tab.set_viewport_size({"width": width, "height": HEIGHT})
            found[f"labels at {width} px"] = run_check(tab, "clashingLabels")
            found[f"overflow at {width} px"] = run_check(tab, "pageOverflow")
            found[f"figures at {width} px"] = run_check(tab, "hiddenFigures")
            found[f"filters at {width} px"] = run_check(tab, "faultyFilters")
        found[f"tables at {WIDE} px"] = run_check(tab, "scrollingTables")
        found["access"] = run_check(tab, "unreachableParts")
        for scheme in ("dark", "light"):
            tab.emulate_media(color_scheme=scheme)
            found[f"contrast in {scheme}"] = run_check(tab, "faintText")
        found["requests and errors"] = traffic
    with browser.new_page(viewport={"width": WIDE, "height": HEIGHT}, java_script_enabled=False) as tab:
        tab.goto(address, timeout=PATIENCE_MS)
        found["without scripts"] = run_check(tab, "needsScripts")
    return {kind: texts for kind, texts in found.items() if texts}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", type=Path, nargs="+", metavar="PAGE", help="an HTML file, or a report's folder")
    pages = [path / "index.html" if path.is_dir() else path for path in parser.parse_args().paths]
    if absent := [page for page in pages if not page.is_file()]:
        parser.error(f"there is no page at {absent[0]}")
    try:
        with chromium(scrollbars=True) as browser:
            outcomes = [defects(browser, page) for page in pages]
    except Error as error:
        print(f"cannot drive the browser: {error}", file=sys.stderr)
        return 2
    for page, found in zip(pages, outcomes, strict=True):
        print(f"{page}: {'FAILS' if found else 'passes'}")
        for kind, texts in found.items():
            print(f"  {kind}: {len(texts)}", *(f"    {text}" for text in texts[:LISTED]), sep="\n")
    return 1 if any(outcomes) else 0


if __name__ == "__main__":
    sys.exit(main())
