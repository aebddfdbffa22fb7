"""The public face of a saved model: predict new rows, and monitor them."""

from pathlib import Path
from typing import Any

import pandas as pd

from reportgen.render.monitoring import MonitorReport
from reportgen.scoring.model_file import read_model, write_model
from reportgen.scoring.monitor import monitor
from reportgen.scoring.predict import load_new_rows, predict
from reportgen.scoring.saved import SavedModel
from reportgen.settings import Settings


def load_model(path: str | Path) -> "Model":
    """Open a file that `Model.save` or `--save-model` wrote. No code in it is run."""
    return Model(read_model(Path(path).expanduser()))


class Model:
    """A fitted model. It holds no training row."""

    def __init__(self, saved: SavedModel) -> None:
        self._saved = saved

    @property
    def name(self) -> str:
        """As the `model` option spells it."""
        return self._saved.name

    @property
    def target(self) -> str:
        return self._saved.recipe.target.column

    @property
    def verdict(self) -> str:
        """That of the report which the model came from."""
        return self._saved.training.verdict

    @property
    def coefficients(self) -> pd.Series:
        terms = pd.Index([slot.name for slot in self._saved.recipe.slots], name="term")
        return pd.Series(self._saved.coefficients, terms, name="estimate").iloc[self._saved.interval.slots]

    def save(self, path: str | Path) -> Path:
        path = Path(path).expanduser()
        write_model(self._saved, path)
        return path

    def predict(self, data: Any, **options: Any) -> pd.DataFrame:
        """Every input row, with `prediction`, its 95% interval `prediction_low` to `prediction_high`,
        and `prediction_note`. Takes the reading options."""
        return self._predict(data, Settings.of(**options), source_cells=False)

    def monitor(
        self, data: Any, challenger: "Model | str | Path | None" = None, **options: Any
    ) -> MonitorReport:
        """Check new rows for drift and, if they hold the target, for lost accuracy."""
        return self._monitor(data, challenger, Settings.of(**options))

    def __repr__(self) -> str:
        return f"<Model {self.name} of {self.target!r} on {len(self._saved.recipe.columns)} columns>"

    def _predict(self, data: Any, settings: Settings, source_cells: bool) -> pd.DataFrame:
        if isinstance(data, dict) and not any(map(pd.api.types.is_list_like, data.values())):
            data = [data]  # one row
        data = pd.DataFrame(data) if isinstance(data, dict | list) else data
        table = load_new_rows([self._saved], data, settings, source_cells)
        found = predict(self._saved, table)
        cells = table.frame if table.cells is None else table.cells
        rows = data if isinstance(data, pd.DataFrame) else cells.set_axis(table.rows)
        name = "prediction"
        while any(f"{name}{ending}" in rows for ending in ("", "_low", "_high", "_note")):
            name = f"new_{name}"
        added = {"": found.predicted, "_low": found.low, "_high": found.high, "_note": found.notes()}
        return pd.concat(
            [rows, pd.DataFrame({name + end: v for end, v in added.items()}, index=rows.index)], axis=1
        )

    def _monitor(
        self, data: Any, challenger: "Model | str | Path | None", settings: Settings
    ) -> MonitorReport:
        rival = load_model(challenger) if isinstance(challenger, str | Path) else challenger
        models = [self._saved, *([rival._saved] if rival else [])]
        table = load_new_rows(models, data, settings)
        return MonitorReport(monitor(self._saved, table, settings, rival._saved if rival else None))
