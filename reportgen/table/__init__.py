"""A file or a frame -> typed columns that keep their source row numbers."""

from reportgen.table.lists import split_items
from reportgen.table.load import load_table, read_table
from reportgen.table.raw import MAX_CELLS
from reportgen.table.sources import SUFFIXES
from reportgen.table.table import Column, Skipped, Source, Table
from reportgen.table.text import fold

__all__ = [
    "MAX_CELLS",
    "SUFFIXES",
    "Column",
    "Skipped",
    "Source",
    "Table",
    "fold",
    "load_table",
    "read_table",
    "split_items",
]
