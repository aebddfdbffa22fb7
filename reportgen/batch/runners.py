"""Run jobs on local processes or on Dask. Each runner takes a new job only when it has room for it."""

import multiprocessing
import time
import warnings
from collections.abc import Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, wait
from contextlib import ExitStack
from dataclasses import replace
from itertools import islice
from typing import Any

from joblib import cpu_count
from joblib.externals.loky import ProcessPoolExecutor

from reportgen.batch.jobs import Job, Outcome, Result
from reportgen.batch.worker import run_job
from reportgen.cluster import connected
from reportgen.processes import ONE_THREAD, become_helper

WORKER_MODULES = ("reportgen.batch.summary", "reportgen.render.charts.svg")
KILLED = "Its worker was killed, most often for lack of memory. Run again, perhaps with fewer --jobs."

Results = Generator[tuple[Job, Result], None, None]


def run_locally(jobs: Iterator[Job], processes: int | None) -> Results:
    if multiprocessing.current_process().daemon:  # such as a Celery or Dask worker; it may have no children
        return ((job, run_job(job)) for job in jobs)
    return _run_on_processes(jobs, processes or cpu_count())


def _run_on_processes(jobs: Iterator[Job], processes: int) -> Results:
    """Each process is a pool of its own, so that its death takes only its own table with it."""
    running: dict[Any, tuple[Job, ProcessPoolExecutor]] = {}
    lost_pdfs: set[str] = set()
    with warnings.catch_warnings(), ExitStack() as pools:
        # loky replaces a worker that a large table has left large. No job is lost, so that is no news.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs were given")

        def stop(pool: ProcessPoolExecutor) -> None:
            # loky crashes if it is stopped between taking a job and handing it to its worker.
            while any(not (future.running() or future.done()) for future in running):
                time.sleep(0.001)
            pool.shutdown(kill_workers=True)

        def start(job: Job, pool: ProcessPoolExecutor | None = None) -> None:
            if pool is None:
                pool = ProcessPoolExecutor(
                    1, initializer=become_helper, initargs=WORKER_MODULES, env=ONE_THREAD
                )
                pools.callback(stop, pool)
            try:
                running[pool.submit(run_job, job)] = job, pool
            except BrokenExecutor:
                start(job)

        for job in islice(jobs, processes):
            start(job)
        while running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                job, pool = running.pop(future)
                others = tuple(kind for kind in job.formats if kind != "pdf")
                if isinstance(future.exception(), BrokenExecutor) and others not in ((), job.formats):
                    lost_pdfs.add(job.key)  # the PDF's engine may be what killed it
                    start(replace(job, formats=others))
                    continue
                for following in islice(jobs, 1):
                    start(following, pool)
                result = _result(job, future, BrokenExecutor)
                is_partial = job.key in lost_pdfs and result.contents
                yield job, result.lacking("pdf", KILLED) if is_partial else result


def run_on_dask(jobs: Iterator[Job], client: Any) -> Results:
    """`client` is a Dask client, or a scheduler's address. Dask itself reruns a lost worker's job."""
    running: dict[Any, Job] = {}
    with ExitStack() as stack:
        client = stack.enter_context(connected(client))
        import distributed

        stack.callback(lambda: client.cancel(list(running)))
        finished = distributed.as_completed(loop=client.loop)

        def top_up() -> None:
            room = 2 * max(sum(client.nthreads().values()), 1) - len(running)
            for job in islice(jobs, max(room, 0)):
                # A table goes inside its task: scattered data would be lost with its worker.
                with warnings.catch_warnings():
                    warnings.filterwarnings("ignore", "Sending large graph")
                    future = client.submit(run_job, job.packed(), pure=False)
                running[future] = job
                finished.add(future)

        top_up()
        for future in finished:
            job = running.pop(future)
            yield job, _result(job, future, distributed.KilledWorker)
            top_up()


def _result(job: Job, future: Any, killed: type[Exception]) -> Result:
    try:
        return future.result()
    except killed:
        return Result(Outcome.failure(job.name, KILLED))
    except Exception as error:
        return Result(Outcome.failure(job.name, f"Its worker could not run it: {error!r}"))
