"""The records. Their fields are the JSON's keys, and docs/python-api.md describes them."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

from reportgen.explain import Driver
from reportgen.findings import Finding, Verdict
from reportgen.questions.focus import Focus
from reportgen.questions.what_if import WhatIf
from reportgen.results.rows import Standouts
from reportgen.results.summary import Summary
from reportgen.table import Skipped
from reportgen.validate import Score
from reportgen.validate.chances import Band
from reportgen.validate.expected import Expected


@dataclass(frozen=True)
class ColumnRecord:
    name: str
    kind: str
    role: str
    reason_code: str
    reason_columns: tuple[str, ...]
    unit: str | None
    label: str | None
    blanks: int
    strays: int
    stray_rows: list[Hashable]
    period: str | None
    is_clock: bool
    is_personal: bool
    made_from: tuple[str, ...]  # the columns that a derived one comes from
    filled_down: int
    merged: dict[str, list[str]]
    is_estimated: bool  # its blanks were filled in
    # For a category in the model: its count of levels, and the levels if they are few, the reference first.
    level_count: int | None = None
    levels: tuple[str, ...] | None = None
    pooled: int | None = None
    # For a number in the model, and the target.
    low: float | None = None
    high: float | None = None
    mean: float | None = None
    sd: float | None = None
    whole: bool | None = None
    origin: str | None = None  # the date that a date column's days count from


@dataclass(frozen=True)
class DataRecord:
    source: dict[str, Any]
    rows_read: int
    skipped: tuple[Skipped, ...]
    where: str | None
    rows_used: int
    dropped_rows: list[Hashable]
    sample_rows: int
    held_rows: int  # fewer than `rows_used` if the table was streamed
    time: str | None
    group: str | None
    groups: int | None
    id: str | None
    weights: str | None
    exposure: str | None
    period: list[Any] | None
    columns: list[ColumnRecord]


@dataclass(frozen=True)
class TargetRecord:
    """What the target is like. For a yes or no, `mean` is the base rate."""

    mean: float
    median: float
    low: float  # 8 rows in 10 lie from here to `high`
    high: float
    total: float
    event: tuple[str, ...] | None  # the values that count as yes
    others: tuple[str, ...] | None


@dataclass(frozen=True)
class Coefficient:
    term: str
    column: str | None
    level: str | None
    estimate: float
    std_error: float
    p_value: float | None
    ci_low: float
    ci_high: float
    classical_std_error: float
    classical_p_value: float | None
    per_sd: float | None
    is_penalized: bool  # one piece of a smooth term, which means little on its own
    ratio: float | None  # the odds ratio of a logistic model, or the rate ratio of a Poisson one


@dataclass(frozen=True)
class JointTest:
    column: str
    df: float
    p_value: float | None


@dataclass(frozen=True)
class ModelRecord:
    family: str
    scale: str
    formula: str
    intercept: bool
    log_target: bool
    is_exact: bool
    absorbed: dict[str, int]  # each absorbed column's count of levels
    r_squared: float
    adj_r_squared: float
    residual_sd: float
    f_statistic: float | None
    f_p_value: float | None
    log_likelihood: float | None
    aic: float | None
    bic: float | None
    deviance: float | None
    df_model: int
    df_resid: int
    errors: str
    error_estimators: list[str]
    vif: dict[str, float]
    coefficients: list[Coefficient]
    joint_tests: list[JointTest]
    origins: dict[str, str | int]


@dataclass(frozen=True)
class Scores:
    split: str
    train: Score
    test: Score | None
    cv: Score | None
    baseline: Score
    folds: list[Score]
    expected: Expected  # the headline
    test_period: list[Any] | None
    gains: list[float] | None  # these two are for a yes or no
    calibration: list[Band] | None


@dataclass(frozen=True)
class AccuracyRecord(Scores):
    suspects: list[str]
    has_proven_leak: bool
    without_suspects: Scores | None
    new_groups: Expected | None  # for rows of groups that the model has never met


@dataclass(frozen=True)
class StepRecord:
    kind: str
    columns: tuple[str, ...]
    terms: list[str]
    cycle: str | None  # of a season
    gain: float
    kept: bool
    reason: str | None
    score: Score | None  # of the folds once it is made


@dataclass(frozen=True)
class RefinementRecord:
    start: Score | None  # of straight lines on the folds; None if the rows were too few to search
    guessing: Score | None  # of the average on the same rows
    steps: list[StepRecord]
    options: dict[str, Any]  # that fit the same model again without a search


@dataclass(frozen=True)
class PlainRecord:
    rows_used: int
    model: ModelRecord
    coefficients: list[Coefficient]
    accuracy: Scores


@dataclass(frozen=True)
class ComparisonRecord:
    best: str
    rows: int
    without: list[str]
    models: list[dict[str, Any]]  # a model's score, and whatever its own tuning has to say


@dataclass(frozen=True)
class SavedRecord:
    name: str
    is_described: bool  # it is the model that the report describes
    verdict: Verdict
    tuning: dict[str, Any]
    accuracy: Score
    expected: Expected
    coefficients: dict[str, float]
    descent: Any


@dataclass(frozen=True)
class Advice:
    """What the alarms' remedies add up to."""

    options: dict[str, Any]
    command: str


@dataclass(frozen=True)
class Results:
    format: int
    verdict: Verdict
    target: str
    outcome: TargetRecord
    summary: Summary
    data: DataRecord
    model: ModelRecord
    accuracy: AccuracyRecord
    drivers: list[Driver]
    focus: Focus | None
    what_if: list[WhatIf]
    standouts: Standouts | None
    findings: list[Finding]
    refinement: RefinementRecord | None
    plain: PlainRecord | None
    comparison: ComparisonRecord | None
    saved_model: SavedRecord
    advice: Advice | None
    command: str
    seed: int
    versions: dict[str, str] = field(default_factory=dict)
