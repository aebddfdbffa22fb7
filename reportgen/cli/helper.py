"""A second process for the command. If it is killed, another takes over."""

import multiprocessing
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from functools import cache
from typing import Any, TypeVar

from reportgen.errors import ReportgenError
from reportgen.processes import become_helper

T = TypeVar("T")


class Helper:
    def __init__(self, *modules: str) -> None:
        self._modules = modules
        self._pool = self._new_pool()

    def begin(self, task: Callable[..., T], *arguments: Any) -> Callable[[], T]:
        """Start a task, and return the function that waits for its result."""
        first = self._submit(task, *arguments)

        @cache
        def result() -> T:
            is_lost = isinstance(first.exception(), BrokenExecutor)
            try:
                return (self._submit(task, *arguments) if is_lost else first).result()
            except BrokenExecutor:
                raise ReportgenError(
                    "The process that draws the report was killed twice, most often for lack of memory. "
                    "Run again, perhaps with another --pdf-engine."
                ) from None

        return result

    def stop(self) -> None:
        """It holds nothing to save, so bad input need not wait for its imports."""
        for process in multiprocessing.active_children():
            process.kill()
        self._pool.shutdown(cancel_futures=True)

    def _submit(self, task: Callable[..., T], *arguments: Any) -> Future[T]:
        try:
            return self._pool.submit(task, *arguments)
        except BrokenExecutor:
            self._pool.shutdown()
            # By now this process has threads, which a fork would leave in any state.
            self._pool = self._new_pool("spawn")
            return self._pool.submit(task, *arguments)

    def _new_pool(self, start_method: str | None = None) -> ProcessPoolExecutor:
        context = multiprocessing.get_context(start_method)
        return ProcessPoolExecutor(1, context, initializer=become_helper, initargs=self._modules)
