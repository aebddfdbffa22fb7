"""The facts about a sheet that its values do not show."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from reportgen.errors import ReportgenError

Place = tuple[int, int]  # row and column, from 0

ROOMY_CELLS = 20_000_000  # calamine takes about 1 GB for so many, empty or not
_BUILT_IN_FORMATS = {9: "0%", 10: "0.00%"}
_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[[^]]*]')


@dataclass
class SheetDetails:
    name: str
    counts_from_1904: bool = False
    percents: list[Place] = field(default_factory=list)
    times: list[Place] = field(default_factory=list)  # calamine leaves those past a day as PT30H
    uncalculated: list[Place] = field(default_factory=list)  # formulas saved without their values
    merged: list[tuple[Place, Place]] | None = None  # None where calamine knows them
    filled: int = 0
    lowest: Place = (0, 0)
    rightmost: Place = (0, 0)

    def count(self, row: int, column: int, cells: int = 1) -> None:
        """Note a filled cell, or a block of `cells` that ends there."""
        self.filled += cells
        if row > self.lowest[0]:
            self.lowest = row, column
        if column > self.rightmost[1]:
            self.rightmost = row, column

    def check_extent(self) -> None:
        """Calamine makes room for every empty cell up to the last, and aborts the process if it cannot."""
        if (self.lowest[0] + 1) * (self.rightmost[1] + 1) > max(ROOMY_CELLS, 10 * self.filled):
            far = " and ".join(dict.fromkeys(map(cell_name, (self.lowest, self.rightmost))))
            raise ReportgenError(
                f"Sheet {self.name!r} is mostly empty, but has values as far out as {far}. "
                "Delete what stands outside the table, or set sheet to another."
            )


def cell_name(place: Place) -> str:
    letters, column = "", place[1] + 1
    while column:
        column, letter = divmod(column - 1, 26)
        letters = chr(ord("A") + letter) + letters
    return f"{letters}{place[0] + 1}"


def percent_styles(format_of_style: Iterable[int], own_formats: Mapping[int, str]) -> set[int]:
    """The styles that show 0.2 as 20%. A sign in quotes is only a character, and multiplies nothing."""
    formats = {**_BUILT_IN_FORMATS, **own_formats}
    percents = {number for number, code in formats.items() if "%" in _LITERAL.sub("", code)}
    return {style for style, number in enumerate(format_of_style) if number in percents}
