"""Whether a column identifies people. Its values decide, with its name as a hint."""

import re
from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from reportgen.table.people import is_name, is_surname_first
from reportgen.table.table import Column
from reportgen.table.text import name_words, spread

HIDDEN = "(personal)"
_SAMPLE = 200

_EMAIL = r"[^\s@]@[^\s@]+\.[A-Za-z]{2,}"
_PHONE = re.compile(
    r"""(?<![\w.-])(?:
        \+\d(?:[ ().-]{0,2}\d){8,14}
        | (?:1[ .-])?(?:\(\d{3}\)\ ?|\d{3}[ .-])\d{3}[.-]\d{4}
        | \(?0[1-9]\d{0,3}\)?[ /-]\d{3,4}[ -]?\d{3,4} | 0[1-9](?:[ .]\d\d){4} | 07\d{9}
        | 1[3-9]\d[ -]?\d{4}[ -]?\d{4}
    )(?![\w-])""",
    re.VERBOSE,
)
_NATIONAL_ID = re.compile(
    r"""(?<![\w-])(?:
        \d{3}-\d\d-\d{4}  # United States
        | \d{6}(?:19|20)\d\d[01]\d[0-3]\d{4}[\dXx]  # China
        | [A-Z]{2}(?:\ ?\d\d){3}\ ?[A-D]  # United Kingdom
        | \d{3}\.\d{3}\.\d{3}-\d\d  # Brazil
        | [A-Z]{5}\d{4}[A-Z]  # India
    )(?![\w-])""",
    re.VERBOSE,
)
_STREET = re.compile(
    r"""\b\d+[a-z]?,?\ (?:[\w.']+\ ){1,4}
        (?:st|street|ave?|avenue|rd|road|blvd|boulevard|ln|lane|dr|drive|way|ct|court|pl|place|terrace|close)
        \.?(?:,|$|\ (?:apt|suite|unit|[nsew]{1,2}\b|\#))
    | \w(?:stra(?:ß|ss)e|str\.|weg|gasse|platz|straat|laan|gatan)\ \d
    | \d,?\ (?:rue|avenue|boulevard|chemin)\ \w | ^(?:calle|via|rua|avenida)\ \D+\d
    | [路街巷弄道]\d+号""",
    re.VERBOSE | re.IGNORECASE,
)
_MOBILE_NUMBER = re.compile(r"(?:86)?1[3-9]\d{9}|1?[2-9]\d\d[2-9]\d{6}|(?:447|91[6-9])\d{9}")

_ROLES = (
    "customer|client|employee|staff|person|patient|student|member|user|host|guest|owner|manager|agent|rep"
    "|salesperson|driver|author|contact|teacher|doctor|player|passenger|buyer|applicant|candidate|donor"
)
_NUMBER_NAME = re.compile(
    r"(?:\b(?:(?:tele|cell)?phone|tel|mobile|cell|fax|msisdn|whatsapp|tel[eé]fono?|ssn|social security"
    r"|passport|national (?:id|insurance)|aadhaar|cpf|dni|nino|iban)|电话|手机|身份证)"
    r"(?: (?:number|no|nr|num|\d)|号码?)?$"
)
_PERSON_NAME = re.compile(
    rf"\b(?:first|last|full|given|family|middle|maiden|sur|fore|{_ROLES}) ?name$"
    r"|\b(?:vorname|nachname|prénom|apellidos?)$|姓名|联系人"
)
_MAY_BE_PERSON_NAME = re.compile(rf"\b(?:name|nom|nombre|by|{_ROLES})$|客户|员工|[人员]$")
_ADDRESS_NAME = re.compile(r"\b(?:address|addr|street|adresse|direcci[oó]n)\b|[地住]址")
_THING_NAME = re.compile(
    r"\b(?:city|town|county|state|country|region|store|shop|branch|station|school|company|brand|product|item"
    r"|model|department|invoice|order|sku|part|serial|sales|revenue|amount|price|population|gdp)"
    r"(?: (?:name|id|no|number|code|address))?$|城市|小区|区域|门店|品牌|[产商]品|部门"
)


def guarded(column: Column, values: Any, is_target: bool) -> Column:
    """The record with `is_personal` set, and with no personal cell quoted in it."""
    words = name_words(column.name)
    if column.kind == "text":
        is_personal = _are_personal_texts(words, values.categories)
    else:
        is_personal = column.kind == "number" and not is_target and _are_personal_numbers(words, values)
    strays: dict[str, list[Hashable]] = {}
    for cell, rows in column.strays.items():
        strays.setdefault(HIDDEN if is_personal or _looks_personal(cell) else cell, []).extend(rows)
    merged = {
        level: slips
        for level, slips in column.merged.items()
        if not is_personal and not any(map(_looks_personal, (level, *slips)))
    }
    return replace(column, is_personal=is_personal, strays=strays, merged=merged)


def _looks_personal(cell: str) -> bool:
    return bool(re.search(_EMAIL, cell) or _is_contact(cell) or (" " in cell and is_name(cell)))


def _is_contact(cell: str) -> bool:
    return any(pattern.search(cell) for pattern in (_PHONE, _NATIONAL_ID, _STREET))


def _are_personal_texts(words: str, levels: pd.Index) -> bool:
    if not len(levels):
        return False
    # One e-mail address is enough: it is never anything else, and any level may reach an output.
    if _PERSON_NAME.search(words) or pc.match_substring_regex(pa.array(levels), _EMAIL).true_count:
        return True
    if _THING_NAME.search(words):
        return False
    cells = [cell[:200] for cell in spread(levels, _SAMPLE).tolist()]

    def share(test: Callable[[str], Any]) -> float:
        return sum(bool(test(cell)) for cell in cells) / len(cells)

    if _NUMBER_NAME.search(words) and share(lambda cell: sum(map(str.isdigit, cell)) >= 6) >= 0.5:
        return True
    if (
        _ADDRESS_NAME.search(words)
        and share(lambda cell: re.search(r"\d", cell) and re.search(r"[\W号]", cell)) >= 0.5
    ):
        return True
    if share(_is_contact) >= 0.3:
        return True
    if _MAY_BE_PERSON_NAME.search(words):
        return share(is_name) >= 0.15 or share(is_surname_first) >= 0.6
    return len(cells) >= 3 and (
        share(is_name) >= 0.35 or (len(cells) >= 8 and share(is_surname_first) >= 0.8)
    )


def _are_personal_numbers(words: str, values: Any) -> bool:
    numbers = np.asarray(values)
    is_named = bool(_NUMBER_NAME.search(words))
    sample = spread(numbers[~np.isnan(numbers)] if is_named else numbers, _SAMPLE)
    sample = sample[np.isfinite(sample)]
    if not len(sample) or np.mean(sample >= 1e6) < 0.8 or (sample != np.rint(sample)).any():
        return False
    if is_named:
        return True
    # Amounts are often round, and a series or a counter moves in small steps.
    distinct = pd.unique(sample)
    if len(distinct) < 20 or _THING_NAME.search(words) or np.mean(distinct % 100 == 0) > 0.2:
        return False
    is_scattered = np.median(np.abs(np.diff(distinct))) > 0.5 * np.median(
        np.abs(distinct - np.median(distinct))
    )
    return bool(is_scattered) and all(_MOBILE_NUMBER.fullmatch(f"{number:.0f}") for number in distinct)
