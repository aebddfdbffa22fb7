"""Batches on local processes, and on a real Dask cluster on loopback."""

import io
import json
import os
import pickle
import subprocess
import sys
import time
from pathlib import PurePath
from urllib.parse import unquote

import distributed
import numpy as np
import pandas as pd
import psutil
import pytest

import reportgen
from reportgen import ReportgenError, analyze_many
from reportgen.batch.jobs import Job
from reportgen.batch.worker import run_job
from reportgen.settings import Settings
from reportgen.table import load_table
from samples import EXAMPLES, analyze, pdf_pages, sound


def write(folder, names):
    for seed, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        sound(120, seed).to_csv(folder / name, index=False)


def reports(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*-report.*")}


def test_a_bad_table_is_listed_and_the_rest_go_on(command, tmp_path):
    write(tmp_path, ["in/2025/sales.csv", "in/2026/sales.csv", "in/other.csv"])
    (tmp_path / "in/bad.csv").write_text("a,b\n1,2\n")
    (tmp_path / "r.toml").write_text('target = "y"\n[tables."other.csv"]\ntarget = "a"')
    done = command("batch", "in/**/*.csv", "--config", "r.toml", "-o", "out")
    assert done.returncode == 1 and "bad.csv" in done.stdout
    summary = pd.read_csv(tmp_path / "out/summary.csv", index_col="name")
    assert summary.index[0] == "bad.csv" and "no column 'y'" in summary.error["bad.csv"]
    assert dict(summary.target[1:]) == {"2025/sales.csv": "y", "2026/sales.csv": "y", "other.csv": "a"}
    index = (tmp_path / "out/index.html").read_text("utf-8")
    assert len(reports(tmp_path / "out")) == 6 and all(
        f'"./{name}"' in index for name in reports(tmp_path / "out")
    )
    assert str(tmp_path) not in index


def test_a_rerun_skips_what_is_finished_and_never_reads_its_own_output(tmp_path):
    write(tmp_path, ["a.csv", "b.csv", "c.csv"])

    def redone(**options):
        before = {path: path.stat().st_mtime_ns for path in tmp_path.glob("*.json")}
        assert len(analyze_many(tmp_path, "y", out=tmp_path, format="json,xlsx", jobs=1, **options)) == 3
        return sorted(
            path.name[0] for path in tmp_path.glob("*.json") if before.get(path) != path.stat().st_mtime_ns
        )

    assert redone() == ["a", "b", "c"]
    (tmp_path / "c.csv").touch()
    assert redone() == []
    sound(130).to_csv(tmp_path / "a.csv", index=False)
    (tmp_path / "b-report.xlsx").unlink()
    assert redone() == ["a", "b"]
    assert redone(seed=1) == redone(seed=1, force=True) == ["a", "b", "c"]


def test_an_interrupted_batch_resumes(tmp_path):
    write(tmp_path, [f"in/{i}.csv" for i in range(4)])

    def interrupt(done, total):
        if done == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        analyze_many(tmp_path / "in", "y", out=tmp_path / "out", format="json", jobs=1, progress=interrupt)
    finished = {path: path.stat().st_mtime_ns for path in (tmp_path / "out").glob("*.json")}
    analyze_many(tmp_path / "in", "y", out=tmp_path / "out", format="json", jobs=1)
    assert len(finished) == 2 and len(reports(tmp_path / "out")) == 4
    assert finished == {path: path.stat().st_mtime_ns for path in finished}


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_segments_get_their_own_files_and_their_differences_are_found(tmp_path, lang):
    table = sound(1002).assign(shop=["A/B", "A_B", "..", "=1+1", "CON"] * 200 + ["tiny"] * 2)
    table["y"] += 2 * table.a * (table.shop == "A/B")
    out = tmp_path / "out"
    summary = analyze_many(table, "y", by="shop", out=out, format="json", jobs=1, lang=lang).set_index("name")
    assert summary.verdict["tiny"] == "failed" and "Too few rows" in summary.error["tiny"]
    assert len(reports(out)) == 5 and list(tmp_path.iterdir()) == [out]
    saved = json.loads((out / summary.files["A/B"]).read_text("utf-8"))["model"]["coefficients"]
    assert [term["estimate"] for term in saved] == pytest.approx(
        list(analyze(table[table.shop == "A/B"]).coefficients.estimate)
    )
    index = (out / "index.html").read_text("utf-8")
    expected = ["of a really differs between segments; it is higher in “A/B”", "of b does not clearly differ"]
    assert all(
        text in index for text in (expected if lang == "en" else ["a的效应在各分组间确有差异；较高的是“A/B”"])
    )
    assert "'=1+1" in (out / "summary.csv").read_text("utf-8")
    effects = summary["effect of a +1"].dropna().round()
    assert effects["A/B"] == 4 and list(effects.drop("A/B")) == [2] * 4
    assert index.count("▲ +") == 1


def test_segments_of_several_columns_share_one_step_through_logs_and_products(tmp_path):
    table = sound(600).assign(size=["S", "L"] * 300)
    table["area"] = np.exp(table.c / 4) * np.where(table["size"] == "L", 900, 90)
    options = {"formula": "log(y) ~ a * b + log(area)", "where": "region != west", "focus": "area"}
    summary = analyze_many(table, by=["region", "size"], out=tmp_path, format="json", jobs=1, **options)
    summary = summary.set_index("name")
    assert len(summary) == 6 and summary.error.isna().all()
    assert summary.columns[10] == "effect of area +100"
    alone = analyze(table.query("region == 'east' and size == 'S'"), formula=options["formula"])
    for column, step in (("area", "+100"), ("a", "+1")):
        expected, name = alone.what_if({column: step}), f"effect of {column} {step}"
        found = summary.loc["east · S", [name, f"{name} low", f"{name} high"]]
        assert list(found) == pytest.approx([expected.change, expected.low, expected.high])
    saved = json.loads((tmp_path / summary.files["east · S"]).read_text("utf-8"))
    assert saved["data"]["where"] == "region != west" and "--by region,size" in saved["command"]
    assert "region != west" in (tmp_path / "index.html").read_text("utf-8")


def test_a_folder_of_parquet_parts_is_one_table(tmp_path):
    (tmp_path / "in/apart").mkdir(parents=True)
    sound(120).to_parquet(tmp_path / "in/sales", partition_cols=["region"])
    for name in ("north", "south"):
        sound(60).to_parquet(tmp_path / f"in/apart/{name}.parquet")
    summary = analyze_many(tmp_path / "in", "y", out=tmp_path / "out", format="json", jobs=1, refine=False)
    rows = dict(zip(summary.name, summary.rows, strict=True))
    assert rows == {"sales": 120, "apart/north.parquet": 60, "apart/south.parquet": 60}
    job = Job("sales", "sales", tmp_path / "in/sales", Settings.of(target="y", refine=False), ("json",))
    assert run_job(job.packed()).outcome.rows == 120


def test_names_that_differ_only_in_case_get_different_files(tmp_path):
    summary = analyze_many(
        {"North": sound(60), "north": sound(60, 1)}, "y", out=tmp_path, format="json", jobs=1
    )
    assert summary.files.str.lower().nunique() == 2


def test_a_users_own_summary_is_never_overwritten(tmp_path):
    write(tmp_path, ["summary.csv"])
    with pytest.raises(ReportgenError, match="no batch wrote"):
        analyze_many(tmp_path, "y", out=tmp_path)


def test_a_killed_worker_costs_only_its_own_table(tmp_path):
    write(tmp_path, [f"in/{i}.csv" for i in range(4)])
    earlier = set(psutil.Process().children())

    def kill_the_worker(done, total):
        for child in set(psutil.Process().children()) - earlier if done == 1 else ():
            if "popen_loky" in " ".join(child.cmdline()):
                child.kill()

    summary = analyze_many(
        tmp_path / "in", "y", out=tmp_path / "out", format="html", jobs=1, progress=kill_the_worker
    )
    assert list(summary.error.dropna().str.contains("worker was killed")) == [True]
    assert len(reports(tmp_path / "out")) == 3


def test_a_script_needs_no_main_guard(tmp_path):
    write(tmp_path, ["a.csv", "b.csv"])
    (tmp_path / "run.py").write_text(
        "import reportgen\nprint(len(reportgen.analyze_many('*.csv', 'y', format='json')))"
    )
    done = subprocess.run(
        [sys.executable, "run.py"], cwd=tmp_path, capture_output=True, text=True, timeout=120, check=False
    )
    assert (done.stdout, done.stderr) == ("2\n", "")


def test_a_pdf_that_fails_costs_no_other_file_and_is_tried_again(tmp_path):
    symbol, script = "\U0010fff0", "\U00018b00\U00018b01"  # no font has them
    tables = {name: sound(60).rename(columns={"a": f"a{name}"}) for name in (symbol, script)}
    summary = analyze_many(tables, "y", out=tmp_path, format="pdf,html,json", jobs=1).set_index("name")
    whole, partial = (summary.files[name].split() for name in tables)
    assert "U+10FFF0" in pdf_pages((tmp_path / whole[0]).read_bytes())[-1] and pd.isna(summary.error[symbol])
    assert [name.rpartition(".")[2] for name in partial] == ["html", "json"]
    assert summary.error[script].startswith("No PDF: No installed font") and summary.rows[script] == 60
    assert set(reports(tmp_path)) == {*whole, *partial}
    index = unquote((tmp_path / "index.html").read_text("utf-8"))
    assert "No PDF" in index and all(f'"./{name}"' in index for name in partial)
    again = analyze_many(tables, "y", out=tmp_path, format="pdf,html,json", jobs=1).set_index("name")
    assert again.error[script] == summary.error[script]


def test_a_batch_runs_in_a_daemon_process(tmp_path):
    write(tmp_path, ["a.csv", "b.csv"])
    script = """
import multiprocessing, reportgen
with multiprocessing.Pool(1) as pool:
    print(pool.apply(reportgen.analyze_many, ["*.csv", "y"], {"format": "json"}).rows.tolist())
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, check=False)
    assert done.stdout.strip() == b"[120, 120]"


@pytest.mark.parametrize("is_loaded", [False, True])
def test_what_travels_to_another_system_holds_no_path(tmp_path, is_loaded):
    class OtherSystem(pickle.Unpickler):
        def find_class(self, module, name):
            found = super().find_class(module, name)
            assert not (isinstance(found, type) and issubclass(found, PurePath))
            return found

    write(tmp_path, ["a.csv"])
    (tmp_path / "logo.svg").write_text("<svg/>")
    settings = Settings.of(target="y", logo=tmp_path / "logo.svg", template_dir=EXAMPLES / "templates")
    data = load_table(tmp_path / "a.csv", settings) if is_loaded else tmp_path / "a.csv"
    job = Job("a", "a", data, settings, ("html",))
    arrived = OtherSystem(io.BytesIO(pickle.dumps(job.packed()))).load()
    assert run_job(arrived).contents["html"] == run_job(job).contents["html"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_file_names_need_not_be_utf8(tmp_path):
    write(tmp_path, [os.fsdecode(b"in/caf\xe9.csv"), os.fsdecode(b"in/caf\xe8.csv"), "in/plain.csv"])
    summary = analyze_many(tmp_path / "in", "y", out=tmp_path / "out", format="html,json", jobs=1)
    assert sorted(summary.name) == ["caf%E8.csv", "caf%E9.csv", "plain.csv"]
    assert summary.error.isna().all() and len(reports(tmp_path / "out")) == 6
    assert "plain-report.html" in reports(tmp_path / "out")
    assert "caf%E9.csv" in (tmp_path / "out/index.html").read_text("utf-8")


@pytest.fixture
def cluster(tmp_path):
    """A scheduler and two workers, in a folder from which the caller's relative paths lead nowhere."""
    (home := tmp_path / "cluster").mkdir()
    processes = []

    def start(*arguments):
        run = [sys.executable, "-m", "dask", *arguments, "--scheduler-file", "address.json", "--no-dashboard"]
        run += ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0"]
        processes.append(
            subprocess.Popen(run, cwd=home, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        )

    try:
        start("scheduler", "--port", "0")
        for _ in range(2):
            start("worker", "--nthreads", "1", "--no-nanny")
        deadline = time.monotonic() + 60
        while not (home / "address.json").exists() and time.monotonic() < deadline:
            time.sleep(0.1)
        with distributed.Client(
            scheduler_file=home / "address.json", timeout=60, set_as_default=False
        ) as client:
            client.wait_for_workers(2, timeout=60)
            yield client, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_dask_survives_a_killed_worker_and_matches_a_serial_run(cluster, tmp_path, monkeypatch):
    client, workers = cluster
    monkeypatch.chdir(tmp_path)
    write(tmp_path, [f"in/{i}.csv" for i in range(9)])
    options = {"format": "json,html", "template_dir": EXAMPLES / "templates"}
    in_flight = []

    def kill_one_midway(done, total):
        in_flight.append(len(client.futures))
        if done == 3:
            workers[0].kill()

    spread = analyze_many("in", "y", out="spread", client=client, progress=kill_one_midway, **options)
    pd.testing.assert_frame_equal(spread, analyze_many("in", "y", out="serial", jobs=1, **options))
    assert (
        reports(tmp_path / "spread") == reports(tmp_path / "serial")
        and len(reports(tmp_path / "spread")) == 18
    )
    assert workers[0].poll() is not None and np.max(in_flight) <= 6
    by_address = reportgen.analyze_many(
        "in/0.csv", "y", out="one", format="json", scheduler=client.scheduler.address
    )
    assert by_address.error.isna().all()


def test_a_worker_that_has_grown_is_replaced_without_a_word(tmp_path):
    write(tmp_path, ["a.csv", "b.csv", "c.csv"])
    script = """
import time
import reportgen
from reportgen.batch import runners

def grow_and_run(job):
    from joblib.externals.loky import process_executor as loky
    from reportgen.batch.worker import run_job
    loky._MEMORY_LEAK_CHECK_DELAY = -1
    loky._get_memory_usage = lambda pid, force_gc=False: time.sleep(0.1) or time.time() * 1e12
    return run_job(job)

runners.run_job = grow_and_run
print(reportgen.analyze_many("*.csv", "y", format="json", jobs=1)["error"].isna().sum())
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("3\n", "")
