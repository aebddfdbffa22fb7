"""Turn a table into a checked, plain-language regression report."""

import warnings
from importlib import import_module
from typing import Any

from reportgen.errors import ReportgenError
from reportgen.findings import Finding
from reportgen.version import VERSION as __version__

# Loaded on first use, so that `reportgen --help` does not wait for pandas.
_HOMES = {
    "analyze": "report",
    "Report": "report",
    "load_model": "model",
    "Model": "model",
    "analyze_many": "batch",
    "read_table": "table",
}
__all__ = ["Finding", "ReportgenError", "__version__", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'reportgen' has no attribute {name!r}")
    with warnings.catch_warnings():  # statsmodels and SciPy add filters as they load
        return getattr(import_module(f"reportgen.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
