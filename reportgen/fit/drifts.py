"""How fast a column rises in each group.

That rate times time, as one further term, takes each group's own trend out of the column's effect, exactly
as a trend for each group would (Rüttenauer and Ludwig, 2023).
"""

from collections.abc import Iterable
from functools import partial

import numpy as np

from reportgen.spec import ModelSpec, Part, Term
from reportgen.spec.basis import drifts_key
from reportgen.study import Study
from reportgen.study.streaming import added


def learn_drifts(study: Study, spec: ModelSpec, terms: Iterable[Term]) -> dict[str, np.ndarray]:
    """(levels,) for each drift among the terms, about their average."""
    found = {}
    for part in {part for term in terms for part in term if part.function == "drift"}:
        work, names = partial(_sums, spec, part), [part.column, str(part.argument)]
        count, t, tt, x, tx = study.stream.total(study, work, added, names) if study.stream else work(study)
        spreads = tt - t**2 / np.maximum(count, 1)
        is_known = spreads > 1e-9 * tt
        slopes = np.divide(tx - t * x / np.maximum(count, 1), spreads, out=np.zeros(len(t)), where=is_known)
        found[drifts_key(part)] = (slopes - slopes @ count / (is_known @ count or 1)) * is_known
    return found


def _sums(spec: ModelSpec, part: Part, study: Study) -> list[np.ndarray]:
    names, view = (str(study.time), str(part.argument)), spec.view(part.column)
    t, x = ((study.values(n) - (own := study.columns.variable(n)).mean) / (own.sd or 1) for n in names)
    is_known, levels = ~np.isnan(t + x), len(study.columns.variable(part.column, view).levels)
    codes, t, x = study.values(part.column, view)[is_known], t[is_known], x[is_known]
    return [np.bincount(codes, own, levels) for own in (np.ones(len(t)), t, t * t, x, t * x)]
