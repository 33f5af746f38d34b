"""Makes a comparison with a planted bug, a failing report and a history that regresses, and reads them in Chromium.

Run it as `scripts/env/with-playwright python scripts/check/pages.py PROGRAM FOLDER`. The folder gets the pages and
their screenshots.
"""

import argparse
import json
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from playwright.sync_api import Page, expect

from check_report import HEIGHT, NARROW, WIDE, defects
from common.browser import chromium

GELUS = [f"c:./pages.so:{name}" for name in ["by_erf", "in_steps", "by_erfc"]]
COMMITS = 40
BENCHMARKS: dict[str, Callable[[int], float]] = {
    "steady": lambda commit: 100 + commit % 3,
    "mended": lambda commit: 400 if commit < COMMITS // 2 else 100,
    "drifting": lambda commit: 100 * 1.02**commit,
    "regressed": lambda commit: 300 if commit == COMMITS - 1 else 100,
}


def history_line(commit: int) -> str:
    machine = {"name": "", "cpu": "A processor", "isa": "avx2", "cores": 2, "platform": "linux"}
    times = [{"id": name, "ns": ns(commit), "interval": [ns(commit)] * 2} for name, ns in BENCHMARKS.items()]
    run = {"format": 1, "commit": f"c{commit}", "commit_time": commit, "date": "", "toolchain": ""}
    return json.dumps({**run, "machine": machine, "benchmarks": times}) + "\n"


def make_pages(program: Path, folder: Path) -> None:
    def run(status: int, *command: str | Path) -> None:
        done = subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL, check=False)
        if done.returncode != status:
            sys.exit(f"{command} exited with {done.returncode}, not {status}")

    run(0, "cc", "-O2", "-shared", "-fPIC", Path(__file__).resolve().with_suffix(".c"), "-o", "pages.so", "-lm")
    subjects = [f"--subject={subject}" for subject in GELUS]
    run(0, program, "report", "--op=gelu", "--dtype=bf16", *subjects, "--out=comparison")
    scaling = ["--op=x / max(abs(x))", "--dtype=f32", "--subject=c-tensor:./pages.so:scaled", "--shape=32,256"]
    run(1, program, "report", *scaling, "--require=rounding", "--out=failure")
    (folder / "perf-history.jsonl").write_text("".join(map(history_line, range(COMMITS))), encoding="utf-8")
    run(0, program, "perf", "history")


def read_comparison(tab: Page) -> None:
    sound, broken, best = GELUS
    expect(tab).to_have_title("gelu in bf16: 3 subjects compared")
    expect(tab.locator(".conclusion")).to_contain_text(f"For gelu in bf16, {best} is the most accurate")
    expect(tab.locator(".conclusion")).to_contain_text(f"{broken} is beyond rounding.")
    expect(tab.locator("article:has(.finding)")).to_have_attribute("data-subject", broken)
    expect(tab.locator(".stacked tr:has(td)")).to_have_count(3)
    expect(tab.locator(".key")).not_to_contain_text("matrix")

    tab.keyboard.press("Tab")
    expect(tab.get_by_role("link", name="Skip to the results")).to_be_in_viewport()
    tab.locator(f'.matrix a[data-subject="{best}"]').click()
    expect(tab.locator(":target")).to_have_attribute("data-subject", best)
    tab.locator(":target code").first.focus()
    if (selected := tab.evaluate("String(getSelection())")) != f"ulplab audit gelu --subject {best} --dtype bf16":
        raise AssertionError(f"the keyboard selects {selected!r}")

    tab.locator("select[name=subject]").select_option(sound)
    expect(tab.locator("article:visible")).to_have_count(1)
    tab.go_back()
    expect(tab.locator("article:visible")).to_have_count(3)
    expect(tab.locator("select[name=subject]")).to_have_value("")


def read_failure(tab: Page) -> None:
    expect(tab.locator(".headline.fault")).to_have_text("1 of 1 audit FAILS. 1 is beyond rounding.")
    chart = tab.get_by_role("img", name="Error over allowance, by position")
    # The hottest cells, as shares of the chart's grid: its left, right, top and bottom.
    tile = chart.evaluate("""chart => {
        const boxes = (selector) => [...chart.querySelectorAll(selector)].map((cell) => cell.getBBox());
        const edges = (all) => [
            Math.min(...all.map((box) => box.x)), Math.max(...all.map((box) => box.x + box.width)),
            Math.min(...all.map((box) => box.y)), Math.max(...all.map((box) => box.y + box.height)),
        ];
        const [[left, right, top, bottom], hot] = [edges(boxes("rect")), edges(boxes('rect[fill="#AA143C"]'))];
        return hot.map((edge, side) => side < 2 ? (edge - left) / (right - left) : (edge - top) / (bottom - top));
    }""")
    if any(abs(found - wanted) > 0.02 for found, wanted in zip(tile, [7 / 8, 1, 1 / 4, 1 / 2], strict=True)):
        raise AssertionError(f"the bad tile is drawn at {tile}")


def read_history(tab: Page) -> None:
    expect(tab).to_have_title("Speed of regressed and 3 more up to c39")
    expect(tab.locator("header")).to_contain_text("The newest commit, c39, is suspect: regressed is at +200.0 %")
    expect(tab.locator("#changes tbody tr")).to_contain_text(
        ["its last run looks slower", "drifts slower, +2.0 % a commit", "a step faster"]
    )
    timeline = tab.locator(".timeline").nth(1)
    line = timeline.locator('[stroke="#DDDDDD"]').first.evaluate("line => line.getBoundingClientRect().toJSON()")
    tab.mouse.move(line["left"] + line["width"] * 10.5 / COMMITS, line["top"] - 20)
    expect(timeline.locator("output")).to_have_text("c10: 122 ns")


READERS = {
    "comparison/index.html": read_comparison,
    "failure/index.html": read_failure,
    "perf-history.html": read_history,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    folder = arguments.folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    make_pages(arguments.program.resolve(), folder)
    found: dict[str, list[str]] = {}
    with chromium(scrollbars=True) as browser:
        for name, read in READERS.items():
            with browser.new_page() as tab:
                tab.goto((folder / name).as_uri())
                for width in [NARROW, WIDE]:
                    tab.set_viewport_size({"width": width, "height": HEIGHT})
                    tab.screenshot(path=(folder / name).with_suffix(f".{width}.png"), full_page=True)
                read(tab)
            found |= {f"{name}, {kind}": texts for kind, texts in defects(browser, folder / name).items()}
    print(json.dumps(found, indent=2) if found else "The three pages say what they should.")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
