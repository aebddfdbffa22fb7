"""Leave out numbers that follow from others, before a curve on one of them hides that they do."""

from collections.abc import Collection
from dataclasses import replace

from reportgen.fit.encoding import make_design
from reportgen.fit.moments import moments_by_part, union
from reportgen.fit.qr import exact_factor
from reportgen.fit.rank import independent
from reportgen.spec import Part
from reportgen.study import Role, Study


def without_repeats(study: Study, spared: Collection[str]) -> Study:
    """Only the predictors' own values decide, so every sampled row may be seen."""
    start, variable = study.start, study.columns.variable
    numbers = [
        name
        for name in start.columns
        if start.view(name) == "own" and variable(name).kind == "number" and not variable(name).blanks
        if name not in spared and start.has_only_its_line(name)
    ]
    if not 2 <= len(numbers) < len(study.sample) / 2:
        return study
    lines = tuple((Part(name),) for name in numbers)
    design = make_design(
        study.take(study.sample), replace(start, terms=lines, absorbed=(), family="gaussian", scale="")
    )
    parts, slots = moments_by_part(design, None), list(range(len(numbers) + 1))
    factor = exact_factor(design, None, union(parts, range(len(parts))).gram, slots)
    repeats = {
        numbers[own.dropped - 1]: Role("left_out", "repeats", tuple(numbers[i - 1] for i in own.others))
        for own in independent(design, factor, slots)[1]
        if own.others and numbers[own.dropped - 1] != study.time
    }
    return replace(study, start=start.without(repeats), roles=study.roles | repeats) if repeats else study
