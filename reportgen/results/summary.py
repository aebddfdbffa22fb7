"""What the stakeholder's pages say: the headline, the figures, and which drivers lead."""

from dataclasses import dataclass
from typing import Literal

from reportgen.analysis import Analysis
from reportgen.results.points import Point, points_of
from reportgen.validate.chances import Band, calibration, gains
from reportgen.validate.expected import Expected

FIRST_PAGE, CHARTED, TOLD = 4, 8, 20  # drivers on page 1, with a chart, and with a sentence
LEADING_SHARE = 0.02  # below this a driver changes no decision, and shares a line with the like
FURTHER_SHARE = 0.04  # worth a chart on a second page
BORDERLINE_SHARE = 0.15  # leaving out a driver this large would mislead more than calling it borderline
HEADLINE_NAMES, HEADLINE_LETTERS = 3, 60  # what fits in two lines of large type
RIVAL = 0.4  # a driver with this much of the leader's share is named beside it
STANDS_OUT = 0.2  # a leader with a smaller share is only the first of many
LITTLE = 0.15  # share of the variation under which the headline says that the table explains little
NOTHING = 0.005  # and under which no share is quoted at all
ASSURING = ("leakage.search", "outliers.influence", "accuracy.baseline")  # what a reader fears most
PLAIN_EVENTS = ("1", "yes", "true", "y", "是")  # "churn" already means that churn is yes

Headline = Literal[
    "leak", "suspect", "unreliable", "nothing", "little", "clearest", "spread", "most", "strongest"
]


@dataclass(frozen=True)
class Summary:
    headline: Headline
    named: list[str]  # the columns in the headline
    told_in: Literal["units", "percent", "chance"]
    event: tuple[str, ...]  # the values that count as yes, where the target's name does not say it
    expected: Expected  # these four are without any suspected leak
    explained: float | None  # None if the model explains nothing on unseen rows
    top_tenth: float | None  # the share of all events in the tenth of rows with the highest chance
    top_band: Band | None  # the stated chance and the real rate of the rows rated highest
    seeming: float | None  # the share that seems explained with the suspects, if they flatter it
    assurances: list[str]  # checks that passed
    leading: list[Point]  # on page 1
    further: list[Point]  # charted on the next
    minor: list[Point]  # the other clear or borderline ones, for the analyst
    fillers: list[str]  # charts that complete page 1
    smaller: list[str]  # the columns that page 1 only lists
    borderline: list[str]
    unclear: list[str]
    left_out: list[str]  # unusable columns that still seem to matter


def summary_of(analysis: Analysis) -> Summary:
    evidence, findings = analysis.evidence, analysis.findings
    spec, honest, event = evidence.spec, evidence.honest, evidence.study.event
    is_relative = spec.scale == "log" or spec.family == "poisson"
    is_void = evidence.has_proven_leak or analysis.verdict == "unreliable"
    drivers = [] if evidence.has_proven_leak else evidence.drivers.told
    points = points_of(
        [d for d in drivers if d.is_clear or d.is_borderline][:TOLD], evidence.effects, is_relative
    )
    clear = [] if is_void else sorted(filter(_may_lead, points), key=lambda point: -point.share)
    room = FIRST_PAGE // 2 if evidence.suspects else FIRST_PAGE  # the question about a suspect takes a row
    leading = [p for i, p in enumerate(clear[:room]) if not i or p.share >= LEADING_SHARE]
    further = [p for p in clear[len(leading) : CHARTED] if p.share >= FURTHER_SHARE]
    charted = {name for point in leading + further for name in point.columns}
    r2, seeming = honest.expected.r2 or 0, evidence.accuracy.expected.r2 or 0
    headline, named = _headline(analysis, leading, r2)
    passed = {f.check for f in findings if f.status == "passed"} - {f.check for f in findings if f.is_raised}
    shown = [] if is_void else drivers
    return Summary(
        headline=headline,
        named=named,
        told_in="chance" if honest.is_chance else "percent" if is_relative else "units",
        event=tuple(v for v in event.values if v.lower() not in PLAIN_EVENTS) if event else (),
        expected=honest.expected,
        explained=r2 if r2 >= NOTHING else None,
        top_tenth=gains(honest)[0] if honest.is_chance else None,
        top_band=calibration(honest)[-1] if honest.is_chance else None,
        seeming=seeming if evidence.suspects and seeming > max(r2, NOTHING) else None,
        assurances=[check for check in ASSURING if check in passed],
        leading=leading,
        further=further,
        minor=[point for point in points if point.columns[0] not in charted],
        fillers=_fillers(analysis, len(leading), room),
        smaller=[n for d in shown if d.is_clear for n in d.columns if n not in charted],
        borderline=[name for d in shown if d.is_borderline for name in d.columns if name not in charted],
        unclear=[name for d in shown if not (d.is_clear or d.is_borderline) for name in d.columns],
        left_out=[f.columns[0] for f in findings if f.check == "data.left_out" and f.is_alarm],
    )


def _may_lead(point: Point) -> bool:
    return point.has_figure and (not point.is_borderline or point.share >= BORDERLINE_SHARE)


def _fillers(analysis: Analysis, leading: int, room: int) -> list[str]:
    """Without a leading driver they are wide, so two fit, or one beside a leak's evidence."""
    evidence = analysis.evidence
    names = ["gains", "calibration"] if evidence.honest.is_chance else ["predicted"]
    if evidence.has_proven_leak:
        return names[:1]
    names += ["shares"] * (analysis.verdict != "unreliable" and len(evidence.drivers.told) > 1)
    names += ["over_time"] * (evidence.study.periods is not None and int(evidence.study.periods.max()) > 1)
    return names[: room - leading if leading else 2]


def _headline(analysis: Analysis, leading: list[Point], r2: float) -> tuple[Headline, list[str]]:
    evidence = analysis.evidence
    if evidence.suspects:
        return "leak" if evidence.has_proven_leak else "suspect", evidence.suspects
    if not leading:
        return "unreliable" if analysis.verdict == "unreliable" else "nothing", []
    if r2 < LITTLE and not evidence.honest.is_chance:  # good chances still leave most outcomes open
        return "little", leading[0].columns[:1]
    if max(driver.share for driver in evidence.drivers.told) > leading[0].share:
        return "clearest", leading[0].columns
    named: list[str] = []
    share = 0.0
    for point in leading:
        longer = named + point.columns
        is_long = len(longer) > HEADLINE_NAMES or len("".join(longer)) > HEADLINE_LETTERS
        is_needed = share * r2 <= 0.5 < r2 * sum(p.share for p in leading[:HEADLINE_NAMES])
        if named and (
            is_long or point.is_borderline or not (is_needed or point.share >= RIVAL * leading[0].share)
        ):
            break
        named, share = longer, share + point.share
    if share * r2 > 0.5 and not evidence.honest.is_chance:
        return "most", named
    return "strongest" if leading[0].share >= STANDS_OUT else "spread", named
