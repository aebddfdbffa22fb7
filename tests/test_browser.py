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
const page = this.contentDocument;
page.querySelectorAll('details').forEach(fold => fold.open = true);
const ink = page.querySelector('figure text'), images = [...page.querySelectorAll('figure svg')];
document.body.textContent = JSON.stringify({
  overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
  images: images.length,
  clipped: images.flatMap(image => [...image.querySelectorAll('text')].filter(text => {
    const own = text.getBoundingClientRect(), box = image.getBoundingClientRect();
    return own.left < box.left - 2 || own.right > box.right + 2 || own.bottom > box.bottom + 2;
  })).map(text => text.textContent),
  shades: [getComputedStyle(page.documentElement).backgroundColor, getComputedStyle(ink).fill]
    .map(color => +color.match(/[0-9]+/)[0]),
  broken: images.filter(image => !image.getBBox().width || !image.getAttribute('aria-label')).length,
  links: [...page.querySelectorAll('nav a')].map(link => !!page.querySelector(link.getAttribute('href'))),
  fetched: this.contentWindow.performance.getEntriesByType('resource').length,
})"></iframe>"""


@pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")
@pytest.mark.parametrize(("width", "is_dark"), [(360, False), (1280, True)])
def test_the_page_fits_and_shows_every_chart_offline(width, is_dark, tmp_path):
    report = reportgen.analyze(EXAMPLES / "campaigns.csv", target="orders")
    (tmp_path / "probe.html").write_text(PROBE % (width, html.escape(report.to_html())), encoding="utf-8")
    flags = QUIET.split() + ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    flags += ["--blink-settings=preferredColorScheme=0"] * is_dark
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
    assert seen["clipped"] == []
    paper, ink = seen["shades"]
    assert ink - paper > 100 if is_dark else paper - ink > 100
    assert seen["images"] >= 8 and len(seen["links"]) >= 8 and all(seen["links"])
