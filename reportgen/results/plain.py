"""Turn results into values that strict JSON can hold."""

import json
import math
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
import pandas as pd

FORMAT = 1


def plain(value: Any) -> Any:
    """A figure that does not exist becomes None, never NaN."""
    if type(value) is float:  # most values are
        return value if math.isfinite(value) else None
    if isinstance(value, np.generic):
        value = pd.Timestamp(value) if isinstance(value, np.datetime64) else value.item()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if is_dataclass(value) and not isinstance(value, type):
        return {own.name: plain(getattr(value, own.name)) for own in fields(value)}
    return None if value is pd.NaT or value is pd.NA else str(value).removesuffix(" 00:00:00")


def to_json(record: dict[str, Any]) -> bytes:
    return json.dumps(record, ensure_ascii=False, allow_nan=False, indent=2).encode() + b"\n"
