"""How well a recogniser does on labelled images, and what is wrong with its examples."""

from .findings import Finding, audit
from .folds import cross_validate
from .report import check_report, write_report
from .results import Evaluation
from .trials import evaluate

__all__ = ["Evaluation", "Finding", "audit", "check_report", "cross_validate", "evaluate", "write_report"]
