"""A sample of rows breaks small groups up, until a customer looks like a row's own name."""

from dataclasses import replace

from reportgen.settings import Settings
from reportgen.study.kinds import is_code, names_entities
from reportgen.study.roles import ROWS_PER_GROUP
from reportgen.table import Table

BROKEN = 3  # rows for each group in the sample, below which the search cannot compare within groups


def with_whole_groups(sample: Table, settings: Settings) -> Table:
    """The sample drawn again, group by group, if a column's groups have too few rows in it."""
    if not (partitions := sample.partitions):
        return sample
    share = len(sample.rows) / (partitions.rows - sample.source.rows_outside)
    named = sample.match(settings.group or "")
    spared = {sample.match(name or "") for name in (*settings.exclude, settings.id, settings.target)}
    sizes = {}
    for name, cells in sample.frame.items():
        is_label = cells.dtype == "category" or (cells.dtype == float and is_code(str(name), cells))
        if name == named or (
            settings.group is None and is_label and name not in spared and names_entities(str(name), cells)
        ):
            counts = cells.value_counts().loc[lambda own: own > 0]
            twins = (counts * (counts - 1)).sum() / max(counts.sum(), 1)  # of a sampled row
            if counts.mean() < BROKEN and 1 + twins / share >= ROWS_PER_GROUP:
                sizes[str(name)] = counts.mean()
    if not sizes:
        return sample
    kept = 1 - sample.source.rows_outside / partitions.rows
    again = replace(partitions, key=max(sizes, key=sizes.__getitem__)).sample(settings, kept)
    return replace(again, source=replace(again.source, where=sample.source.where))
