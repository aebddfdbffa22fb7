"""An effect in each segment, from a model that lets it differ, and the test of whether it does."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from reportgen.errors import ReportgenError
from reportgen.explain.contrasts import Total
from reportgen.explain.effects import Effect
from reportgen.fit import Fit
from reportgen.fit.fit import CLEAR
from reportgen.questions.changes import Change, figure_of
from reportgen.questions.refits import refit, unused_name, with_columns
from reportgen.spec import Part
from reportgen.spec.variables import BLANK, OTHER, as_levels, as_numbers

MOST_SEGMENTS = 30  # one chart holds no more; the smaller ones are joined
FEW_VALUES = 12  # a number or a date with more is cut into bands
BANDS = 3
SIDE_ROWS = 3  # on each side of the change; with fewer, a segment's error cannot be judged
NO_VARIANCE = 1e-12  # beside the largest, it is rounding
TRIED = 3  # categories that are tried when none is named


@dataclass(frozen=True)
class Segment:
    name: str
    rows: int
    effect: Effect | None  # None: its rows are too few, or the column does not vary among them


@dataclass(frozen=True)
class Segmentation:
    column: str
    segments: list[Segment]  # bands in their order; levels from the strongest effect to the weakest
    p_value: float | None  # that the effect is the same in all, allowing for how many columns were tried
    differs: bool
    strongest: str | None
    weakest: str | None


def named_segmentation(fit: Fit, change: Change, column: str, in_percent: bool) -> Segmentation:
    study = fit.study
    if column in (study.focus, study.target.name):
        raise ReportgenError(
            f"{column!r} is the focus or the target, so it cannot give segments. Name another."
        )
    if study.table.columns[column].is_personal and column != study.id:
        raise ReportgenError(
            f"{column!r} identifies people, so it cannot give segments. Name another column."
        )
    return by_segment(fit, change, column, in_percent)


def chosen_segmentation(fit: Fit, change: Change, ranked: list[str], in_percent: bool) -> list[Segmentation]:
    """Of the leading categories, the one across which the effect differs most surely."""
    variables, columns = fit.recipe.variables, fit.study.table.columns
    tried = [
        name
        for name in ranked
        if name != change.column and 2 <= len(variables[name].levels) <= FEW_VALUES
        if not columns[name].is_personal
    ][:TRIED]
    found = [by_segment(fit, change, name, in_percent) for name in tried]
    tested = [(own.p_value * len(found), own) for own in found if own.p_value is not None]
    if not tested:
        return []
    p_value, best = min(tested, key=lambda pair: pair[0])
    p_value, best = (p_value, best) if p_value < CLEAR else tested[0]  # chance must not pick the chart
    return [replace(best, p_value=min(p_value, 1), differs=p_value < CLEAR)]


def by_segment(fit: Fit, change: Change, column: str, in_percent: bool) -> Segmentation:
    labels = segment_labels(fit.study.cells(column))
    members = {str(name): np.flatnonzero(labels.codes == i) for i, name in enumerate(labels.categories)}
    free = _letting_it_differ(fit, change, column, labels) if len(members) > 1 else None
    totals = {
        name: own
        for name, rows in members.items()
        if free
        and change.is_seen(free, rows, SIDE_ROWS)
        and (own := change.totals(free, rows))
        and own[1].weight
    }
    effects = {name: effect for name in totals if free and (effect := change.effect(free, totals[name]))}
    values = {name: figure_of(effect, in_percent).value for name, effect in effects.items()}
    sign = np.sign(sum(value * len(members[name]) for name, value in values.items())) or 1
    order = sorted(values, key=lambda name: -sign * values[name])
    names = list(members) if labels.ordered else order + [name for name in members if name not in values]
    p_value = _p_value_of_equal(free, [totals[name] for name in order], in_percent) if free else None
    return Segmentation(
        column,
        [Segment(name, len(members[name]), effects.get(name)) for name in names],
        p_value,
        differs=p_value is not None and p_value < CLEAR,
        strongest=order[0] if order else None,
        weakest=order[-1] if order else None,
    )


def segment_labels(cells: pd.Series) -> pd.Categorical:
    """Levels as they are, and many numbers or dates in years or bands. These come ordered."""
    is_ordered = cells.dtype.kind in "fM"
    if cells.dtype.kind == "M" and 3 <= cells.dt.year.nunique() <= FEW_VALUES:
        cells = cells.dt.year.astype(float)
    codes, names = as_levels(cells)
    if is_ordered and len(names) - 1 > FEW_VALUES:
        codes, names = _bands(cells, codes, names)
    elif len(names) > MOST_SEGMENTS:
        common = np.argsort(-np.bincount(codes), kind="stable")[: MOST_SEGMENTS - 1].tolist()
        names = [name if code in common else OTHER for code, name in enumerate(names)]
    merged, distinct = pd.factorize(pd.Index(names))
    return pd.Categorical.from_codes(merged[codes], distinct, ordered=is_ordered).remove_unused_categories()


def _bands(cells: pd.Series, codes: np.ndarray, names: list[str]) -> tuple[np.ndarray, list[str]]:
    known = cells.notna().to_numpy()
    edges = np.quantile(codes[known], np.arange(1, BANDS) / BANDS, method="lower")
    band = np.where(known, np.searchsorted(edges, codes), BANDS)

    def name(row: int) -> str:
        if cells.dtype.kind == "M":
            return names[codes[row]][:16]
        value = as_numbers(cells)[row]
        return f"{value:.0f}" if abs(value) >= 1000 else f"{value:.4g}"

    def span(rows: np.ndarray) -> str:
        ends = [rows[codes[rows].argmin()], rows[codes[rows].argmax()]] if len(rows) else []
        return " – ".join(dict.fromkeys(map(name, ends)))

    return band, [*(span(np.flatnonzero(band == i)) for i in range(BANDS)), BLANK]


def _letting_it_differ(fit: Fit, change: Change, column: str, labels: pd.Categorical) -> Fit | None:
    """The model, with a level and a slope of its own for each segment."""
    spec, name = fit.spec, unused_name(fit.study, f"{column} segment")
    mains = [t[0] for t in fit.recipe.terms_with(change.column) if len(t) == 1 and t[0].power == 1]
    slope = next(
        (part for part in mains if part.function in ("", "clip", "log", "log1p")), Part(change.column)
    )
    terms = (*spec.terms, (Part(name),), (slope, Part(name)))
    return refit(with_columns(fit.study, {name: labels}), replace(spec, terms=terms), fit.errors)


def _p_value_of_equal(fit: Fit, totals: list[tuple[Total, Total]], in_percent: bool) -> float | None:
    """Wald's test of the very figures that are shown.

    A few clusters or dates cannot weigh many figures at once, so the rows' own covariance weighs them, and
    Satterthwaite's rule scales the result to each of the others. The most cautious counts.
    """
    if len(totals) < 2 or fit.is_exact:
        return None
    if in_percent:
        values = np.array([np.log(new.value / old.value) for new, old in totals])
        gradients = np.array([new.gradient / new.value - old.gradient / old.value for new, old in totals])
    else:
        values = np.array([(new.value - old.value) / old.weight for new, old in totals])
        gradients = np.array([(new.gradient - old.gradient) / old.weight for new, old in totals])
    directions = fit.directions(gradients[1:] - gradients[0]) * fit.design.scaling[1][-1]
    size = np.abs(directions).max() or 1
    covariances, directions = list(fit.covariances.chosen.values()), directions / size
    variances, axes = np.linalg.eigh(directions @ covariances[0].matrix @ directions.T)
    is_real = variances > NO_VARIANCE * variances.max()
    whiten = (axes[:, is_real] / np.sqrt(variances[is_real])).T
    gaps = whiten @ (values[1:] - values[0]) / size
    return fit.cautious_p_value(whiten @ directions, gaps) if is_real.any() else None
