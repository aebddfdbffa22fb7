"""The command line. Heavy libraries are imported only by the command that needs them."""

import gc
import os
import sys

from reportgen.processes import ONE_THREAD, collect_rarely, keep_freed_memory


def main() -> None:
    os.environ.update(ONE_THREAD)
    collect_rarely()
    keep_freed_memory()
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]

    from reportgen.cli.commands import app

    try:
        app()
    finally:
        gc.freeze()  # spares a last collection, which takes longer than a small analysis
