"""A scheme as one difference in differences, and whether its groups moved together before it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from reportgen.fit import Estimate, Fit
from reportgen.questions.changes import Change
from reportgen.questions.refits import refit, unused_name, with_columns
from reportgen.questions.rollout import Rollout, find_rollout, restating
from reportgen.questions.where import matching
from reportgen.spec import ModelSpec, Part
from reportgen.study import Study
from reportgen.study.roles import MIN_GROUPS
from reportgen.study.study import ranks

OFF = "off"
STAGES = 6  # where groups start at different dates, each stretch since the start has an effect of its own
CHART_PERIODS = 60
CHARTED_GROUPS = 0.5  # share of the groups that must have been seen so long before or after their start
SLIGHT_DRIFT = 0.25  # share of the effect; an earlier drift that would make less of it changes no decision


@dataclass(frozen=True)
class Averages:
    """The target in the groups that were reached, and in the others at the same dates."""

    when: Any  # the first date; where groups start at different dates, the periods since the start
    reached: float
    others: float


@dataclass(frozen=True)
class Scheme:
    group: str
    time: str | None  # None: only the option `after` tells the periods apart
    start: Any  # the first date at which it was on
    is_staggered: bool
    groups_reached: int
    other_groups: int
    before: Averages
    after: Averages
    course: list[Averages]
    drift: Estimate | None  # the difference that the groups' earlier trends alone would have made
    moved_together: bool | None  # None: there is only one period before


@dataclass(frozen=True, eq=False)
class Panel:
    """The report's model, with a level for each group and each period in place of its own terms for them."""

    source: Fit
    rollout: Rollout

    @classmethod
    def of(cls, fit: Fit, after: str | None) -> "Panel | None":
        study = fit.study
        rows = matching(study.table, after, "after")[study.positions] if after else None
        rollout = find_rollout(study, rows) if study.focus else None
        return panel if rollout and (panel := cls(fit, rollout)).effect else None

    @cached_property
    def names(self) -> dict[str, str]:
        return {job: unused_name(self.source.study, job) for job in ("scheme", "group", "period", "lead")}

    @property
    def change(self) -> Change:
        return Change(self.names["scheme"], "scheme", reference=OFF)

    @cached_property
    def fit(self) -> Fit | None:
        """Groups that move in step in amounts do not in percentages. Refinement chose its scale without the
        groups' and periods' levels, so it is judged again beside them."""
        spec = self.source.spec
        scales = dict.fromkeys([spec.scale, ""] if spec.is_guarded else [spec.scale])
        fits = [fit for scale in scales if (fit := self.fit_like(replace(spec, scale=scale)))]
        return min(fits, key=_log_miss) if len(fits) > 1 else next(iter(fits), None)

    @cached_property
    def effect(self) -> Estimate | None:
        contrast = self.change.contrast(self.fit) if self.fit else None
        return contrast.change if contrast else None

    def fit_like(self, spec: ModelSpec, job: str = "scheme", rows: np.ndarray | None = None) -> Fit | None:
        rows = self.rollout.is_compared if rows is None else rows
        spec = spec.without(restating(self.source.study, self.rollout, spec.columns))
        spec = replace(
            spec,
            terms=((Part(self.names[job]),), *spec.terms),
            absorbed=(self.names["group"], self.names["period"], *spec.absorbed),
            intercept=True,
        )
        return refit(self._study, spec, self.source.errors, np.flatnonzero(rows))

    @cached_property
    def _study(self) -> Study:
        rollout, names, source = self.rollout, self.names, self.source.study
        since = np.where(rollout.is_on & rollout.is_compared, rollout.periods - rollout.start, 0).astype(int)
        stages = STAGES if self._is_staggered else 1
        stage = np.where(rollout.is_on, 1 + since * stages // (since.max() + 1), 0)
        added = {
            names["scheme"]: pd.Categorical.from_codes(stage, [OFF, *(f"on {i}" for i in range(stages))]),
            names["group"]: pd.Categorical(rollout.groups.astype(str)),
            names["period"]: pd.Categorical(rollout.periods.astype(str)),
            names["lead"]: rollout.is_reached * (rollout.periods + 0.5),
        }
        groups = ranks(rollout.groups) if rollout.groups.max() + 1 >= MIN_GROUPS else source.groups
        study = with_columns(source, added)
        return replace(
            study, focus=names["scheme"], group=names["group"], groups=groups, time=names["period"],
            periods=rollout.periods,
        )  # fmt: skip

    @property
    def _is_staggered(self) -> bool:
        return bool(np.ptp(self.rollout.start[self.rollout.is_reached]))

    @cached_property
    def drift(self) -> Estimate | None:
        """From the rows that the scheme had not touched: the gap in trend, carried from before to after."""
        rollout = self.rollout
        before, after = (
            rollout.is_reached & own & rollout.is_compared for own in (~rollout.is_on, rollout.is_on)
        )
        if len(np.unique(rollout.periods[before])) < 2:
            return None
        rows = ~rollout.is_on & (rollout.periods <= rollout.periods[before].max())
        spec = replace(self.source.spec, scale=self.fit.spec.scale) if self.fit else self.source.spec
        if not (fit := self.fit_like(spec, "lead", rows)):
            return None
        span = float(
            np.mean((rollout.periods - self._average(rollout.periods, rollout.groups, before))[after])
        )
        lead = Change(self.names["lead"], "step", span)
        contrast = lead.contrast(fit, lead.totals(fit, np.flatnonzero(before[rows])))
        return contrast.change if contrast else None

    @property
    def moved_together(self) -> bool | None:
        if not (self.drift and self.effect):
            return None
        return not self.drift.is_clear or abs(self.drift.value) < SLIGHT_DRIFT * abs(self.effect.value)

    def record(self) -> Scheme:
        rollout, study = self.rollout, self.source.study
        others = self._average(study.rates[0], rollout.periods, rollout.is_other)
        rows = rollout.is_reached & rollout.is_compared & ~np.isnan(others)
        rows = rows if (rows & rollout.is_on).any() and (rows & ~rollout.is_on).any() else rollout.is_reached
        since, reached = np.where(rows, rollout.periods - rollout.start, 0).astype(int), study.rates[0]
        dates = study.cells(rollout.time) if rollout.time else pd.Series(rollout.periods)
        when, charted = dates, rows
        if self._is_staggered:
            # Far from the start only some groups are left, so each is put at the level of all.
            gaps = self._average(reached - others, rollout.groups, rows & ~rollout.is_on)
            reached = reached - np.nan_to_num(gaps - np.nanmean(gaps[rows]))
            counts = pd.Series(rollout.groups[rows]).groupby(since[rows]).nunique()
            common = counts.index[counts >= CHARTED_GROUPS * counts.max()]
            when, charted = pd.Series(since), rows & np.isin(since, [-1, 0, *common])

        def averages(own: np.ndarray) -> Averages:
            means = (np.average(side[own], weights=self._weights[own]) for side in (reached, others))
            return Averages(when[own].min(), *map(float, means))

        # Neighbouring periods are joined outwards from the start, so that no point straddles it.
        points = since // -(-(np.ptp(since[charted]) + 1) // CHART_PERIODS)
        return Scheme(
            group=rollout.group,
            time=rollout.time or None,
            start=dates[rollout.is_reached & rollout.is_on].min(),
            is_staggered=self._is_staggered,
            groups_reached=len(np.unique(rollout.groups[rollout.is_reached])),
            other_groups=len(np.unique(rollout.groups[rollout.is_other])),
            before=averages(rows & (since < 0)),
            after=averages(rows & (since >= 0)),
            course=[averages(charted & (points == point)) for point in np.unique(points[charted])],
            drift=self.drift,
            moved_together=self.moved_together,
        )

    @cached_property
    def _weights(self) -> np.ndarray:
        return self.source.study.rates[1]

    def _average(self, values: np.ndarray, codes: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """For every row, the average of those `rows` that share its code; NaN if there are none."""
        weights, count = self._weights[rows], codes.max() + 1
        sizes = np.bincount(codes[rows], weights, count)
        return (np.bincount(codes[rows], weights * values[rows], count) / np.where(sizes, sizes, np.nan))[
            codes
        ]


def _log_miss(fit: Fit) -> float:
    """The log of the residuals' spread, carried to the target's own units as Box and Cox do."""
    family, actual = fit.model.family, fit.study.actual
    slopes = family.slope(family.link(actual), family.neutral_correction)
    return float(np.log(fit.residual_sd or 1e-300) + np.mean(np.log(slopes[slopes > 0])))
