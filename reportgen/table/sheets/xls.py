"""The details of an xls sheet."""

import io

from reportgen.table.sheets.details import SheetDetails, percent_styles


def read_details(content: bytes, name: str) -> SheetDetails:
    import xlrd

    try:
        with xlrd.open_workbook(
            file_contents=content,
            formatting_info=True,
            on_demand=True,
            ragged_rows=True,
            ignore_workbook_corruption=True,  # calamine has opened it, and reads the values
            logfile=io.StringIO(),
        ) as book:
            formats = {number: found.format_str or "" for number, found in book.format_map.items()}
            styles = percent_styles((style.format_key for style in book.xf_list), formats)
            details = SheetDetails(name, counts_from_1904=bool(book.datemode))
            for row, cells in enumerate(book.sheet_by_name(name) if styles else ()):
                details.percents += [(row, i) for i, cell in enumerate(cells) if cell.xf_index in styles]
            return details
    except (xlrd.XLRDError, xlrd.compdoc.CompDocError, AssertionError) as error:
        raise ValueError(error) from None
