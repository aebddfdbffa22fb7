"""Choosing a sheet, and reading its cells as it shows them."""

import datetime
import io

import openpyxl
import pandas as pd
import pytest
import xlsxwriter
import xlwt
from odf import opendocument, table, text

from reportgen import ReportgenError, read_table
from reportgen.settings import Settings
from reportgen.table import load_table

NUMBERS = [[1, 2], [3, 4], [5, 7]]
SHARES = [0.2, 0.07, 0.12345, -1.5]


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def saved(book):
    book.save(stream := io.BytesIO())
    return stream.getvalue()


def ods(rows):
    """A cell is a word, a number or its attributes. A number in place of a row is so many empty rows."""
    book, sheet = opendocument.OpenDocumentSpreadsheet(), table.Table(name="Data")
    book.spreadsheet.addElement(sheet)
    for cells in rows:
        sheet.addElement(row := table.TableRow(numberrowsrepeated=cells if isinstance(cells, int) else 1))
        for cell in [{}] if isinstance(cells, int) else cells:
            if isinstance(cell, str):
                cell = {"valuetype": "string", "stringvalue": cell}
            elif not isinstance(cell, dict):
                cell = {"valuetype": "float", "value": cell}
            row.addElement(element := table.TableCell(**cell))
            if "stringvalue" in cell:
                element.addElement(text.P(text=cell["stringvalue"]))
    return saved(book)


def test_the_sheet_that_holds_the_target(load):
    contents = [["Table", "Title"], *([number, f"About topic {number}"] for number in range(1, 6))]
    content = saved(
        workbook(
            Notes=[["Sales"], ["Read me"]],
            Contents=contents,
            Costs=[["a", "cost"], *NUMBERS],
            Data=[["a", "sales"], *NUMBERS],
        )
    )
    choices = [
        ({}, "Costs"),
        ({"target": "Sales"}, "Data"),
        ({"wanted": ["a", "sales"]}, "Data"),
        ({"sheet": "data"}, "Data"),
        ({"sheet": 3, "target": "sales"}, "Costs"),
    ]
    for options, sheet in choices:
        assert load(content, "book.xlsx", **options).source.sheet == sheet
    with pytest.raises(ReportgenError, match="Did you mean 'Data'"):
        load(content, "book.xlsx", sheet="Dta")


def test_a_chart_sheet_is_passed_over(load):
    book = workbook(Data=[["x", "y"], *NUMBERS])
    book.create_chartsheet("Chart", 0).add_chart(openpyxl.chart.BarChart())
    assert load(saved(book), "book.xlsx").frame["y"].tolist() == [2, 4, 7]
    with pytest.raises(ReportgenError, match="'Chart' is a chart"):
        load(saved(book), "book.xlsx", sheet=1)


def test_a_sheet_laid_out_for_reading(load):
    rows = [["Title"], [], ["region", "Figures"], [None, "y", "z"], ["North", 1.234, 5], [None, "2,5", 6]]
    book = workbook(Data=[[None, *row] for row in [*rows, ["South", 4, 7], ["Total", 7.734, 18]]])
    book["Data"].merge_cells("B5:B6")
    found = load(saved(book), "book.xlsx")
    assert found.frame.to_dict("list") == {
        "region": ["North", "North", "South"],
        "y": [1.234, 2.5, 4],
        "z": [5, 6, 7],
    }
    assert found.rows.tolist() == [5, 6, 7]


def test_ods(load, data):
    assert read_table(data / "stores.ods").loc[2].tolist() == ["North", 3210, 12.18, False, 14.1, 66179]
    north = {"valuetype": "string", "stringvalue": "North", "numberrowsspanned": 2}
    found = load(ods([3, ["region", "y"], [north, 1], [{}, 2], ["South", 4]]), "a.ods", source_cells=True)
    assert (found.cells["region"].tolist(), found.rows.tolist()) == (["North", "North", "South"], [5, 6, 7])


def shares_in_xlsx(shown_as):
    book = workbook(Other=[["Read me"]], Data=[[], ["y", "share"], *enumerate(SHARES)])
    for cell in book["Data"]["B"]:
        cell.number_format = shown_as
    return saved(book)


def shares_in_xls(shown_as):
    sheet = (book := xlwt.Workbook()).add_sheet("Data")
    for row, (y, share) in enumerate([("y", "share"), *enumerate(SHARES)], 1):
        sheet.write(row, 0, y)
        sheet.write(row, 1, share, xlwt.easyxf(num_format_str=shown_as))
    return saved(book)


@pytest.mark.parametrize("write", [shares_in_xlsx, shares_in_xls])
@pytest.mark.parametrize("shown_as", ["0%", "0.00%", "0.0 %;[Red]-0.0 %"])
def test_a_percent_cell_keeps_its_stored_value_and_marks_its_column(load, write, shown_as):
    found = load(write(shown_as), "book", decimal=",")
    assert (found.frame["share"].tolist(), found.columns["share"].unit) == (SHARES, None)
    assert [name for name, column in found.columns.items() if column.shown_as_percent] == ["share"]
    assert found.frame["y"].tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("write", [shares_in_xlsx, shares_in_xls])
@pytest.mark.parametrize("shown_as", ['0.0"%"', r"0.0\%", "0.0_%"])
def test_a_percent_sign_that_multiplies_nothing(load, write, shown_as):
    found = load(write(shown_as), "book")
    assert found.frame["share"].tolist() == SHARES and not found.columns["share"].shown_as_percent


def test_percents_in_other_formats(load, data):
    twice = {"valuetype": "percentage", "value": 0.2, "numbercolumnsrepeated": 2}
    found = load(ods([2, ["a", "b", "y"], [twice, 0.5], [twice, 1.5]]), "a.ods")
    assert found.frame.to_dict("list") == {"a": [0.2, 0.2], "b": [0.2, 0.2], "y": [0.5, 1.5]}
    assert [column.shown_as_percent for column in found.columns.values()] == [True, True, False]
    found = load_table(data / "sales.xlsb", Settings.of(sheet="Shares"))
    assert found.frame["share"].tolist() == [0.2, 0.075] and found.columns["share"].shown_as_percent


def test_a_percent_typed_as_text_joins_the_stored_ones(load):
    book = openpyxl.Workbook()
    for row in [("y", "share (%)"), (1, 0.2), (2, "12%"), (3, 0.3)]:
        book.active.append(row)
        book.active.cell(book.active.max_row, 2).number_format = "0%"
    found = load(saved(book), "a.xlsx")
    assert (found.frame["share (%)"].tolist(), found.columns["share (%)"].unit) == ([0.2, 0.12, 0.3], None)


def test_source_cells_keep_their_types(load):
    row = [2.5, "007", datetime.time(9, 30), datetime.timedelta(hours=30)]
    rows = [["y", "code", "clock", "length"], row, row]
    assert load(saved(workbook(Data=rows)), "a.xlsx", source_cells=True).cells.iloc[0].tolist() == row
    times = [{"valuetype": "time", "timevalue": value} for value in ("PT09H30M00S", "PT30H00M00S")]
    content = ods([rows[0], *[[*row[:2], *times]] * 2])
    assert load(content, "a.ods", source_cells=True).cells.iloc[0].tolist() == row


def test_dates_that_count_from_1904(data):
    found = read_table(data / "serial_1904.xlsx")
    assert found["date"].tolist() == found["when"].tolist()
    assert found["date"][2] == pd.Timestamp("2025-01-01")


def test_formulas_without_values(load, data):
    with pytest.raises(ReportgenError, match=r"C2 .* Open the workbook"):
        read_table(data / "uncalculated.xlsx")
    with pytest.raises(ReportgenError, match=r"B3 .* Open the workbook"):
        load(ods([["x", "y"], [1, 2], [3, {"formula": "of:=[.A3]*2"}], [5, 7]]), "a.ods")
    rows = [["region", "y"], ["North", 2], ["South", 4], ["East", 7], ["Total", "=SUM(B2:B4)"]]
    assert load(saved(workbook(Data=rows)), "a.xlsx").frame["y"].tolist() == [2, 4, 7]


def test_formulas_that_a_program_saved_as_zeros(load):
    def with_values(values):
        with xlsxwriter.Workbook(stream := io.BytesIO()) as book:
            sheet = book.add_worksheet()
            sheet.write_row(0, 0, ["x", "y"])
            for row, value in enumerate(values, 1):
                sheet.write(row, 0, row - 1)
                sheet.write_formula(row, 1, f"=A{row + 1}*2", None, value)
        return stream.getvalue()

    assert load(with_values([0, 2, 4]), "a.xlsx").frame["y"].tolist() == [0, 2, 4]
    with pytest.raises(ReportgenError, match="Open the workbook"):
        load(with_values([0, 0, 0]), "a.xlsx")


def test_a_stray_value_beside_and_below_the_table_is_no_row(load):
    book = workbook(Data=[["x", "y"], *NUMBERS])
    book["Data"]["H500"] = 1
    assert load(saved(book), "a.xlsx").frame.to_dict("list") == {"x": [1, 3, 5], "y": [2, 4, 7]}


def test_a_stray_value_far_out_is_named(load):
    book = workbook(Data=[["x", "y"], *NUMBERS])
    book["Data"]["CL1048576"].number_format = "0.0"  # a format alone does no harm
    assert load(saved(book), "a.xlsx").frame["y"].tolist() == [2, 4, 7]
    book["Data"]["CL1048576"] = 1
    far_ods = ods([["x", "y"], *NUMBERS, 1_048_571, [{"numbercolumnsrepeated": 89}, 1]])
    for content in saved(book), far_ods:
        with pytest.raises(ReportgenError, match="as far out as CL1048576"):
            load(content, "book")
