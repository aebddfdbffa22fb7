"""The HTML in real headless Chromium."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest

import reportgen
from samples import EXAMPLES

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
QUIET = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
QUIET += " --disable-component-update --disable-sync"
# A frame gives the page an exact width, which a headless window does not.
PROBE = """<iframe width="%d" height="800" srcdoc="%s" onload="
const page = this.contentDocument, images = [...page.images];
document.body.textContent = JSON.stringify({
  overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
  images: images.length,
  broken: images.filter(image => !image.naturalWidth || !image.alt).length,
  links: [...page.querySelectorAll('nav a')].map(link => !!page.querySelector(link.getAttribute('href'))),
  fetched: this.contentWindow.performance.getEntriesByType('resource').length,
})"></iframe>"""


@pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")
@pytest.mark.parametrize("width", [360, 1280])
def test_the_page_fits_and_shows_every_chart_offline(width, tmp_path):
    report = reportgen.analyze(EXAMPLES / "campaigns.csv", target="orders")
    (tmp_path / "probe.html").write_text(PROBE % (width, html.escape(report.to_html())), encoding="utf-8")
    flags = QUIET.split() + ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    run = [
        CHROMIUM,
        *flags,
        f"--user-data-dir={tmp_path / 'profile'}",
        "--dump-dom",
        (tmp_path / "probe.html").as_uri(),
    ]
    shown = subprocess.run(run, capture_output=True, encoding="utf-8", timeout=90, check=True).stdout
    seen = json.loads(re.search(r'\{"overflow.*\}', shown)[0])
    assert (seen["overflow"], seen["broken"], seen["fetched"]) == (0, 0, 0)
    assert seen["images"] >= 8 and len(seen["links"]) >= 8 and all(seen["links"])
