"""The report's charts. No label is drawn in them: the page sets labels as text, in any script."""

import io
from collections.abc import Callable
from typing import Any

import numpy as np

from graphrec.api import Thresholds
from graphrec.evaluation.results import Evaluation
from graphrec.show.canvas import data_uri

BLUE, ORANGE, GREY = "#2c68c4", "#d9730d", "#606672"
STYLE = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "font.size": 9.5,
    "svg.hashsalt": "graphrec",
}


def charts(evaluation: Evaluation) -> list[tuple[str, str]]:
    """The title and the data URI of each chart that applies."""
    import matplotlib.style
    from matplotlib.figure import Figure

    curve = evaluation.curve is not None and len(evaluation.curve.thresholds) > 0
    wanted: list[tuple[str, Callable[[Any, Evaluation], None], bool]] = [
        ("Precision and recall over the threshold", _over_threshold, curve),
        ("Precision against recall", _against_recall, curve),
        ("Scores of right and wrong answers", _scores, any(each.answer for each in evaluation.outcomes)),
        ("Pose error of the right answers", _poses, bool(evaluation.pose_errors)),
    ]
    drawn = []
    with matplotlib.style.context(["default", STYLE]):
        for title, plot, applies in wanted:
            if applies:
                figure, buffer = Figure((5, 3), layout="constrained"), io.BytesIO()
                plot(figure.subplots(), evaluation)
                figure.savefig(buffer, format="svg", metadata={"Date": None})
                drawn.append((title, data_uri(buffer.getvalue(), "svg+xml")))
    return drawn


def _legend(axes: Any, thresholds: Thresholds | None = None) -> None:
    if thresholds and thresholds.usual and not thresholds.own:
        axes.axvline(thresholds.usual, color=GREY, linestyle=":", label="threshold")
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4)


def _over_threshold(axes: Any, evaluation: Evaluation) -> None:
    for name, label, colour in (
        ("precision", "precision", BLUE),
        ("recall", "recall", ORANGE),
        ("f1", "F1", GREY),
    ):
        thresholds, values = (getattr(evaluation.curve, each) for each in ("thresholds", name))
        style = {"color": colour, "label": label, "marker": "." if len(values) < 10 else ""}
        axes.step(thresholds, values, where="post", linewidth=1 if name == "f1" else 2, **style)
    axes.set(xlabel="threshold", xlim=(0, 1), ylim=(0, 1.03))
    _legend(axes, evaluation.thresholds)


def _against_recall(axes: Any, evaluation: Evaluation) -> None:
    curve, counts = evaluation.curve, evaluation.counts
    if curve and counts:
        axes.step([0, *curve.recall], [curve.precision[0], *curve.precision], color=BLUE, linewidth=2)
        axes.plot(counts.recall, counts.precision, "o", color=ORANGE, label="at the threshold", clip_on=False)
    axes.set(xlabel="recall", ylabel="precision", xlim=(0, 1.02), ylim=(0, 1.03))
    _legend(axes)


def _scores(axes: Any, evaluation: Evaluation) -> None:
    scored = [point for trial in evaluation.trials for point in trial.sweep]
    if not evaluation.boxed:
        scored = [(each.answer.score, each.right) for each in evaluation.outcomes if each.answer]
    groups = [[score for score, right in scored if right == wanted] for wanted in (True, False)]
    axes.hist(groups, np.linspace(0, 1, 21), color=[BLUE, ORANGE], label=["right", "wrong"])
    axes.set(xlabel="score", ylabel="answers", xlim=(0, 1))
    axes.yaxis.get_major_locator().set_params(integer=True)
    _legend(axes, evaluation.thresholds)


def _poses(axes: Any, evaluation: Evaluation) -> None:
    axes.hist(evaluation.pose_errors, np.arange(-2.5, 185, 5), color=BLUE)
    axes.set(xlabel="degrees", ylabel="answers", xticks=range(0, 181, 30))
    axes.yaxis.get_major_locator().set_params(integer=True)
