"""A table that counts the cases of each kind stands for one with a row for each case."""

from dataclasses import replace

import numpy as np

from reportgen.settings import Settings
from reportgen.spec.variables import as_numbers, is_whole
from reportgen.study.build import dropped_rows
from reportgen.study.target import event_of, target_of
from reportgen.table import Table
from reportgen.table.table import assigned

MOST_CELLS = 50_000_000
PAIRED = 0.5  # share of rows whose twin has the other outcome; a survey's rows have no twins


def as_cases(table: Table, settings: Settings) -> Table:
    """The yeses and the noes of one kind are no two units, which could be held out or vary apart."""
    if not settings.weights or table.partitions:
        return table
    name, target = table.find(settings.weights, "weights"), target_of(table, settings)
    if table.columns[name].kind != "number" or name == target.column or not event_of(table, target, settings):
        return table
    counts, kinds = np.nan_to_num(as_numbers(table.frame[name])), table.frame.drop(columns=name)
    is_counted = (
        is_whole(counts)
        and counts.min() >= 0
        and counts.max() > 1
        and counts.sum() * kinds.shape[1] <= MOST_CELLS
    )
    if not is_counted or kinds.shape[1] < 2 or kinds.duplicated().any():
        return table
    if kinds.drop(columns=target.column).duplicated(keep=False).mean() < PAIRED:
        return table
    copies = np.maximum(counts, 1).astype(int)
    copies[dropped_rows(table, settings.drop_rows)] = 1
    rows = np.random.default_rng(settings.seed).permutation(np.repeat(np.arange(len(counts)), copies))
    frame = assigned(table.frame, {name: np.minimum(counts, 1)}).iloc[rows].reset_index(drop=True)
    columns = {
        own: replace(
            c,
            blanks=int(frame[own].isna().sum()),
            cell_units=None if c.cell_units is None else c.cell_units[rows],
        )
        for own, c in table.columns.items()
    }
    return replace(table, frame=frame, rows=table.rows[rows], columns=columns)
