"""Give a command the options that the settings declare, and turn bad input into exit status 2."""

import functools
import inspect
import sys
from collections.abc import Callable
from typing import Annotated, Any

import typer

from reportgen.cli.repeats import one_value, refuse_opposite_switches, repeatable, takes_one_value
from reportgen.errors import ReportgenError
from reportgen.processes import defer_numpy_tools
from reportgen.settings import OPTIONS, SWITCH, Settings

Command = Callable[..., None]


def takes(*wanted: str) -> Callable[[Command], Command]:
    """Add the options of these groups or names. The command gets them as the dict `options`."""

    def decorate(command: Command) -> Command:
        names = [name for name, declared in OPTIONS.items() if name in wanted or declared["group"] in wanted]

        @functools.wraps(command)
        def run(**given: Any) -> None:
            try:
                refuse_opposite_switches(sys.argv)
                given |= {name: one_value(flag, given[name]) for name, flag in single.items()}
                options = {
                    name: value for name in ("config", *names) if (value := given.pop(name)) not in (None, [])
                }
                defer_numpy_tools()
                command(options=options, **given)
            except ReportgenError as error:
                _refuse(str(error))
            except MemoryError:
                _refuse("The table does not fit in this machine's memory. Use fewer rows or columns.")

        own = [p for p in inspect.signature(command).parameters.values() if p.name != "options"]
        config = typer.Option(metavar="FILE", help="TOML file of options; a flag beats the file.")
        added = [_keyword("config", Annotated[str | None, config]), *map(_parameter, names)]
        single = {p.name: p for p in [*own, *added] if takes_one_value(p)}
        parameters = [repeatable(p) if p.name in single else p for p in [*own, *added]]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate


def _parameter(name: str) -> inspect.Parameter:
    declared, default = OPTIONS[name], getattr(Settings(), name)
    kind, text = declared["kind"], declared["help"]
    if "|" in kind.metavar:
        text += f" One of: {' '.join(kind.metavar.split('|'))}"
    option = typer.Option(
        help=text,
        metavar="CHOICE" if "|" in kind.metavar else kind.metavar or None,
        rich_help_panel=declared["group"],
        show_default=str(default) if default not in (None, (), {}) and kind is not SWITCH else False,
    )
    # Values stay text here: the settings check them, in the same words for every interface.
    value: Any = bool if kind is SWITCH else list[str] if kind.repeats else str
    return _keyword(name, Annotated[value | None, option])


def _keyword(name: str, annotation: Any) -> inspect.Parameter:
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def _refuse(message: str) -> None:
    from reportgen.cli.terminal import complain

    complain(message)
    raise typer.Exit(2)
