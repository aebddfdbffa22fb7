"""The public face of a saved model: predict new rows, and monitor them."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from reportgen.render.questions import reasons_in_words
from reportgen.render.wording import Words
from reportgen.results.rows import leading_reasons
from reportgen.scoring.model_file import read_model, write_model
from reportgen.scoring.new_rows import load_new_rows
from reportgen.scoring.predict import explain, predict
from reportgen.scoring.saved import SavedModel
from reportgen.settings import Settings
from reportgen.table import Table
from reportgen.table.partitions import is_dask, partitions_of

if TYPE_CHECKING:
    from reportgen.render.monitoring import MonitorReport


def load_model(path: str | Path) -> "Model":
    """Open a file that `Model.save` or `--save-model` wrote. No code in it is run."""
    return Model(read_model(Path(path).expanduser()))


class Model:
    """A fitted model. It holds no training row."""

    def __init__(self, saved: SavedModel) -> None:
        self.saved = saved

    @property
    def name(self) -> str:
        """As the `model` option spells it."""
        return self.saved.name

    @property
    def target(self) -> str:
        return self.saved.target

    @property
    def verdict(self) -> str:
        """That of the report which the model came from."""
        return self.saved.training.verdict

    @property
    def coefficients(self) -> pd.Series:
        terms = pd.Index([slot.name for slot in self.saved.recipe.slots], name="term")
        return pd.Series(self.saved.fitted.coefficients, terms, name="estimate").iloc[list(self.saved.kept)]

    def save(self, path: str | Path) -> Path:
        path = Path(path).expanduser()
        write_model(self.saved, path)
        return path

    def predict(self, data: Any, *, explain: bool = False, **options: Any) -> pd.DataFrame:
        """Every input row, with `prediction`, its 95% interval `prediction_low` to `prediction_high`,
        and `prediction_note`. `explain` adds `prediction_reasons`. Takes the reading options."""
        work = partial(self.predict_with, settings=Settings.of(**options), with_reasons=explain)
        if is_dask(data):
            return self._predict_lazily(data, work)
        pieces = partitions_of(data, None)
        return pd.concat(pieces.each(work)) if pieces else work(data)

    def explain(self, data: Any, **options: Any) -> pd.DataFrame:
        """For every input row: `base`, each driver's part in its prediction, and their sum, `prediction`."""
        rows, table = self._read(data, Settings.of(**options), source_cells=False)
        found = predict(self.saved, table)
        return pd.DataFrame(explain(self.saved, found) | {"prediction": found.predicted}, index=rows.index)

    def monitor(
        self, data: Any, challenger: "Model | str | Path | None" = None, **options: Any
    ) -> "MonitorReport":
        """Check new rows for drift and, if they hold the target, for lost accuracy."""
        return self.monitor_with(data, challenger, Settings.of(**options))

    def __repr__(self) -> str:
        return f"<Model {self.name} of {self.target!r} on {len(self.saved.recipe.spec.columns)} columns>"

    def predict_with(
        self, data: Any, settings: Settings, source_cells: bool = False, with_reasons: bool = False
    ) -> pd.DataFrame:
        """With `source_cells`, the input's cells come back as they stood in its file."""
        rows, table = self._read(data, settings, source_cells)
        found = predict(self.saved, table)
        name = "prediction"
        while any(f"{name}{ending}" in rows for ending in ("", "_low", "_high", "_note", "_reasons")):
            name = f"new_{name}"
        added = {"": found.predicted, "_low": found.low, "_high": found.high, "_note": found.notes()}
        if with_reasons:
            parts, training = explain(self.saved, found), self.saved.training
            del parts["base"]
            labels, units = training.labels | dict(settings.labels), training.units | dict(settings.units)
            words = Words(replace(settings, labels=labels, units=units), self.target)
            is_chance = self.saved.recipe.spec.family == "binomial"
            added["_reasons"] = reasons_in_words(
                words, leading_reasons(parts, table, self.saved.recipe.spec), is_chance
            )
        return pd.concat(
            [rows, pd.DataFrame({name + end: v for end, v in added.items()}, index=rows.index)], axis=1
        )

    def _predict_lazily(self, data: Any, work: Callable[[pd.DataFrame], pd.DataFrame]) -> Any:
        """A Dask DataFrame gives one. A row shows the result's columns, and any fault in the table's."""
        example = work(data.head(1, npartitions=-1)).iloc[:0]
        texts = dict.fromkeys(
            example.columns[len(data.columns) :].intersection(example.select_dtypes("category").columns),
            "str",
        )
        meta = example.astype(texts)
        return data.map_partitions(lambda rows: work(rows).astype(texts) if len(rows) else meta, meta=meta)

    def monitor_with(
        self, data: Any, challenger: "Model | str | Path | None", settings: Settings
    ) -> "MonitorReport":
        # Imported here, so that no report pays for it.
        from reportgen.render.monitoring import MonitorReport
        from reportgen.scoring.monitor import monitor

        rival = load_model(challenger) if isinstance(challenger, str | Path) else challenger
        models = [self.saved, *([rival.saved] if rival else [])]
        table = load_new_rows(models, data, settings)
        return MonitorReport(monitor(self.saved, table, settings, rival.saved if rival else None))

    def _read(self, data: Any, settings: Settings, source_cells: bool) -> tuple[pd.DataFrame, Table]:
        """The rows as they are handed back, and as the model takes them."""
        if isinstance(data, dict) and not any(map(pd.api.types.is_list_like, data.values())):
            data = [data]  # one row
        data = pd.DataFrame(data) if isinstance(data, dict | list) else data
        table = load_new_rows([self.saved], data, settings, source_cells)
        cells = table.frame if table.cells is None else table.cells
        return data if isinstance(data, pd.DataFrame) else cells.set_axis(table.rows), table
