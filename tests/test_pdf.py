"""Both PDF engines on the same pages."""

import base64
import http.server
import io
import logging
import re
import subprocess
import sys
import threading
import unicodedata

import pypdf
import pytest

from reportgen import ReportgenError
from reportgen.render.charts.canvas import Canvas
from reportgen.render.pdf import to_pdf
from samples import EXAMPLES, analyze, pdf_pages, sound

ENGINES = {"weasyprint": "WeasyPrint", "plutoprint": "cairo"}  # and the producer that each names
# No font has these: a symbol for private use, and two letters of a script that is long out of use.
SYMBOL, LETTERS = "\U0010fff0", "\U00018b00\U00018b01"
HIDE_PANGO = """
import cffi
load = cffi.FFI.dlopen
cffi.FFI.dlopen = lambda ffi, name, *flags: load(ffi, name.replace("pango", "absent"), *flags)
"""


@pytest.fixture(params=ENGINES)
def engine(request):
    return request.param


def picture(text):
    svg = f'<svg xmlns="http://www.w3.org/2000/svg" width="300" height="40"><text y="20">{text}</text></svg>'
    return svg.encode()


def chart(text):
    return f'<img src="data:image/svg+xml;base64,{base64.b64encode(picture(text)).decode()}">'


def producer(content):
    return pypdf.PdfReader(io.BytesIO(content)).metadata.producer


def letters(content):
    """Extraction is unsure of spaces, and gives ligatures and look-alikes."""
    return unicodedata.normalize("NFKC", "".join(pdf_pages(content))).replace(" ", "")


def test_both_engines_give_the_same_numbered_pages(stores, capfd):
    weasy, pluto = (pdf_pages(to_pdf(stores.to_html(), engine)) for engine in ENGINES)
    assert abs(len(weasy) - len(pluto)) <= 1 and len(weasy) > 2
    for pages in (weasy, pluto):
        assert stores.headline in pages[0]
        assert all(f"{number} / {len(pages)}" in page for number, page in enumerate(pages, 1))
    assert sorted(re.findall(r"\d", weasy[0])[:-1]) == sorted(re.findall(r"\d", pluto[0])[:-1])
    assert capfd.readouterr() == ("", "")


def test_the_option_chooses_the_engine_and_chinese_is_legible(engine):
    report = analyze(sound().rename(columns={"a": "面积"}), lang="zh", pdf_engine=engine)
    try:
        content = report.to_pdf()
    except ReportgenError:
        pytest.skip("no Chinese font is installed")
    assert producer(content).startswith(ENGINES[engine])
    assert report.headline in letters(content) and "面积" in letters(content)
    assert letters(to_pdf(chart("预测值"), engine)) == "预测值"


def test_only_a_word_wider_than_its_column_is_cut(engine):
    style = "font: 10px monospace; width: 19.5ch; overflow-wrap: break-word"
    page = f'<p style="{style}">aaaa bbbb <b>ccccc</b> (likely more) {"x" * 30}</p>'
    assert pdf_pages(to_pdf(page, engine))[0].split()[-4:] == ["(likely", "more)", "x" * 19, "x" * 11]


def test_nothing_is_fetched(engine, tmp_path):
    asked = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

    (image := tmp_path / "secret.svg").write_bytes(picture("secret"))
    (style := tmp_path / "secret.css").write_text("p::after { content: 'secret' }")
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        page = f"<p>shown</p>{chart('drawn')}"
        for address in (f"http://127.0.0.1:{server.server_port}/x", image.as_uri(), style.as_uri(), image):
            page += f'<link rel="stylesheet" href="{address}"><img src="{address}">'
            page += f"<style>@import '{address}'; @font-face {{ font-family: f; src: url({address}) }}"
            page += f"p {{ font-family: f, serif; background: url({address}) }}</style>"
            page += chart(f'</text><image width="300" height="40" href="{address}"/><text>')
        content = to_pdf(page, engine)
        server.shutdown()
    assert (asked, letters(content)) == ([], "showndrawn")


def test_a_symbol_without_a_font_gets_a_mark_and_a_key(engine):
    page = f"<p>é ✓ {SYMBOL}</p>{chart(SYMBOL + LETTERS[0])}"
    printed = letters(to_pdf(page, engine))
    assert all(part in printed for part in ("é✓[*2]", "[*2][*1]", "[*1]U+18B00", "[*2]U+10FFF0"))


def test_a_chart_is_drawn_whatever_its_labels_hold(engine):
    canvas = Canvas(200, 40, "#000")
    canvas.text(100, 20, "R&D <b>\uffff")
    assert "R&D<b>" in letters(to_pdf(canvas.svg("a > b"), engine))


def test_a_sign_in_the_screens_styles_needs_no_font(engine):
    page = f'<style media="screen">p::before {{ content: "{SYMBOL}" }}</style><p>shown'
    assert letters(to_pdf(page, engine)) == "shown"


def test_folds_are_open_on_paper(engine):
    assert pdf_pages(to_pdf("<details><summary>More</summary><p>inside</details>", engine)) == ["More inside"]


@pytest.mark.parametrize("page", [LETTERS, chart(LETTERS)], ids=["text", "chart"])
def test_a_script_without_a_font_is_a_message_whatever_is_logged(engine, page, caplog):
    with caplog.at_level(logging.ERROR), pytest.raises(ReportgenError, match=r"No installed font.*Noto Sans"):
        to_pdf(page, engine)


def test_the_hosts_log_gets_nothing(caplog):
    with caplog.at_level(logging.INFO):
        to_pdf("<p style='unknown: 1'>a")
        logging.getLogger("weasyprint").warning("the host's own")
    assert [r.message for r in caplog.records if r.name.startswith("weasyprint")] == ["the host's own"]


def test_the_first_pdfs_from_two_threads_leave_the_host_untouched():
    script = """
import sys, time, warnings
from concurrent.futures import ThreadPoolExecutor
from reportgen.render.pdf import to_pdf

stdout, filters, printed = sys.stdout, list(warnings.filters), 0
with ThreadPoolExecutor(2) as pool:
    pdfs = [pool.submit(to_pdf, "a") for _ in range(2)]
    while not all(pdf.done() for pdf in pdfs):
        print(printed := printed + 1)
        time.sleep(0.01)
assert sys.stdout is stdout and warnings.filters == filters and all(pdf.result() for pdf in pdfs)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    lines = done.stdout.split()
    assert lines and lines == [str(number) for number in range(1, len(lines) + 1)]


@pytest.fixture
def without_pango(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(HIDE_PANGO)
    return {"PYTHONPATH": str(tmp_path)}


def test_the_first_command_needs_no_pango(command, tmp_path, without_pango, stores):
    done = command("report", EXAMPLES / "stores.csv", "--target", "sales", env=without_pango)
    assert (done.returncode, done.stderr) == (0, "") and "WeasyPrint" not in done.stdout
    content = (tmp_path / "stores-report.pdf").read_bytes()
    assert producer(content).startswith(ENGINES["plutoprint"]) and stores.headline in pdf_pages(content)[0]


def test_weasyprint_by_name_says_how_to_get_pango(command, tmp_path, without_pango):
    arguments = ["--target", "sales", "--pdf-engine", "weasyprint"]
    done = command("report", EXAMPLES / "stores.csv", *arguments, env=without_pango)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1) and "get Pango" in done.stderr
    assert [path.suffix for path in tmp_path.glob("stores-report.*")] == [".html"]


def test_weasyprint_is_the_engine_wherever_it_loads():
    assert producer(to_pdf("a")).startswith(ENGINES["weasyprint"])
