"""Made-up figures, laid out as statistics offices publish theirs."""

import csv
import io
from dataclasses import dataclass, field

import openpyxl
import pytest


@dataclass
class Published:
    above: list
    body: list  # a row with fewer than two cells is a heading or a gap
    below: list
    names: list
    units: dict = field(default_factory=dict)


PLACES = ["Belgium", "Bulgaria", "Czechia", "Denmark", "Germany", "Estonia", "Ireland", "Greece"]
QUARTERS = [f"{year} Q{quarter}" for year in (2022, 2023) for quarter in (1, 2, 3, 4)]
MONTHS = [f"{month}-2023" for month in ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug")]
YEARS = [str(year) for year in range(1960, 2024)]


def figures(labels, columns):
    return [[label, *(10.5 + 7 * row + i * i for i in range(columns))] for row, label in enumerate(labels)]


TABLES = {
    "ONS series": Published(
        [
            ["Title", "Gross domestic product", "Unemployment rate"],
            ["CDID", "ABMI", "MGSX"],
            ["PreUnit", "£", ""],
            ["Unit", "m", "%"],
            ["Release date", "15-02-2024", "13-02-2024"],
            ["Next release", "28 March 2024", "12 March 2024"],
            ["Important notes", "", ""],
        ],
        figures(QUARTERS, 2),
        [],
        ["Title", "Gross domestic product", "Unemployment rate"],
        {"Gross domestic product": "£ m", "Unemployment rate": "%"},
    ),
    "ONS single series": Published(
        [["Title", "Prices"], ["CDID", "D7BT"], ["Source dataset ID", "MM23"], ["Important notes", ""]],
        figures(QUARTERS, 1),
        [],
        ["Title", "Prices"],
    ),
    "ONS sheet with numbered notes": Published(
        [["Table 1: Pay, by area"], ["This sheet holds one table."], [], ["Area", "Median\npay", "Jobs"]],
        figures(PLACES, 2),
        [
            ["Notes"],
            *([number, f"These figures are provisional, see part {number}."] for number in range(1, 70)),
            ["Contact:", 1633456789],
            ["https://example.org/pay"],
            ["Back to contents"],
        ],
        ["Area", "Median pay", "Jobs"],
    ),
    "ABS": Published(
        [
            ["", "Employed ; Persons ;", "Unemployment rate ; Persons ;"],
            ["Unit", "000", "Percent"],
            ["Series Type", "Trend", "Trend"],
            ["Frequency", "Month", "Month"],
            ["Collection Month", 1, 1],
            ["Series Start", "Jan-2023", "Jan-2023"],
            ["No. Obs", 8, 8],
            ["Series ID", "A84423127L", "A84423134K"],
        ],
        figures(MONTHS, 2),
        [],
        ["column_1", "Employed ; Persons ;", "Unemployment rate ; Persons ;"],
        {"Employed ; Persons ;": "000", "Unemployment rate ; Persons ;": "Percent"},
    ),
    "Eurostat": Published(
        [
            ["Data extracted on 01/03/2024 10:15:00 from [ESTAT]"],
            ["Dataset: ", "Unemployment by sex and age [une_rt_a]"],
            ["Last updated: ", "14/02/2024 23:00"],
            [],
            ["Time frequency", "", "Annual"],
            ["Unit of measure", "", "Percentage of population"],
            [],
            ["TIME", "2021", "2022", "2023"],
            ["GEO (Labels)"],
        ],
        figures(PLACES, 3),
        [[], ["Special value"], [":", "not available"], ["Available flags:"], ["p", "provisional"]],
        ["TIME", "2021", "2022", "2023"],
    ),
    "BLS series": Published(
        [
            ["Consumer Price Index"],
            [],
            ["Series Id:", "CUUR0000SA0"],
            ["Base Period:", "1982-84=100"],
            ["Years:", "2016 to 2023"],
            [],
            ["Year", "Jan", "Feb", "Mar"],
        ],
        figures(range(2016, 2024), 3),
        [["P : preliminary"]],
        ["Year", "Jan", "Feb", "Mar"],
    ),
    "BLS with sections": Published(
        [
            ["HOUSEHOLD DATA"],
            ["[Numbers in thousands]"],
            ["Country", "Employed", "", "", ""],
            ["", "Men", "", "Women", ""],
            ["", "2022", "2023", "2022", "2023"],
            [],
        ],
        [["NATIVE BORN"], *figures(PLACES[:4], 4), [], ["FOREIGN BORN"], *figures(PLACES[4:], 4)],
        [[], ["NOTE: Dashes stand for no data, or data that do not meet the criteria."]],
        ["Country", "Men 2022", "Men 2023", "Women 2022", "Women 2023"],
    ),
    "groups written over each column": Published(
        [["Country", "Men", "Men", "Women", "Women"], ["", "Count", "Rate", "Count", "Rate"]],
        figures(PLACES, 4),
        [],
        ["Country", "Men Count", "Men Rate", "Women Count", "Women Rate"],
    ),
    "World Bank": Published(
        [["Data Source", "Indicators"], [], ["Last Updated Date", "2024-02-21"], [], ["Country", *YEARS]],
        [[label, *[""] * 61, *numbers] for label, *numbers in figures(PLACES, 3)],
        [*[[]] * 8, ["Data from database: Indicators"], ["Last Updated: 02/21/2024"]],
        ["Country", *YEARS],
    ),
    "China NBS": Published(
        [
            ["3-9 地区生产总值"],
            ["单位：亿元"],
            ["地区", "总值", "产业", ""],
            ["", "", "第一产业", "第二产业"],
        ],
        figures(["北京", "天津", "河北", "山西", "辽宁", "吉林"], 3),
        [["注：1.本表按当年价格计算。"], ["2.初步核算数。"], ["数据来源：国家统计局"]],
        ["地区", "总值", "第一产业", "第二产业"],
    ),
    "more titles than rows": Published(
        [
            *([f"Line {number} of the terms, which apply"] for number in range(120)),
            ["Country", "x", "y"],
        ],
        figures(PLACES, 2),
        [],
        ["Country", "x", "y"],
    ),
    "a second table": Published(
        [["Country", "x", "y"]],
        figures(PLACES, 2),
        [[], ["Table 2"], ["Sector", "Jobs", "Pay"], ["Farming", 3, 4], ["Mining", 5, 6]],
        ["Country", "x", "y"],
    ),
}


def as_text(rows, separator=",", width=0):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(row + [""] * (width - len(row)) for row in rows)
    return text.getvalue()


def as_workbook(rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append([None if cell == "" else cell for cell in row])
    book.save(stream := io.BytesIO())
    return stream.getvalue()


SAVERS = {
    "csv": as_text,
    "semicolons": lambda rows: as_text(rows, ";"),
    "padded": lambda rows: as_text(rows, width=max(map(len, rows))),
    "xlsx": as_workbook,
}


@pytest.mark.parametrize("saver", SAVERS)
@pytest.mark.parametrize("office", TABLES)
def test_only_the_figures_are_rows(load, office, saver):
    published = TABLES[office]
    table = load(SAVERS[saver](published.above + published.body + published.below))
    rows = {n: row[-1] for n, row in enumerate(published.body, len(published.above) + 1) if len(row) > 1}
    assert list(table.frame) == published.names
    assert dict(zip(table.rows, table.frame.iloc[:, -1], strict=True)) == rows
    assert {name: column.unit for name, column in table.columns.items() if column.unit} == published.units


@pytest.mark.parametrize(
    "rows",
    [
        [["Andorra", "x", "x"], *figures(PLACES, 2)],
        [["Other", 1.5, 2.5], *figures(QUARTERS, 2)],
        [*figures(QUARTERS, 2), ["2024 Q1"], ["2024 Q2"]],
        [*figures(PLACES, 2), [], ["Andorra", "", 4.5], ["Malta", "", 5.5]],
        [*figures(PLACES, 2), [], ["Andorra", "pending", "withheld"], *figures(PLACES, 2)],
    ],
)
def test_odd_rows_of_data_are_not_notes(load, rows):
    assert len(load(as_text([["label", "x", "y"], *rows])).frame) == sum(map(bool, rows))
