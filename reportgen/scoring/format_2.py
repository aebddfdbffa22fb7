"""The layout of today's model files. It is declared here, so that no class can change it unseen."""

import math
from typing import Any

import numpy as np

from reportgen.fit import FittedModel
from reportgen.fit.fitted_model import GroupEffects
from reportgen.scoring.bins import Bins
from reportgen.scoring.calendar_parts import CalendarPart
from reportgen.scoring.ranges import Leverage, Misses, Ranges
from reportgen.scoring.reference import Averages, Effect
from reportgen.scoring.saved import Reading, SavedModel, Training
from reportgen.scoring.stretches import SeasonStretch, Stretch
from reportgen.scoring.yardstick import Gauge, Scatter, Yardstick
from reportgen.spec import ModelSpec, Part, Recipe, Variable, transforms
from reportgen.spec.basis import Basis
from reportgen.spec.fills import Fill
from reportgen.spec.imputation import Equation, Imputation
from reportgen.spec.sources import Source
from reportgen.study.derived import Derived
from reportgen.study.target import Event
from reportgen.validate import Score

# Each kind of record in a file: the class that holds it, and its fields. Nothing else is ever built.
RECORDS: dict[str, tuple[type, str]] = {
    "model": (
        SavedModel,
        "name tuning fitted kept ranges bounds derived event exposure weights spreads baseline yardstick "
        "averages effects bins prediction_bins prediction_mean prediction_sd training",
    ),
    "fitted": (FittedModel, "recipe coefficients groups correction limits"),
    "group": (GroupEffects, "column effects variances variance if_new"),
    "recipe": (Recipe, "spec variables bases imputation fills"),
    "spec": (ModelSpec, "target terms family scale intercept categorical absorbed keeps_blanks is_guarded"),
    "part": (Part, "column function power argument"),
    "variable": (
        Variable,
        "name kind levels shares pooled boolean origin low high mean sd quartiles whole blanks",
    ),
    "basis": (Basis, "term transforms means"),
    "function": (transforms.Function, "part names"),
    "never": (transforms.Never, "year names"),
    "blank": (transforms.Blank, "centre names"),
    "levels": (transforms.Levels, "names shares"),
    "lookup": (transforms.Lookup, "table names"),
    "season": (transforms.Season, "variable cycle basis names"),
    "curve": (transforms.Curve, "knots basis names free"),
    "imputation": (Imputation, "equations flagged absorbed ends"),
    "equation": (Equation, "own spread is_score places coefficients constant effects slopes noise"),
    "fill": (Fill, "own sources weights explained"),
    "source": (Source, "column level centre low high"),
    "derived": (Derived, "name kind sources arguments"),
    "event": (Event, "values others"),
    "ranges": (Ranges, "leverage residual_sd usual_weight df misses"),
    "leverage": (Leverage, "centre weights"),
    "misses": (Misses, "knots below above sd leverage horizon wander stretches"),
    "stretch": (Stretch, "column knots factors if_unknown"),
    "season_stretch": (SeasonStretch, "variable cycle factors if_unknown"),
    "score": (Score, "rows r2 rmse mae brier log_loss auc"),
    "yardstick": (Yardstick, "gauge lean loss"),
    "gauge": (Gauge, "is_chance floor growth top"),
    "scatter": (Scatter, "mean row period spell rows periods"),
    "averages": (Averages, "actual predicted slope contributions"),
    "effect": (Effect, "column low high value std_error"),
    "bins": (Bins, "edges counts"),
    "training": (
        Training,
        "rows checksum verdict time first last calendar moving readings missing day_first labels "
        "calendar_parts",
    ),
    "reading": (Reading, "name kind unit period filled_down shown_as_percent"),
    "calendar_part": (CalendarPart, "name unit shift spellings"),
}
_KINDS = {holder: kind for kind, (holder, _) in RECORDS.items()}


def write(value: Any) -> Any:
    """As strict JSON. Every object names what it is under "is"."""
    if kind := _KINDS.get(type(value)):
        return {"is": kind} | {name: write(getattr(value, name)) for name in RECORDS[kind][1].split()}
    if isinstance(value, np.ndarray):
        return {
            "is": "array",
            "values": value.tolist() if np.isfinite(value).all() else write(value.tolist()),
        }
    if isinstance(value, dict):
        return {"is": "map", "values": {key: write(item) for key, item in value.items()}}
    if isinstance(value, frozenset):
        return {"is": "set", "values": sorted(value)}
    if isinstance(value, list | tuple):
        return [write(item) for item in value]
    value = value.item() if isinstance(value, np.generic) else value
    return (
        {"is": "float", "values": str(value)}
        if isinstance(value, float) and not math.isfinite(value)
        else value
    )


def read(stored: Any) -> Any:
    if isinstance(stored, list):
        return tuple(map(read, stored))
    if not isinstance(stored, dict):
        return stored
    kind, values = stored["is"], stored.get("values")
    if kind in RECORDS:
        holder, names = RECORDS[kind]
        return holder(**{name: read(stored[name]) for name in names.split()})
    if kind == "map":
        return {key: read(item) for key, item in values.items()}  # type: ignore[union-attr]
    return {"array": lambda own: np.array(read(own), dtype=float), "set": frozenset, "float": float}[kind](
        values
    )  # type: ignore[operator]
