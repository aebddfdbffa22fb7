"""A report for each table or segment, on this machine's cores or on a Dask cluster."""

from reportgen.batch.jobs import Outcome
from reportgen.batch.run import analyze_many, run_batch

__all__ = ["Outcome", "analyze_many", "run_batch"]
