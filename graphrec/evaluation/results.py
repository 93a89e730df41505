"""The result of an evaluation, as figures, text and JSON."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from graphrec.api import Thresholds
from graphrec.detection import Label
from graphrec.evaluation.metrics import Counts, Curve, Tally
from graphrec.evaluation.outcomes import Outcome
from graphrec.inputs.entries import counted


@dataclass(frozen=True)
class Trial:
    """One test image."""

    image: str
    outcomes: list[Outcome]
    sweep: list[tuple[float, bool]]
    """With boxes: the score of each detection at a low threshold, and whether it is right."""
    learned: bool
    crowded: bool = False


def listed(thresholds: Mapping[Label, float]) -> list[dict[str, Any]]:
    """As JSON values, in which a label that is a number stays one."""
    return [{"label": label, "threshold": value} for label, value in thresholds.items()]


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")


@dataclass(frozen=True, eq=False)
class Evaluation:
    """What `evaluate` and `cross_validate` return."""

    trials: list[Trial] = field(repr=False)
    failures: list[str]
    """Why each unreadable image was left out."""
    levels: tuple[str, ...]
    """The model's partitionings, coarse to fine."""
    thresholds: Thresholds
    boxed: bool
    method: str
    held_out: bool = False
    """Whether the labels were unknown on purpose."""

    @property
    def threshold(self) -> float:
        """Of the labels that have none of their own."""
        return self.thresholds.usual

    @cached_property
    def outcomes(self) -> list[Outcome]:
        """One for each object and for each false alarm."""
        return [outcome for trial in self.trials for outcome in trial.outcomes]

    @cached_property
    def tallies(self) -> list[Tally]:
        """Each level that could be tested, coarse to fine; the labels are last."""
        return [tally for level in (*self.levels, None) if (tally := Tally.of(self.outcomes, level)).total]

    @property
    def accuracy(self) -> float | None:
        """The share of objects named rightly, at the finest level that could be tested."""
        return self.tallies[-1].accuracy if self.tallies else None

    @cached_property
    def pose_errors(self) -> list[float]:
        """In degrees, for the right answers that have a pose."""
        return [error for outcome in self.outcomes if (error := outcome.pose_error) is not None]

    @cached_property
    def counts(self) -> Counts | None:
        """Detection at the threshold, where there are boxes."""
        if not self.boxed:
            return None
        labels = Tally.of(self.outcomes, None)
        answers = sum(outcome.answer is not None for outcome in self.outcomes)
        return Counts(labels.right, answers - labels.right, labels.total - labels.right)

    @cached_property
    def curve(self) -> Curve | None:
        """Detection over the threshold, where there are boxes."""
        sweep = [point for trial in self.trials for point in trial.sweep]
        return Curve.of(sweep, self.counts.found + self.counts.missed) if self.counts else None

    @cached_property
    def strangers(self) -> list[Outcome]:
        """The objects whose labels the model has not learned."""
        return [outcome for outcome in self.outcomes if outcome.truth and not outcome.truth.known]

    @property
    def mistakes(self) -> list[Outcome]:
        """The most confident first. A miss ranks as a score at the threshold."""
        wrong = [outcome for outcome in self.outcomes if not outcome.right]
        return sorted(wrong, key=lambda outcome: -outcome.answer.score if outcome.answer else -self.threshold)

    @property
    def warnings(self) -> list[str]:
        """Reasons to doubt the figures."""
        warnings = []
        if learned := [trial.image for trial in self.trials if trial.learned]:
            warnings.append(
                f"the model learned {len(learned)} of the {counted(len(self.trials), 'test image')}, "
                f"so the figures flatter it: {_some(learned)}"
            )
        unknown = sorted({repr(outcome.truth.label) for outcome in self.strangers if outcome.truth})
        if unknown and not self.held_out:
            warnings.append(
                f"the label accuracy leaves out {counted(len(self.strangers), 'object')} "
                f"with a label that the model has not learned: {_some(unknown)}"
            )
        return warnings

    def figures(self) -> list[tuple[str, str, str]]:
        """The headline figures, each as its name, its value and a remark."""
        rows = [
            (f"Accuracy ({tally.name})", f"{tally.accuracy:.1%}", f"{tally.right} of {tally.total}")
            for tally in self.tallies
        ]
        at = "each label's threshold" if self.thresholds.own else f"the threshold of {self.threshold:g}"
        if self.counts and self.curve:
            counts, best = self.counts, self.curve.best()
            rows += [
                ("Precision", f"{counts.precision:.1%}", counted(counts.false_alarms, "false alarm")),
                ("Recall", f"{counts.recall:.1%}", f"{counts.found} found, {counts.missed} missed"),
                ("F1", f"{counts.f1:.1%}", f"at {at}"),
                *([("Best F1", f"{best[0]:.1%}", f"at a threshold of {best[1]:.2f}")] if best else []),
                ("Average precision", f"{self.curve.average_precision:.1%}", "over all thresholds"),
            ]
        elif self.thresholds.highest and (named := [each for each in self.outcomes if each.at(None)]):
            passed = [outcome.right for outcome in named if outcome.reported]
            remark = f"{sum(passed)} right and {len(passed) - sum(passed)} wrong answers reach {at}"
            rows.append(("Right, above threshold", f"{sum(passed) / len(named):.1%}", remark))
        if self.thresholds.highest and self.strangers:
            taken, count = sum(outcome.reported for outcome in self.strangers), len(self.strangers)
            rows.append(("Unknown taken for known", f"{taken / count:.1%}", f"{taken} of {count} reach {at}"))
        if empty := [
            trial for trial in self.trials if not (trial.crowded or any(o.truth for o in trial.outcomes))
        ]:
            alarmed = sum(bool(trial.outcomes) for trial in empty)
            rows.append(
                (
                    "Alarms when empty",
                    f"{alarmed / len(empty):.1%}",
                    f"{alarmed} of {counted(len(empty), 'image')}",
                )
            )
        if errors := self.pose_errors:
            remark = f"median {np.median(errors):.1f}°, over {counted(len(errors), 'right answer')}"
            rows.append(("Mean pose error", f"{np.mean(errors):.1f}°", remark))
        return rows

    def summary(self) -> str:
        """The figures and the commonest confusions, as plain text. It leaves out `warnings`."""
        figures = self.figures()
        width = max((len(name) for name, _, _ in figures), default=0)
        unread = f", without {len(self.failures)} that could not be read" if self.failures else ""
        lines = [f"Tested {counted(len(self.trials), 'image')}{unread} ({self.method})", ""]
        lines += [f"{name:{width}}  {value:>6}  {remark}" for name, value, remark in figures]
        if confusions := self.tallies and self.tallies[-1].confusions():
            lines += ["", "Commonest mistakes"]
            lines += [
                f"{count:5}  {true} {'was missed' if given is None else f'was taken for {given}'}"
                for true, given, count in confusions[:5]
            ]
        return "\n".join(lines)

    __str__ = summary

    def to_dict(self) -> dict[str, Any]:
        """The figures as JSON values. Shares run from 0 to 1."""
        detection, errors = None, self.pose_errors
        if self.counts and self.curve:
            best_f1, best_threshold = self.curve.best() or (0.0, None)
            detection = {
                **asdict(self.counts),
                **{name: getattr(self.counts, name) for name in ("precision", "recall", "f1")},
                "average_precision": self.curve.average_precision,
                "best_f1": best_f1,
                "best_threshold": best_threshold,
            }
        return {
            "method": self.method,
            "images": len(self.trials),
            "threshold": self.threshold,
            "thresholds": listed(self.thresholds.own),
            "accuracy": self.accuracy,
            "levels": [
                {
                    **{name: getattr(tally, name) for name in ("name", "accuracy", "right", "total")},
                    "confusions": [{"true": t, "answer": a, "count": n} for t, a, n in tally.confusions()],
                }
                for tally in self.tallies
            ],
            "detection": detection,
            "pose_error": {"mean": float(np.mean(errors)), "median": float(np.median(errors))}
            if errors
            else None,
            "unknown": {"objects": len(self.strangers), "reported": sum(o.reported for o in self.strangers)},
            "learned": [trial.image for trial in self.trials if trial.learned],
            "warnings": self.warnings,
            "failures": self.failures,
        }
