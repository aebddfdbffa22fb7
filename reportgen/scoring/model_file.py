"""The model file: versioned JSON, which loading never executes."""

import hashlib
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from reportgen.design import Part, Recipe, Variable
from reportgen.design.terms import FUNCTIONS
from reportgen.errors import ReportgenError
from reportgen.fit import Score
from reportgen.output import write_bytes
from reportgen.scoring.bins import Bins
from reportgen.scoring.saved import Interval, SavedModel, Training
from reportgen.version import VERSION

KIND, FORMAT = "reportgen model", 1


def write_model(model: SavedModel, path: Path) -> None:
    content = asdict(model)
    envelope = {
        "kind": KIND,
        "format": FORMAT,
        "written_by": VERSION,
        "sha256": _digest(content),
        "model": content,
    }
    write_bytes(path, json.dumps(envelope, ensure_ascii=False, allow_nan=False).encode())


def read_model(path: Path) -> SavedModel:
    try:
        envelope = json.loads(path.read_bytes())
        if envelope["kind"] != KIND:
            raise ValueError
        if envelope["format"] > FORMAT:
            raise ReportgenError(
                f"{path} has model format {envelope['format']}, and this version reads up to {FORMAT}. "
                "Upgrade reportgen to open it."
            )
        if envelope["sha256"] != _digest(envelope["model"]):
            raise ValueError
        return _rebuild(envelope["model"])
    except OSError as error:
        raise ReportgenError(f"Cannot read the model {path}: {error.strerror}. Check the path.") from None
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise ReportgenError(
            f"{path} is damaged, edited or not a reportgen model. Save it again with --save-model."
        ) from None


def _digest(content: dict[str, Any]) -> str:
    """Of the values and not the text, so that reformatting the file does no harm."""
    return hashlib.sha256(json.dumps(content, sort_keys=True, allow_nan=False).encode()).hexdigest()


def _rebuild(content: dict[str, Any]) -> SavedModel:
    stored = content["recipe"]
    variables = {name: Variable(**_tupled(fields)) for name, fields in stored["variables"].items()}
    terms = tuple(tuple(Part(**part) for part in term) for term in stored["terms"])
    parts: dict[str, Any] = {
        "recipe": Recipe(Part(**stored["target"]), terms, variables, stored["intercept"]),
        "interval": Interval(**content["interval"]),
        "bounds": tuple(content["bounds"]),
        "baseline": Score(**content["baseline"]),
        "bins": {name: Bins(**bins) for name, bins in content["bins"].items()},
        "prediction_bins": Bins(**content["prediction_bins"]),
        "training": Training(**content["training"]),
    }
    model = SavedModel(**content | parts)
    known = {part.function for term in terms for part in term} <= {"", *FUNCTIONS}
    if not known or len(model.coefficients) != len(model.recipe.slots):
        raise ValueError
    return model


def _tupled(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in fields.items()}
