"""What the terminal shows. Users' text is printed as text, never read as markup."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from rich.console import Console
from rich.text import Text

from reportgen.render.text import as_text, printable

if TYPE_CHECKING:
    from reportgen.batch import Outcome
    from reportgen.render.document import Document

COLORS = {"sound": "green", "caution": "yellow", "warning": "yellow", "unreliable": "red", "critical": "red"}


def say(text: object, style: str = "", error: bool = False, indent: int = 0) -> None:
    Console(stderr=error).print(Text(" " * indent + printable(text), style), soft_wrap=True)


def complain(message: str) -> None:
    say(f"Error: {message}", "red", error=True)


def fails(verdict: str, fail_on: str | None) -> bool:
    return (fail_on == "warning" and verdict != "sound") or (
        fail_on == "critical" and verdict == "unreliable"
    )


@contextmanager
def working(first: str) -> Iterator[Callable[[str], None]]:
    """A spinner on standard error, if that is a terminal. Yields a way to name the next step."""
    console = Console(stderr=True)
    if not console.is_terminal:
        yield lambda step: None
        return
    with console.status(first) as status:
        yield status.update


@contextmanager
def progress_bar() -> Iterator[Callable[[int, int], None]]:
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Reports", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def show_verdict(document: "Document", paths: Sequence[Path]) -> None:
    say(document.headline, f"bold {COLORS[document.verdict]}")
    for line in getattr(document, "answers", ()):
        say(line)
    for card in document.cards:
        if card.is_alarm:
            say(f"{'✕' if card.status == 'critical' else '!'} {as_text(card.brief)}", COLORS[card.status])
            say(as_text(card.do), indent=2)
    if document.advice:
        say(document.advice, "bold")
    for path in paths:
        say(f"Wrote {path}")


def show_batch(outcomes: "Sequence[Outcome]", folder: Path) -> None:
    for outcome in outcomes:
        if outcome.error:
            say(f"✕ {outcome.name}: {outcome.error}", "red")
    counts = [
        f"{count} {verdict}" for verdict, count in Counter(outcome.verdict for outcome in outcomes).items()
    ]
    skipped = sum(outcome.skipped for outcome in outcomes)
    say(", ".join(counts) + (f"; {skipped} were up to date" if skipped else ""), "bold")
    say(f"Wrote {folder / 'index.html'}")
