"""To and from full statsmodels results."""

from typing import Any

from reportgen.fit.fit import Fit
from reportgen.settings import Settings


def is_statsmodels(data: Any) -> bool:
    return type(data).__module__.startswith("statsmodels.")


def adopt(result: Any, settings: Settings) -> tuple[Fit, Settings]:
    raise NotImplementedError


def to_statsmodels(fit: Fit) -> Any:
    raise NotImplementedError
