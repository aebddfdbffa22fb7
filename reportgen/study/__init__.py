"""What is fixed once, whatever model is tried: each column's role, the usable rows, and the folds."""

from reportgen.study.build import make_study
from reportgen.study.roles import Role
from reportgen.study.split import Split
from reportgen.study.study import Study

__all__ = ["Role", "Split", "Study", "make_study"]
