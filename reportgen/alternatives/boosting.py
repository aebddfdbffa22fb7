"""Untuned gradient boosting on the same folds, to show how much a black box would gain."""

import warnings

import numpy as np
from threadpoolctl import threadpool_limits

from reportgen.spec import ModelSpec
from reportgen.spec.seasons import position_in_cycle
from reportgen.study import Study


def boosted_predictions(study: Study, spec: ModelSpec) -> np.ndarray:
    """(rows,): by the fold that did not see the row, and NaN where none is scored on it."""
    from sklearn.compose import make_column_transformer
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
    from sklearn.model_selection import KFold
    from sklearn.preprocessing import TargetEncoder

    columns = [study.values(name, spec.view(name)) for name in spec.columns]
    labels = [i for i, values in enumerate(columns) if values.dtype != float]
    if study.time in spec.columns and (variable := study.columns.variable(study.time)).kind == "date":
        days = np.nan_to_num(study.values(study.time))
        columns += [position_in_cycle(variable, days, cycle) for cycle in ("week", "weekday", "hour")]
    x, predicted = (
        np.column_stack([*columns, *([] if study.exposure is None else [study.exposure])]),
        np.full(len(study), np.nan),
    )
    is_flag = spec.family == "binomial" and study.target.whole
    for learned, scored in study.split.folds:
        rows, new = np.isin(study.split.parts, learned), study.split.parts == scored
        y, weights = study.actual[rows], None if study.weights is None else study.weights[rows]
        kind = HistGradientBoostingClassifier if is_flag and np.ptp(y) else HistGradientBoostingRegressor
        with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
            levels = TargetEncoder(target_type="continuous", cv=KFold(shuffle=True, random_state=study.seed))
            encoder = make_column_transformer((levels, labels), remainder="passthrough")
            model = kind(random_state=study.seed).fit(encoder.fit_transform(x[rows], y), y, weights)
            encoded = encoder.transform(x[new])
            predicted[new] = (
                model.predict_proba(encoded)[:, 1] if hasattr(model, "classes_") else model.predict(encoded)
            )
    return predicted
