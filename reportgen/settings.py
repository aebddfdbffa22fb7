"""Every option, declared once for the command line, Python and the TOML file."""

import re
import tomllib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from reportgen.errors import ReportgenError, nearest

MODELS = ("ols", "best", "ridge", "lasso", "elastic_net", "pca", "huber", "polynomial", "log", "gradient")


@dataclass(frozen=True)
class Kind:
    """How an option's value is read. `parse` raises ValueError or TypeError on a bad one."""

    allowed: str
    metavar: str
    parse: Callable[[Any], Any]
    repeats: bool = False
    is_joined: bool = True  # one flag may list several values, with commas


def _text(value: Any) -> str:
    if isinstance(value, list | tuple | dict | set):
        raise TypeError
    return str(value)


def _listed(value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, Iterable) and not isinstance(value, str) else (value,)


def _split(value: Any) -> tuple[str, ...]:
    return tuple(part.strip() for item in _listed(value) for part in str(item).split(",") if part.strip())


def _rows(value: Any) -> tuple[Any, ...]:
    """Text may list several rows; any other label, such as a date, stands as it is."""
    return tuple(
        row for item in _listed(value) for row in (_split(item) if isinstance(item, str) else [item])
    )


def _pairs(value: Any) -> dict[str, str]:
    pairs = value.items() if isinstance(value, Mapping) else (str(v).split("=", 1) for v in _listed(value))
    return {str(name).strip(): str(text).strip() for name, text in pairs}


def _scenarios(value: Any) -> tuple[str, ...]:
    return tuple(map(_scenario, [value] if isinstance(value, Mapping) else _listed(value)))


def _scenario(given: Any) -> str:
    """As the flag takes it. It may come as {"price": "+5%"}, or as such `changes` with a `name`."""
    if not isinstance(given, Mapping):
        return _text(given)
    parts = dict(given) if "changes" in given else {"changes": given}
    name = str(parts.pop("name", "")).replace('"', "'")
    text = f'"{name}": ' * bool(name) + _changes(parts.pop("changes"))
    text += f" against {_changes(parts.pop('against'))}" if "against" in parts else ""
    text += f" where {_text(parts.pop('where'))}" if "where" in parts else ""
    if parts:
        raise ValueError
    return text


def _changes(given: Any) -> str:
    if not isinstance(given, Mapping):
        return _text(given)
    spelled = []
    for column, change in given.items():
        name, text = str(column), _text(change).strip()
        if not (isinstance(change, str) and text.startswith(tuple("+-−*/<>="))):
            text = f"={text}" if re.fullmatch(r"[\w.%-]+", text) else '="' + text.replace('"', '""') + '"'
        spelled.append((name if re.fullmatch(r"\w+", name) else f"`{name}`") + text)
    return ", ".join(spelled)


def _checked(convert: Callable[[Any], Any], holds: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def parse(value: Any) -> Any:
        converted = convert(value)
        if not holds(converted):
            raise ValueError
        return converted

    return parse


def _choice(*choices: str) -> Kind:
    parse = _checked(lambda value: str(value).lower().replace("-", "_"), choices.__contains__)
    return Kind("one of " + " ".join(map(repr, choices)), "|".join(choices), parse)


def _whole(least: int) -> Kind:
    return Kind(f"a whole number from {least}", "N", _checked(lambda v: int(str(v)), lambda n: n >= least))


def _between(low: float, high: float) -> Kind:
    return Kind(f"a number between {low:g} and {high:g}", "X", _checked(float, lambda x: low < x < high))


TEXT = Kind("text", "TEXT", _text)
COLUMN = Kind("one column name", "COL", _text)
# Commas are split later, against the table's names, because a name may hold one.
COLUMNS = Kind("column names", "COL,...", lambda value: tuple(map(str, _listed(value))), repeats=True)
VALUES = replace(COLUMNS, allowed="values of the target", metavar="VALUE,...")
WORDS = Kind("a list of values", "A,B,...", _split, repeats=True)
ROWS = Kind("row numbers", "N,...", _rows, repeats=True)
PAIRS = Kind("pairs such as column=text", "COL=TEXT", _pairs, repeats=True)
CONDITION = Kind("a condition such as 'region != West'", "CONDITION", _text)
SCENARIOS = Kind(
    "text such as 'price+5%', or a table of changes, name, against and where",
    "CHANGES",
    _scenarios,
    repeats=True,
    is_joined=False,
)
SWITCH = Kind("true or false", "", _checked(lambda value: value, lambda value: value in (True, False)))
PATH = Kind("a path", "PATH", lambda value: Path(value).expanduser())
COLOR = Kind("a colour such as #1f5a94", "#RRGGBB", _checked(str, re.compile(r"#[0-9a-fA-F]{6}").fullmatch))


def option(group: str, kind: Kind, help: str, default: Any = None) -> Any:
    metadata = {"group": group, "kind": kind, "help": help}
    return field(default_factory=lambda: default, metadata=metadata)


@dataclass(frozen=True)
class Settings:
    """Checked options. Build them with `Settings.of`."""

    sheet: str | None = option("Reading", TEXT, "Workbook sheet, by name or by number from 1.")
    header_row: int | None = option("Reading", _whole(1), "Row that holds the column names, from 1.")
    encoding: str | None = option("Reading", TEXT, "Text encoding, such as shift_jis.")
    decimal: str | None = option("Reading", _choice(".", ","), "Decimal mark.")
    day_first: bool | None = option("Reading", SWITCH, "Read 01/02/2026 as 1 February.")
    missing: tuple[str, ...] = option("Reading", WORDS, "More spellings of a blank, such as -200.", ())

    target: str | None = option("Model", COLUMN, "The column to explain: a number, or a yes or no.")
    features: tuple[str, ...] = option("Model", COLUMNS, "Use exactly these predictors.", ())
    exclude: tuple[str, ...] = option("Model", COLUMNS, "Leave these columns out.", ())
    categorical: tuple[str, ...] = option("Model", COLUMNS, "Treat these columns as categories.", ())
    formula: str | None = option("Model", TEXT, "Terms to fit, such as 'log(price) ~ . + age^2 + a:b'.")
    refine: bool | None = option("Model", SWITCH, "Improve the model on the folds; on unless it is typed.")
    blanks: str | None = option("Model", _choice("keep", "drop"), "Rows with a blank number.")
    family: str = option(
        "Model", _choice("auto", "gaussian", "binomial", "poisson"), "The kind of target.", "auto"
    )
    event: tuple[str, ...] = option("Model", VALUES, "The target's value whose chance is modelled.", ())
    weights: str | None = option("Model", COLUMN, "Column of how many cases a row stands for.")
    exposure: str | None = option("Model", COLUMN, "Column of the time or size that a count covers.")
    reference: Mapping[str, str] = option("Model", PAIRS, "A category's base level, as region=North.", {})
    intercept: bool = option("Model", SWITCH, "Fit a constant.", True)
    errors: str = option(
        "Model", _choice("robust", "hc3", "cluster", "time", "classical"), "Standard errors.", "robust"
    )
    model: str = option("Model", _choice(*MODELS), "The model that is saved and predicts.", "ols")
    learning_rate: float | None = option("Model", _between(0, 1e6), "Step size for --model gradient.")
    epochs: int | None = option("Model", _whole(1), "Most passes over the rows for --model gradient.")
    batch_size: int | None = option("Model", _whole(1), "Rows per step for --model gradient.")

    focus: str | None = option("Questions", COLUMN, "The column whose effect the report is about.")
    segments: tuple[str, ...] = option("Questions", COLUMNS, "Also give its effect by these, or 'none'.", ())
    after: str | None = option("Questions", CONDITION, "The rows after a scheme reached the focus's groups.")
    what_if: tuple[str, ...] = option("Questions", SCENARIOS, "A scenario, such as 'TV+10, radio-5%'.", ())

    where: str | None = option("Rows", CONDITION, "Use only these rows, such as 'region != West'.")
    drop_rows: tuple[Any, ...] = option("Rows", ROWS, "Confirmed errors to leave out, by row number.", ())
    time: str | None = option("Rows", COLUMN, "Column that orders the rows in time, or 'none'.")
    group: str | None = option("Rows", COLUMN, "Column whose rows belong together, or 'none'.")
    id: str | None = option("Rows", COLUMN, "Column shown beside row numbers.")
    split: str = option("Rows", _choice("auto", "random", "time", "group"), "How to pick test rows.", "auto")
    test_size: float = option("Rows", _between(0, 1), "Share of rows held out for the test.", 0.2)
    seed: int = option("Rows", _whole(0), "Seed for splits and samples.", 0)

    known: tuple[str, ...] = option("Checks", COLUMNS, "Columns known before the outcome.", ())
    ignore: tuple[str, ...] = option("Checks", WORDS, "Checks to skip, by id or family.", ())
    fail_on: str | None = option("Checks", _choice("warning", "critical"), "Exit with 1 on such a finding.")

    window: int | None = option("Monitoring", _whole(1), "Latest days that are compared for drift.")
    retrain_ratio: float = option("Monitoring", _between(1, 1e3), "RMSE over baseline that is too high.", 1.2)
    retrain_periods: int = option("Monitoring", _whole(1), "Periods in a row before retraining.", 7)

    lang: str = option("Look", _choice("en", "zh"), "Language of the report.", "en")
    title: str | None = option("Look", TEXT, "Title of the report.")
    author: str | None = option("Look", TEXT, "Author shown under the title.")
    labels: Mapping[str, str] = option("Look", PAIRS, "A column's name in the report.", {})
    units: Mapping[str, str] = option("Look", PAIRS, "A column's unit, such as $ or kg.", {})
    brief: bool = option("Look", SWITCH, "Only the stakeholder's pages.", False)
    logo: Path | None = option("Look", PATH, "PNG, JPEG or SVG image for the first page.")
    color: str = option("Look", COLOR, "Colour of charts and bars.", "#1f5a94")
    page_size: str = option("Look", _choice("a4", "letter"), "Paper size of the PDF.", "a4")
    pdf_engine: str = option(
        "Look", _choice("auto", "weasyprint", "plutoprint"), "What lays out the PDF.", "auto"
    )
    template_dir: Path | None = option("Look", PATH, "Folder of templates that replace the built-in ones.")

    save_model: Path | None = option("Model file", PATH, "Write the model to this JSON file.")

    @classmethod
    def of(
        cls, config: str | Path | None = None, table: str | Path | None = None, **options: Any
    ) -> "Settings":
        """Options from the TOML file `config`, then its sections for `table`, then those given.

        None means not given.
        """
        given = {name: value for name, value in options.items() if value is not None}
        stored = _read_config(Path(config).expanduser(), table) if config else {}
        return cls(**{name: _parse(name, value) for name, value in (stored | given).items()})

    @property
    def refines(self) -> bool:
        is_typed = bool(self.features or self.formula or not self.intercept)
        return not is_typed if self.refine is None else self.refine

    @property
    def keeps_blanks(self) -> bool:
        return self.refines if self.blanks is None else self.blanks == "keep"

    def changed(self) -> dict[str, Any]:
        """The options that differ from their defaults."""
        defaults = vars(Settings())
        return {name: value for name, value in vars(self).items() if value != defaults[name]}


OPTIONS = {declared.name: declared.metadata for declared in fields(Settings)}


def _read_config(path: Path, table: str | Path | None) -> dict[str, Any]:
    """The options in a TOML file. Paths in it start from the file's own folder."""
    try:
        options = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise ReportgenError(f"Cannot read the settings in {path} as UTF-8 TOML: {reason}.") from None
    sections = options.pop("tables", {})
    if not isinstance(sections, dict) or not all(
        isinstance(s, dict) and name for name, s in sections.items()
    ):
        raise ReportgenError(
            f'In {path.name}, a table\'s own options go under a heading like [tables."sales.csv"].'
        )
    for pattern, section in sections.items():
        if table and (
            pattern in (Path(table).name, Path(table).stem) or Path(table).absolute().match(pattern)
        ):
            options |= section
    options = {name.replace("-", "_"): value for name, value in options.items()}
    paths = [name for name in options if name in OPTIONS and OPTIONS[name]["kind"] is PATH]
    return options | {name: path.parent / _parse(name, options[name]) for name in paths}


def _parse(name: str, value: Any) -> Any:
    if name not in OPTIONS:
        raise ReportgenError(f"There is no option {name!r}. {nearest(name, OPTIONS)}")
    kind = OPTIONS[name]["kind"]
    try:
        return kind.parse(value)
    except (TypeError, ValueError):
        raise ReportgenError(f"The option {name} must be {kind.allowed}, not {value!r}.") from None
