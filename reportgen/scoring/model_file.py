"""The model file: versioned JSON, which loading never executes."""

import hashlib
import json
from pathlib import Path
from typing import Any

from reportgen.errors import ReportgenError
from reportgen.output import write_bytes
from reportgen.scoring import format_1, format_2
from reportgen.scoring.saved import SavedModel
from reportgen.version import VERSION

KIND, FORMAT = "reportgen model", 2
READERS = {1: format_1.read, 2: format_2.read}


def write_model(model: SavedModel, path: Path) -> None:
    content = format_2.write(model)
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
        model = READERS[envelope["format"]](envelope["model"])
        if len(model.fitted.coefficients) != len(model.recipe.slots):
            raise ValueError
        return model
    except OSError as error:
        raise ReportgenError(f"Cannot read the model {path}: {error.strerror}. Check the path.") from None
    except (ValueError, KeyError, TypeError, AttributeError, IndexError, RecursionError):
        raise ReportgenError(
            f"{path} is damaged, edited or not a reportgen model. Save it again with --save-model."
        ) from None


def _digest(content: dict[str, Any]) -> str:
    """Of the values and not the text, so that reformatting the file does no harm."""
    return hashlib.sha256(json.dumps(content, sort_keys=True, allow_nan=False).encode()).hexdigest()
