"""Measures exp in ulplab, PyTorch, NumPy and JAX, and rewrites docs/report.png with a part of their report."""

import sys
import tempfile
from pathlib import Path

from common.browser import chromium
from common.command import ROOT, build, ulplab

SUBJECTS = ["jax:jax.numpy.exp", "numpy:numpy.exp", "torch:torch.exp", "ulplab"]
WIDTH, FIRST_HEIGHT = 1280, 900
MOST_BYTES = 200_000
# The picture runs from the conclusion to the first charts.
HEIGHT = "Math.ceil(document.querySelector('section .tables').getBoundingClientRect().bottom) + 8"


def main() -> None:
    build()
    with tempfile.TemporaryDirectory() as folder:
        subjects = [word for subject in SUBJECTS for word in ["--subject", subject]]
        ulplab("report", "--op", "exp", "--dtype", "f32", *subjects, "--python", sys.executable, "--out", folder)
        with chromium(scrollbars=False) as browser:
            tab = browser.new_page(viewport={"width": WIDTH, "height": FIRST_HEIGHT}, color_scheme="light")
            tab.goto((Path(folder) / "index.html").as_uri())
            tab.set_viewport_size({"width": WIDTH, "height": tab.evaluate(HEIGHT)})
            picture = tab.screenshot()
    if len(picture) > MOST_BYTES:
        sys.exit(f"the picture has {len(picture):,} bytes, and may have {MOST_BYTES:,}")
    (ROOT / "docs" / "report.png").write_bytes(picture)


if __name__ == "__main__":
    main()
