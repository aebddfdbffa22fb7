"""What to ask of a time column: its trend over the whole period, its seasons and its holidays."""

import numpy as np

from reportgen.explain.contrasts import Move, Question
from reportgen.spec import Part, Term, Variable
from reportgen.spec.seasons import HOLIDAY, is_window, names_in, position_in_cycle


def span_of_time(variable: Variable, trend: list[Term]) -> list[Question]:
    first, last = (Move(variable.name, "set", day, trend) for day in (variable.low, variable.high))
    words = {"change": "span", "start": variable.low, "end": variable.high}
    return [Question([last], [first], words)] * bool(trend)


def seasons(variable: Variable, known_days: np.ndarray, terms: list[Term]) -> list[Question]:
    days, questions = np.unique(known_days), []
    parts = list(dict.fromkeys(p for term in terms for p in term if p.function == "season"))
    windows = [part for part in parts if is_window(str(part.argument))]
    for part in (part for part in parts if part not in windows):
        cycle, own = str(part.argument), [term for term in terms if part in term]
        positions, first = np.unique(position_in_cycle(variable, days, cycle), return_index=True)
        for position, day in zip(positions, days[first], strict=True):
            words = {"change": "season", "cycle": cycle, "level": names_in(cycle)[position]}
            questions.append(Question([Move(variable.name, "set", day, own)], [], words))
    return questions + _holidays(variable, days, windows, terms)


def _holidays(variable: Variable, days: np.ndarray, windows: list[Part], terms: list[Term]) -> list[Question]:
    """Windows may overlap, so all of them follow each one's day that lies in the fewest."""
    own, questions = [term for term in terms if set(term) & set(windows)], []
    inside = np.array([position_in_cycle(variable, days, str(part.argument)) == 1 for part in windows])
    for part, flags in zip(windows, inside, strict=True):
        if flags.any():
            day = days[flags][np.argmin(inside.sum(axis=0)[flags])]
            words = {
                "change": "season",
                "cycle": HOLIDAY,
                "level": part.argument,
                "rows": float(flags.mean()),
            }
            questions.append(Question([Move(variable.name, "set", day, own)], [], words))
    return questions
