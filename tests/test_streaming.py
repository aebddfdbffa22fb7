"""A table that is read piece by piece gives the answers of the same table in memory."""

import os
import signal
from decimal import Decimal

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from typer.testing import CliRunner

import reportgen
from reportgen.cli.commands import app
from reportgen.table import partitions

ROWS = 12_000


@pytest.fixture(autouse=True)
def small_samples(monkeypatch):
    monkeypatch.setattr(partitions, "FEWEST_SAMPLED", 3_000)
    monkeypatch.setattr(partitions, "MOST_SAMPLED", 3_000)
    monkeypatch.setattr(partitions, "PIECE_CELLS", 20_000)


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(5)
    shop = rng.integers(150, size=ROWS)
    table = pd.DataFrame(
        {
            "price": rng.uniform(5, 15, ROWS),
            "ads": rng.gamma(2, 3, ROWS),
            "region": rng.choice(["north", "south", "east"], ROWS),
            "shop": [f"s{i}" for i in shop],
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(60, size=ROWS), "D"),
            "visits": rng.integers(1, 9, ROWS),
        }
    )
    signal_ = 2 * table.ads - 3 * table.price + 4 * (table.region == "east") + rng.normal(0, 3, 150)[shop]
    table["sales"] = 100 + signal_ + rng.normal(0, 1 + table.price / 3)
    table["bought"] = np.where(rng.random(ROWS) < 1 / (1 + np.exp(-(signal_ + 17) / 10)), "yes", "no")
    table.loc[ROWS - 6 :, "region"] = "west"  # in one piece only
    table.loc[rng.random(ROWS) < 0.02, "sales"] = np.nan
    return table


@pytest.fixture
def folder(frame, tmp_path):
    for i, rows in enumerate(np.array_split(np.arange(ROWS), 3)):
        frame.iloc[rows].to_parquet(tmp_path / f"part{i}.parquet", row_group_size=1_000, index=False)
    return tmp_path


@pytest.mark.parametrize(
    "options",
    [
        {"formula": "sales ~ price + ads + region"},
        {"formula": "sales ~ price + ads + region", "group": "shop", "time": "day"},
        {"formula": "sales ~ price + I(price^2) + absorb(shop)", "weights": "visits"},
        {"formula": "sales ~ price + ads + region", "where": "region != north and visits > 2"},
        {"formula": "sales ~ price + ads", "where": "visits = 1"},
        {"formula": "bought ~ price + ads + region"},
    ],
)
def test_pieces_give_the_coefficients_and_errors_of_the_whole(frame, folder, options):
    options = {"time": "none", "group": "none"} | options
    streamed, held = (reportgen.analyze(data, **options) for data in (folder / "part*.parquet", frame))
    assert streamed.results.data.rows_used == held.results.data.rows_used
    assert streamed.results.data.rows_read == ROWS > len(streamed.rows)
    figures = ["estimate", "std_error"]
    pd.testing.assert_frame_equal(streamed.coefficients[figures], held.coefficients[figures], rtol=1e-6)


def test_accuracy_is_summed_over_every_row(frame):
    report = reportgen.analyze(dd.from_pandas(frame, 5), "sales", exclude="bought", time="none")
    held = reportgen.analyze(frame, "sales", exclude="bought", time="none")
    assert report.accuracy.rows["train"] + report.accuracy.rows["test"] == frame.sales.count()
    assert report.results.accuracy.expected.mae == pytest.approx(held.results.accuracy.expected.mae, rel=0.02)
    assert report.results.outcome.total == pytest.approx(frame.sales.sum(), rel=0.01)


def test_a_leak_is_confirmed_on_every_row(frame):
    leaky = frame.assign(net=frame.sales - frame.ads)
    report = reportgen.analyze(dd.from_pandas(leaky, 4), "sales", refine=False, exclude="bought,shop")
    (finding,) = [own for own in report.results.findings if own.check == "leakage.formula"]
    assert report.verdict == "unreliable"
    assert finding.facts["rows_compared"] == frame.sales.count()


@pytest.mark.parametrize("ending", ["parquet", "csv", "jsonl"])
def test_predictions_stream_into_one_file(frame, folder, ending):
    model = reportgen.analyze(frame, formula="sales ~ price + ads + region").model
    model.save(folder / "model.json")
    out = folder / f"_out.{ending}"
    arguments = ["predict", str(folder / "model.json"), str(folder / "part*.parquet"), "-o", str(out)]
    assert CliRunner().invoke(app, arguments).exit_code == 0
    written = reportgen.read_table(out)
    assert list(written.shop) == list(frame.shop)
    np.testing.assert_allclose(written.prediction, model.predict(frame).prediction)


def test_a_dask_table_is_predicted_lazily(frame):
    model = reportgen.analyze(frame, formula="sales ~ price + ads + region").model
    lazy = model.predict(dd.from_pandas(frame, 3))
    assert lazy.npartitions == 3
    np.testing.assert_allclose(lazy.compute().prediction_high, model.predict(frame).prediction_high)


def test_scenarios_and_the_focus_cover_every_row(frame):
    options = {"formula": "sales ~ price*region + ads", "focus": "price", "group": "none"}
    streamed, held = (reportgen.analyze(data, **options) for data in (dd.from_pandas(frame, 4), frame))
    assert streamed.results.focus.standing == held.results.focus.standing
    for asked in ({"where": "region == west"}, {"by": "visits"}):
        ours, theirs = (report.what_if({"price": "+5%"}, **asked) for report in (streamed, held))
        assert (ours.rows, ours.total, ours.total_low) == pytest.approx(
            (theirs.rows, theirs.total, theirs.total_low)
        )


def test_small_groups_are_sampled_whole_and_stay_in_the_model():
    rng = np.random.default_rng(0)
    customer = rng.integers(10_000, size=30_000)
    taste = rng.normal(size=10_000)[customer]
    table = pd.DataFrame({"customer": [f"c{i}" for i in customer], "x": taste + rng.normal(size=30_000)})
    table["y"] = 8 * taste - 2 * table.x + rng.normal(size=30_000)
    assert reportgen.analyze(dd.from_pandas(table, 3), "y").what_if("x+1").change == pytest.approx(
        -2, abs=0.05
    )


def test_one_bad_value_anywhere_is_refused_as_in_memory(frame):
    table = frame.assign(ads=frame.ads.mask(frame.index == 7_777, 0))
    with pytest.raises(reportgen.ReportgenError, match=r"log\(ads\)"):
        reportgen.analyze(dd.from_pandas(table, 4), formula="sales ~ log(ads)")


def test_a_rare_value_of_the_target_keeps_its_rows(frame):
    table = frame.assign(bought=frame.bought.mask(frame.index.isin([7_777, 7_778]), "later"))
    report = reportgen.analyze(dd.from_pandas(table, 4), "bought", event="yes", features="price")
    assert report.results.data.rows_used == ROWS


def test_files_may_order_their_columns_differently(frame, tmp_path):
    table = frame[["price", "ads"]][:4].assign(fee=[Decimal("1.50")] * 2 + [Decimal("12345.50")] * 2)
    schema = pa.schema({"price": pa.float64(), "ads": pa.float64(), "fee": pa.decimal128(12, 2)})
    whole = pa.Table.from_pandas(table, schema, preserve_index=False)
    pq.write_table(whole[:2], tmp_path / "a1.parquet")
    pq.write_table(whole[2:].select(["fee", "ads", "price"]), tmp_path / "a2.parquet")
    reportgen.analyze(frame, formula="sales ~ price + ads").model.save(tmp_path / "m.json")
    out = tmp_path / "out.parquet"
    CliRunner().invoke(
        app, ["predict", str(tmp_path / "m.json"), str(tmp_path / "a*.parquet"), "-o", str(out)]
    )
    assert pq.read_table(out).select(schema.names).to_pylist() == whole.to_pylist()


def test_files_that_disagree_are_refused(frame, folder):
    frame.drop(columns="ads").to_parquet(folder / "part9.parquet", index=False)
    with pytest.raises(reportgen.ReportgenError, match=r"part9\.parquet differs .* 'ads'"):
        reportgen.analyze(folder / "part*.parquet", "sales")


def test_a_killed_worker_changes_nothing(frame, tmp_path):
    distributed = pytest.importorskip("distributed")
    visits = tmp_path / "visits"

    def fatal(piece):
        """The worker dies in the middle of the fit, once."""
        with visits.open("a") as file:
            file.write("x")
        if visits.stat().st_size >= 14 and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return piece

    options = {"formula": "sales ~ price + ads + region", "time": "none", "group": "none"}
    source = dd.from_pandas(frame, 4)
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        report = reportgen.analyze(
            source.map_partitions(fatal, meta=source._meta), scheduler=client, **options
        )
    assert (tmp_path / "killed").exists()
    pd.testing.assert_frame_equal(report.coefficients, reportgen.analyze(frame, **options).coefficients)
