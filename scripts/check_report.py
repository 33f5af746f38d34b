"""Opens reports or history pages in headless Chromium, wide and narrow, light and dark, and lists their defects."""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

from browser import BrowserError, Tab, open_tab

CHECKS = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")
WIDE, NARROW = 1300, 390
# How many defects of one kind are printed.
LISTED = 5


def traffic(tab: Tab, page: Path) -> Iterator[str]:
    """Requests and errors. A request that the page's own policy blocks shows as an error."""
    for event in tab.events:
        match event["method"], event["params"]:
            case "Network.requestWillBeSent", {"request": {"url": url}}:
                if url != page.resolve().as_uri() and not url.startswith("data:"):
                    yield f"it asks for {url}"
            case "Network.webSocketCreated", {"url": url}:
                yield f"it connects to {url}"
            case "Log.entryAdded", {"entry": {"level": "error", "text": text}}:
                yield text
            case "Runtime.exceptionThrown", {"exceptionDetails": {"exception": {"description": text}}}:
                yield text


def defects(tab: Tab, page: Path) -> dict[str, list[str]]:
    found = {}
    tab.resize(NARROW)
    tab.load(page)
    tab.evaluate(CHECKS)
    for width in [NARROW, WIDE]:
        tab.resize(width)
        found[f"labels at {width} px"] = tab.evaluate("clashingLabels()")
        found[f"overflow at {width} px"] = tab.evaluate("pageOverflow()")
        found[f"filters at {width} px"] = tab.evaluate("faultyFilters()")
    found[f"tables at {WIDE} px"] = tab.evaluate("scrollingTables()")
    for scheme in ["dark", "light"]:
        tab.prefer(scheme)
        found[f"contrast in {scheme}"] = tab.evaluate("faintText()")
    found["requests and errors"] = list(traffic(tab, page))
    tab.load(page, with_scripts=False)
    tab.evaluate(CHECKS)
    found["without scripts"] = tab.evaluate("needsScripts()")
    return {kind: texts for kind, texts in found.items() if texts}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", type=Path, nargs="+", metavar="PAGE", help="an HTML file, or a report's folder")
    pages = [path / "index.html" if path.is_dir() else path for path in parser.parse_args().paths]
    if absent := [page for page in pages if not page.is_file()]:
        parser.error(f"there is no page at {absent[0]}")
    try:
        with open_tab() as tab:
            outcomes = [defects(tab, page) for page in pages]
    except (BrowserError, BrokenPipeError) as error:
        print(f"cannot drive the browser: {error}", file=sys.stderr)
        return 2
    for page, found in zip(pages, outcomes, strict=True):
        print(f"{page}: {'FAILS' if found else 'passes'}")
        for kind, texts in found.items():
            print(f"  {kind}: {len(texts)}", *(f"    {text}" for text in texts[:LISTED]), sep="\n")
    return 1 if any(outcomes) else 0


if __name__ == "__main__":
    sys.exit(main())
