"""Which rows were left out, and are the others still typical?"""

import numpy as np

from reportgen.checks.evidence import LISTED_ROWS, Evidence
from reportgen.findings import Finding, Remedy
from reportgen.spec.variables import RARE_ROWS, as_levels, as_numbers

# Share of rows lost to blanks. Fewer are a warning too if their target differs.
LOST_WARNING, LOST_AND_DIFFERENT = 0.2, 0.05
DIFFERENT = 0.3  # standard deviations of the target between the lost rows and the kept
DIFFERENT_ERRORS = 3
SHOWN_COLUMNS, SHOWN_LEVELS = 3, 10


def lost_rows(evidence: Evidence) -> list[Finding]:
    study, recipe = evidence.study, evidence.fit.recipe
    lost = np.ones(len(study.table.frame), dtype=bool)
    lost[study.positions] = lost[study.dropped] = False
    filled = {
        name: recipe.variables[name].blanks for name in recipe.estimated if recipe.variables[name].blanks
    }
    if not lost.any():
        return [Finding("data.blanks", "passed", facts={"filled": filled})]
    blanks = _blanks(evidence)
    counts = {name: count for name, blank in blanks.items() if (count := int(blank[lost].sum()))}
    counts = dict(sorted(counts.items(), key=lambda item: -item[1]))
    # A row without a target or a weight could never be used, so it is only the others that a blank costs.
    costly = lost & ~np.any([blanks[name] for name in blanks if name not in study.start.columns], axis=0)
    theirs = as_numbers(study.table.frame[study.target.name])[costly]
    share = len(theirs) / (len(theirs) + len(study))
    gap = abs(theirs.mean() - study.target.mean) / study.target.sd if len(theirs) else 0
    differ = bool(gap >= max(DIFFERENT, DIFFERENT_ERRORS / max(len(theirs), 1) ** 0.5))
    vanished = _vanished(evidence, costly) if len(theirs) else []
    is_costly = share >= (LOST_AND_DIFFERENT if differ else LOST_WARNING) or vanished
    facts = {
        "count": int(lost.sum()),
        "share": float(lost.mean()),
        "by_column": counts,
        "filled": filled,
        "differ": differ,
        "lost_mean": float(theirs.mean()) if len(theirs) else None,
        "kept_mean": study.target.mean,
        "vanished": vanished,
        "remedy": Remedy(name="blanks", value="keep") if len(theirs) else None,
    }
    rows = study.table.rows[np.flatnonzero(lost)[:LISTED_ROWS]].tolist()
    return [Finding("data.blanks", "warning" if is_costly else "note", list(counts), rows, facts, "blanks")]


def _blanks(evidence: Evidence) -> dict[str, np.ndarray]:
    """For each column that can cost a row, the table's rows that it does cost."""
    study, frame = evidence.study, evidence.study.table.frame
    amounts = filter(None, map(study.column_for, ("weights", "exposure")))
    found = {name: ~(as_numbers(frame[name]) > 0) for name in amounts}
    numbers = [n for n in study.start.columns if not study.columns.variable(n, study.start.view(n)).levels]
    names = [study.target.name, *([] if study.start.keeps_blanks else numbers)]
    return {name: frame[name].isna().to_numpy() for name in names} | found


def _vanished(evidence: Evidence, lost: np.ndarray) -> list[dict]:
    """The segments that lose every row."""
    study = evidence.study
    found: list[dict] = []
    for name, column in study.table.columns.items():
        is_label = name not in study.in_reserve and (
            column.kind in ("text", "boolean") or name in study.start.categorical
        )
        if not is_label or column.is_personal or study.roles[name].reason in ("excluded", "id"):
            continue
        codes, levels = as_levels(study.table.frame[name])
        gone = np.bincount(codes[lost], minlength=len(levels))
        gone[codes[study.positions]] = 0
        whole = np.argsort(-gone, kind="stable")[: np.count_nonzero(gone >= RARE_ROWS)]
        if len(whole):
            named = [levels[i] for i in whole[:SHOWN_LEVELS]]
            found.append(
                {"column": name, "levels": named, "count": len(whole), "rows": int(gone[whole].sum())}
            )
    return sorted(found, key=lambda own: -own["rows"])[:SHOWN_COLUMNS]
