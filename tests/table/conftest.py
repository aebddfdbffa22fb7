import csv
import io
from pathlib import Path

import pytest

from reportgen.settings import Settings
from reportgen.table import load_table


@pytest.fixture
def data():
    return Path(__file__).parent.parent / "data"


@pytest.fixture
def load(tmp_path):
    """Load a table from the text, or the bytes, of its file."""

    def load(content, name="table.csv", *, as_text=(), wanted=(), source_cells=False, **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        settings = Settings.of(**options)
        return load_table(path, settings, as_text=as_text, wanted=wanted, source_cells=source_cells)

    return load


@pytest.fixture
def read_column(load):
    """The values, with None for a blank, and the record of a column `x` that holds these cells."""

    def read_column(cells, separator=",", name="x", **options):
        text = io.StringIO()
        csv.writer(text, delimiter=separator).writerows([("row", name), *enumerate(cells)])
        table = load(text.getvalue(), **options)
        values = table.frame[name]
        return values.astype(object).where(values.notna(), None).tolist(), table.columns[name]

    return read_column
