"""A seeded sample of a table's pieces, with a row for each extreme value and each level."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

RUN = 100  # neighbouring rows are sampled together, so that a running total or a group's rows can be seen
WITNESSED_LEVELS = 1_000


@dataclass(frozen=True)
class Sample:
    """Those of two pieces add up. Frames are indexed by the rows' numbers in the whole table."""

    drawn: list[pd.DataFrame]
    witnesses: pd.DataFrame  # so that no value which the model cannot take, and no rare level, goes unseen
    rows: int  # that it stands for

    @classmethod
    def of(cls, frame: pd.DataFrame, share: float, seed: int, named: list[int], key: str | None) -> "Sample":
        numbers = frame.index.to_numpy()
        lots = (numbers - 1) // RUN
        if (cells := frame.rename(columns=lambda name: str(name).strip()).get(key)) is not None:
            alike = cells.astype(float) if cells.dtype.kind in "iuf" else cells.astype("str")
            lots = np.where(
                cells.isna(), lots.astype(np.uint64), pd.util.hash_pandas_object(alike, index=False)
            )
        is_drawn = (uniform(lots, seed) < share) | np.isin(numbers, named)
        return cls([frame[is_drawn]], _witnesses(frame), len(frame))

    def __add__(self, other: "Sample") -> "Sample":
        witnesses = _witnesses(_joined([self.witnesses, other.witnesses]))
        return Sample(self.drawn + other.drawn, witnesses, self.rows + other.rows)

    def frame(self) -> pd.DataFrame:
        frame = _joined([*self.drawn, self.witnesses])
        return frame[~frame.index.duplicated()].sort_index()


def uniform(keys: np.ndarray, seed: int) -> np.ndarray:
    """A number from 0 to 1 for each key, which no other key and no division into pieces can change."""
    salted = keys.astype(np.uint64) + pd.util.hash_array(np.array([seed], dtype=np.uint64))
    return pd.util.hash_array(salted) / 2.0**64


def _witnesses(frame: pd.DataFrame) -> pd.DataFrame:
    places = set()
    for _, cells in frame.items():
        if not cells.notna().any():
            continue
        if cells.dtype.kind in "iufM":
            places |= {cells.argmin(), cells.argmax()}
        elif cells.dtype != object or pd.api.types.infer_dtype(cells) in ("string", "boolean"):
            firsts = np.flatnonzero(~cells.duplicated())
            places |= set(firsts if len(firsts) <= WITNESSED_LEVELS else ())
    return frame.iloc[sorted(places)]


def _joined(frames: list[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat([frame for frame in frames if len(frame)] or frames[:1])
