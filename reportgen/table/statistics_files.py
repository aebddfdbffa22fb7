"""Read Stata, SPSS and SAS files, with their labels and their dates."""

import io
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from reportgen.errors import ReportgenError
from reportgen.table.file import File
from reportgen.table.raw import RawTable, Request, check_size
from reportgen.table.text import spell
from reportgen.table.typed import read_records

# pyreadstat converts only the commonest date formats. For the rest: the first day, and seconds to a step.
_SPSS_DATES = {r"MOYR|QYR|WKYR": ("1582-10-14", 1)}
_SAS_DATES = {
    r"DT[A-Z]+|DATEAMPM|MDYAMPM|NLDATM[A-Z]*|[BE]8601D[NTXZ]": ("1960-01-01", 1),
    r"(MONYY|YYMON|YYMM|MMYY|YYQ|DDMMYY|MMDDYY|YYWEEK|WEEK|WORDDAT|NLDATE|JUL|QTR)[A-Z]*"
    r"|YEAR|MONTH|MONNAME|DOWNAME|DAY": ("1960-01-01", 86_400),
}


def read_stata(file: File, request: Request) -> RawTable:
    # pandas would refuse two codes that share a label, and only its private list says whose labels are whose.
    with pd.read_stata(io.BytesIO(file.read()), iterator=True, convert_categoricals=False) as reader:
        frame, label_sets = reader.read(), reader.value_labels()
        value_labels = dict(zip(frame, (label_sets.get(name, {}) for name in reader._lbllist), strict=True))
        return read_records(_with_categories(frame, value_labels), reader.variable_labels())


def read_spss(file: File, request: Request) -> RawTable:
    return _read(file, request, "read_sav", _SPSS_DATES)


def read_sas(file: File, request: Request) -> RawTable:
    return _read(file, request, "read_xport" if file.suffix == ".xpt" else "read_sas7bdat", _SAS_DATES)


def _read(file: File, request: Request, function: str, date_formats: dict[str, tuple[str, int]]) -> RawTable:
    try:
        import pyreadstat
    except ImportError:
        raise ReportgenError(
            f"Reading {file.name} needs an extra: pip install 'regression-reportgen[spss]'."
        ) from None

    read, content = getattr(pyreadstat, function), file.read()
    try:
        about = read(io.BytesIO(content), metadataonly=True, encoding=request.settings.encoding)[1]
        check_size(about.number_rows or 0, about.number_columns)
        frame, about = read(io.BytesIO(content), encoding=request.settings.encoding)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise ValueError(error) from None
    for name in frame.select_dtypes("number"):
        shown_as = (about.original_variable_types[name] or "").upper().rstrip("0123456789.")
        for pattern, (first_day, step) in date_formats.items():
            if re.fullmatch(pattern, shown_as):
                seconds = np.rint(frame[name].to_numpy() * step).astype("timedelta64[s]")
                frame[name] = np.datetime64(first_day) + seconds
    return read_records(_with_categories(frame, about.variable_value_labels), about.column_names_to_labels)


def _with_categories(frame: pd.DataFrame, value_labels: Mapping[str, Mapping[Any, str]]) -> pd.DataFrame:
    """Codes become their labels. An amount or a scale with a label here and there stays a number."""
    for name, labels in value_labels.items():
        codes = frame[name].dropna().unique() if labels else []
        if 3 * sum(code in labels for code in codes) > 2 * len(codes):
            levels = {code: labels.get(code) or spell(code) for code in codes}
            frame[name] = frame[name].map(levels).astype("category")
    return frame
