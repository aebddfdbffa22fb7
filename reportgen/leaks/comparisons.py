"""A yes/no that is one column exceeding another, as a late order is delivered after it was due."""

from collections.abc import Collection, Sequence

import numpy as np

from reportgen.leaks.columns import SAMPLE_ROWS, Columns
from reportgen.leaks.events import Event
from reportgen.leaks.fourfold import Fourfold
from reportgen.leaks.leak import Leak
from reportgen.leaks.splits import is_cut

COMPARED_ROWS = 200  # every pair of columns is tried on these; none agrees with so many answers by chance
SIGNS = {" > ": np.greater, " ≥ ": np.greater_equal}


def find_comparison(
    columns: Columns, event: Event, names: Sequence[str], known: Collection[str]
) -> Leak | None:
    ordered, rows = [name for name in names if not columns.is_text(name)], event.sample(COMPARED_ROWS)
    if len(ordered) < 2:
        return None
    x = np.array([columns.values(name, rows) for name in ordered])
    votes = np.where(event.happened[rows], 1.0, -1.0)
    scores = np.array([[exceeds(own, x) @ votes for own in x] for exceeds in SIGNS.values()])
    which, *places = np.unravel_index(scores.argmax(), scores.shape)
    sign, (first, second) = list(SIGNS)[which], (ordered[place] for place in places)
    suspects = [name for name in (first, second) if name not in known]
    rows = event.sample(SAMPLE_ROWS)
    if not suspects or not is_cut(
        columns.values(first, rows) - columns.values(second, rows), event.happened[rows]
    ):
        return None
    gap = columns.values(first) - columns.values(second)
    judged = columns.has_target & ~np.isnan(gap)
    table = Fourfold.of(SIGNS[sign](gap[judged], 0), event.happened[judged])
    if table.strength != "proven":  # the best of so many pairs must be all but exact
        return None
    formula = ["", columns.target, " = (", first, sign, second, ")"]
    inputs, facts = [name for name in (first, second) if name in known], {"exact": True, "tolerance": 0.0}
    return Leak(
        "formula",
        table.strength,
        suspects,
        inputs,
        "comparison",
        formula,
        table.agreement,
        table.rows,
        table.phi**2,
        facts,
    )
