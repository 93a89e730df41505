"""How well a recogniser does on labelled images, and what is wrong with its examples."""

from graphrec.evaluation.findings import Finding, audit
from graphrec.evaluation.folds import cross_validate
from graphrec.evaluation.report import check_report, write_report
from graphrec.evaluation.results import Evaluation
from graphrec.evaluation.thresholds import fit_thresholds
from graphrec.evaluation.trials import evaluate

__all__ = [
    "Evaluation",
    "Finding",
    "audit",
    "check_report",
    "cross_validate",
    "evaluate",
    "fit_thresholds",
    "write_report",
]
