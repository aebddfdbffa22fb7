"""Find, compile and remember the pages and sentences, the built-in ones and the user's."""

import tomllib
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
from jinja2.bccache import Bucket

from reportgen.errors import ReportgenError
from reportgen.render import numbers
from reportgen.render.labels import capital
from reportgen.settings import Settings

TEMPLATES = Path(str(files("reportgen.templates")))
FILTERS = {
    "number": numbers.number,
    "narrow": numbers.narrow,
    "percent": numbers.percent,
    "fixed": numbers.fixed,
    "p_value": numbers.p_value,
    "count": "{:,}".format,
    # Only a word of ours is capitalized: a column's name starts with a tag.
    "sentence_case": lambda text: text.strip()[:1].upper() + text.strip()[1:],
    "capital": capital,
}


class _Compiled(jinja2.FileSystemBytecodeCache):
    """Compiling takes a tenth of a small run, so the result is kept as Python keeps its own: if it may be."""

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            Path(self.directory).mkdir(exist_ok=True)
            super().dump_bytecode(bucket)

    def load_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError, EOFError):
            super().load_bytecode(bucket)


def environment(template_dir: Path | None) -> jinja2.Environment:
    """A page in `template_dir` replaces the built-in one, which stays within reach as `default/NAME`."""
    if template_dir and not template_dir.is_dir():
        raise ReportgenError(f"The template_dir {template_dir} is not a folder. Check the path.")
    return _environment(template_dir.resolve() if template_dir else None)


@lru_cache(maxsize=8)
def _environment(template_dir: Path | None) -> jinja2.Environment:
    built_in = jinja2.FileSystemLoader(TEMPLATES)
    loaders: list[jinja2.BaseLoader] = [built_in, jinja2.PrefixLoader({"default": built_in})]
    if template_dir:
        loaders.insert(0, jinja2.FileSystemLoader(template_dir))
    made = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders), autoescape=True, undefined=jinja2.StrictUndefined
    )
    made.bytecode_cache = None if template_dir else _Compiled(str(TEMPLATES / "__pycache__"))
    made.filters |= FILTERS
    made.globals["families"] = lambda checks: Counter(check.partition(".")[0] for check in checks)
    return made


def read_sentences(folder: Path) -> dict[str, str]:
    """Every sentence in a folder's TOML files, under its dotted key."""

    def flat(table: dict[str, Any], prefix: str) -> Iterator[tuple[str, str]]:
        for key, value in table.items():
            yield from flat(value, f"{prefix}{key}.") if isinstance(value, dict) else [(prefix + key, value)]

    texts = (path.read_text(encoding="utf-8-sig") for path in sorted(folder.glob("*.toml")))
    return {key: text for content in texts for key, text in flat(tomllib.loads(content), "")}


built_in_sentences = cache(read_sentences)


@lru_cache(maxsize=2048)
def compiled(source: str) -> jinja2.Template:
    """A report uses a fraction of the sentences, so each is compiled when first needed."""
    name, built_in = f"sentence {zlib.crc32(source.encode())}", _environment(None)
    return jinja2.DictLoader({name: source}).load(built_in, name, built_in.make_globals(None))


@contextmanager
def blaming_templates(settings: Settings) -> Iterator[None]:
    """A fault in the user's templates is bad input; one in ours is a bug, and keeps its traceback."""
    try:
        yield
    except (jinja2.TemplateError, tomllib.TOMLDecodeError, UnicodeDecodeError, KeyError, TypeError) as error:
        if not settings.template_dir:
            raise
        place = (
            f" ({error.name}, line {error.lineno})" if isinstance(error, jinja2.TemplateSyntaxError) else ""
        )
        raise ReportgenError(f"A template in {settings.template_dir} has a fault{place}: {error}.") from None
