"""Make one report. The files go back as bytes, so a worker needs no disk in common with the caller."""

import tempfile
from pathlib import Path

from reportgen.batch.jobs import Job, Outcome, Result
from reportgen.errors import ReportgenError


def run_job(job: Job) -> Result:
    # Imported here so that the caller starts its workers without waiting for statsmodels.
    from reportgen.batch.summary import summarize
    from reportgen.report import build_report

    with tempfile.TemporaryDirectory(prefix="reportgen-") as folder:
        job = job.unpacked(Path(folder))
        try:
            report = build_report(job.data, job.settings)
            return Result(summarize(job, report), {kind: report.encoded(kind) for kind in job.formats})
        except ReportgenError as error:
            return Result(Outcome.failure(job.name, _without_folders(str(error), job)))
        except Exception as error:  # whatever it is, the other tables go on
            return Result(Outcome.failure(job.name, _without_folders(f"Unexpected {error!r}", job)))


def _without_folders(message: str, job: Job) -> str:
    """The index is sent on like a report, so it holds no local path."""
    for path in (job.data, job.settings.logo, job.settings.template_dir):
        if isinstance(path, Path):
            message = message.replace(str(path), path.name)
    return message
