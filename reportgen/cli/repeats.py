"""A flag that is given twice: formulas add up, and any other flag must say the same both times."""

import inspect
import re
from copy import copy
from types import GenericAlias, UnionType
from typing import Annotated, Any, Union, get_args, get_origin

import typer

from reportgen.errors import ReportgenError

TARGET_SIDE = re.compile(r"((?:`[^`]*`|[^`~])*)~")


def _value_type(parameter: inspect.Parameter) -> Any:
    declared = get_args(parameter.annotation)[0]
    return get_args(declared)[0] if get_origin(declared) in (Union, UnionType) else declared


def takes_one_value(parameter: inspect.Parameter) -> bool:
    is_flag = isinstance(get_args(parameter.annotation)[1], typer.models.OptionInfo)
    return is_flag and _value_type(parameter) is not bool and get_origin(_value_type(parameter)) is not list


def repeatable(parameter: inspect.Parameter) -> inspect.Parameter:
    """Typer would keep a flag's last value and drop the others unseen, so it is asked for them all."""
    values: Any = GenericAlias(list, _value_type(parameter))
    option = copy(get_args(parameter.annotation)[1])
    option.metavar = option.metavar or "TEXT"
    default = parameter.default if parameter.default in (None, parameter.empty) else [parameter.default]
    return parameter.replace(annotation=Annotated[values | None, option], default=default)


def refuse_opposite_switches(arguments: list[str]) -> None:
    for argument in arguments:
        if argument.startswith("--no-") and (opposite := argument.replace("no-", "", 1)) in arguments:
            raise ReportgenError(f"The options {opposite} and {argument} contradict each other. Keep one.")


def one_value(flag: inspect.Parameter, values: list[Any] | None) -> Any:
    distinct = list(dict.fromkeys(values or [flag.default]))
    if len(distinct) == 1:
        return distinct[0]
    if flag.name == "formula":
        return _joined_formulas(distinct)
    spelled = (get_args(flag.annotation)[1].param_decls or ["--" + flag.name.replace("_", "-")])[-1]
    first, second = map(str, distinct[:2])
    raise ReportgenError(f"The option {spelled} takes one value, but got {first!r} and {second!r}. Keep one.")


def _joined_formulas(formulas: list[str]) -> str:
    """Each piece of a report's advice brings its own formula, and all of them must act."""
    targets, terms = {}, []
    for formula in formulas:
        if left := TARGET_SIDE.match(formula):
            targets["".join(left[1].split()).replace("`", "").casefold()] = left[1].strip()
        right = formula[left.end() if left else 0 :].strip()
        terms.append(right if right.startswith(("+", "-")) else f"+ {right}")
    named = [target for target in targets.values() if target]
    if len(named) > 1:
        raise ReportgenError(f"The formulas have different targets, {named[0]!r} and {named[1]!r}. Keep one.")
    return "".join(f"{target} ~ " for target in named) + " ".join(terms).removeprefix("+ ")
