"""Processes and threads that work for us. This module is light, so that it runs before any slow import."""

import ctypes
import gc
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module, util
from typing import TypeVar

T = TypeVar("T")
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # glibc's names for its settings
LONG = 100_000  # rows from which a second thread pays

# The blocks here are too small for BLAS threads to pay, and the other cores have work of their own.
ONE_THREAD = dict.fromkeys(
    ["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"
)


def ahead(items: Iterator[T]) -> Iterator[T]:
    """The same items, each made by a second thread while the one before it is used."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = thread.submit(next, items, None)
            yield item


def collect_rarely() -> None:
    """Imports and page layout make many objects and little garbage, so most collections are wasted."""
    gc.set_threshold(200_000, 2, 2)


def keep_freed_memory() -> None:
    """glibc hands each large array back to the system, and then pays for every page of the next again."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(M_MMAP_THRESHOLD, 32 << 20)
        mallopt(M_TRIM_THRESHOLD, 128 << 20)


def defer_numpy_tools() -> None:
    """SciPy loads all of NumPy, even its Fortran compiler and test tools. They can wait for a first use."""
    numpy = import_module("numpy")
    for name in ("numpy.f2py", "numpy.testing"):
        if name not in sys.modules and (spec := util.find_spec(name)) and spec.loader:
            spec.loader = util.LazyLoader(spec.loader)
            sys.modules[name] = module = util.module_from_spec(spec)
            spec.loader.exec_module(module)
            setattr(numpy, name.removeprefix("numpy."), module)


def become_helper(*modules: str) -> None:
    """Leave Ctrl-C to the parent, end with it even if it is killed, and import `modules` once."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    gc.disable()
    defer_numpy_tools()
    for module in modules:
        import_module(module)
    gc.freeze()
    collect_rarely()
    gc.enable()


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    if parent.sentinel is not None:
        parent.join()  # the system's idea of the parent may be a fork server, and on Windows never changes
    else:  # loky gives no sentinel
        while os.getppid() == parent.pid:
            time.sleep(0.5)
    os._exit(1)
