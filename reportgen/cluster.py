"""Reach the Dask cluster that the user names."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from reportgen.errors import ReportgenError

CONNECT_SECONDS = 10


@contextmanager
def connected(scheduler: Any) -> Iterator[Any]:
    """A client of the scheduler at an address, once it has a worker. A client, or None, passes through."""
    if not isinstance(scheduler, str):
        yield scheduler
        return
    try:
        import distributed
    except ImportError:
        raise ReportgenError(
            "A Dask cluster needs the dask extra. In the project's folder: pip install '.[dask]'"
        ) from None
    try:
        client = distributed.Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
        client.wait_for_workers(1, timeout=3 * CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise ReportgenError(f"No Dask scheduler with a worker answers at that address ({error}).") from None
    with client:
        yield client
