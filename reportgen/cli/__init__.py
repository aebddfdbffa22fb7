"""The command line. Heavy libraries are imported only by the command that needs them."""

import gc
import os
import sys


def main() -> None:
    # The blocks here are too small for BLAS threads to pay, and the second core has other work.
    for name in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ.setdefault(name, "1")
    # Imports make many objects and no garbage, so the collector would mostly waste its time.
    gc.set_threshold(200_000, 20, 50)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]

    from reportgen.cli.commands import app

    try:
        app()
    finally:
        gc.freeze()  # spares a last collection, which takes longer than a small analysis
