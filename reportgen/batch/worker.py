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
            result = Result(summarize(job, report))
        except Exception as error:  # whatever it is, the other tables go on
            return Result(Outcome.failure(job.name, _cause(error, job)))
        for kind in job.formats:
            try:
                result.contents[kind] = report.encoded(kind)
            except Exception as error:  # and so do the other formats
                result = result.lacking(kind, _cause(error, job))
        return result if result.contents else Result(Outcome.failure(job.name, result.outcome.error))


def _cause(error: Exception, job: Job) -> str:
    """The index is sent on like a report, so it holds no local path."""
    message = str(error) if isinstance(error, ReportgenError) else f"Unexpected {error!r}"
    for path in (job.data, job.settings.logo, job.settings.template_dir):
        if isinstance(path, Path):
            message = message.replace(str(path), path.name)
    return message
