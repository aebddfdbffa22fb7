"""Tables as an xlsx workbook in which numbers are numbers and text is never a formula."""

import io
from collections.abc import Mapping

import pandas as pd
import xlsxwriter

from reportgen.errors import ReportgenError

MAX_ROWS = 1_048_575
AS_TYPED = {"strings_to_formulas": False, "strings_to_urls": False, "nan_inf_to_errors": True}


def to_workbook(sheets: Mapping[str, pd.DataFrame]) -> bytes:
    out = io.BytesIO()
    options = AS_TYPED | {
        "in_memory": True,
        "remove_timezone": True,
        "default_date_format": "yyyy-mm-dd hh:mm",
    }
    with xlsxwriter.Workbook(out, options) as book:
        bold = book.add_format({"bold": True})
        for name, frame in sheets.items():
            if len(frame) > MAX_ROWS:
                raise ReportgenError(
                    f"A sheet holds {MAX_ROWS:,} rows, not {len(frame):,}. Write .csv or .parquet."
                )
            sheet = book.add_worksheet(name)
            # xlsxwriter reads "{=...}" as a formula whatever the options say.
            sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))
            sheet.write_row(0, 0, [str(column) for column in frame.columns], bold)
            for place, (column, cells) in enumerate(frame.items()):
                values = cells.astype(object).where(cells.notna(), None).tolist()
                sheet.write_column(
                    1, place, [str(v) if isinstance(v, tuple | list | dict) else v for v in values]
                )
                sheet.set_column(place, place, min(max(len(str(v)) for v in [column, *values[:50]]) + 2, 60))
            sheet.freeze_panes(1, 0)
    return out.getvalue()
