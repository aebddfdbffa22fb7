import os
import subprocess
import sys

import pytest

import reportgen
from samples import EXAMPLES


@pytest.fixture(scope="session")
def stores():
    return reportgen.analyze(EXAMPLES / "stores.csv", target="sales")


@pytest.fixture
def command(tmp_path):
    """Run the real command in an empty folder."""

    def run(*arguments, stdin=None, env=()):
        return subprocess.run(
            [sys.executable, "-m", "reportgen", *map(str, arguments)],
            cwd=tmp_path,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            env=os.environ | {"PYTHONIOENCODING": "utf-8", "COLUMNS": "120"} | dict(env),
            timeout=200,
            check=False,
        )

    return run
