"""A run with no restarts, frame by frame beside the truth: what OTB and long-term scores read."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ultracker.evaluation.regions import as_boxes, iou
from ultracker.evaluation.runs import Run
from ultracker.evaluation.targets import Target

ON_TARGET = 0.2  # a box is on the target if their overlap is above this
CONFIDENCE_BINS = 10


@dataclass(frozen=True)
class Pass:
    """One row a frame, from the first label on. That frame has the truth as its output."""

    truth: np.ndarray  # (N, 4); NaN where the target is absent
    boxes: np.ndarray  # (N, 4); NaN where the tracker gave none
    lost: np.ndarray | None  # (N,) bool
    confidence: np.ndarray | None  # (N,)

    @classmethod
    def of(cls, target: Target, run: Run) -> Self:
        def from_start(first: Any, rows: np.ndarray) -> np.ndarray:
            return np.concatenate([[first], rows[target.start + 1 :]])

        truth = as_boxes(target.truth)[target.start :]
        return cls(
            truth,
            from_start(truth[0], as_boxes(run.regions)),
            None if run.lost is None else from_start(False, run.lost),
            None if run.confidence is None else from_start(np.nan, run.confidence),
        )

    @property
    def overlap(self) -> np.ndarray:
        """(N,) IoU, which is 0 where the target is absent or the tracker gave no box."""
        return iou(self.boxes, self.truth)


def passes(targets: Sequence[Target], runs: Sequence[Sequence[Run]]) -> list[list[Pass]]:
    """Each target's repeats."""
    return [
        [Pass.of(target, run) for run in repeats]
        for target, repeats in zip(targets, runs, strict=True)
    ]


def reliability(everything: Sequence[Pass]) -> dict[str, Any]:
    """How often the box is on the target at each level of confidence, if every run states it."""
    rated = [(one.confidence, one.overlap) for one in everything if one.confidence is not None]
    if len(rated) < len(everything):
        return {}
    confidence, overlap = np.hstack(rated)
    stated = ~np.isnan(confidence)
    if not stated.any():
        return {}
    confidence, on_target = confidence[stated], overlap[stated] > ON_TARGET
    levels = np.floor(confidence * CONFIDENCE_BINS).clip(0, CONFIDENCE_BINS - 1)
    bins = [
        {
            "from": level / CONFIDENCE_BINS,
            "to": (level + 1) / CONFIDENCE_BINS,
            "frames": int(np.sum(levels == level)),
            "confidence": float(confidence[levels == level].mean()),
            "on_target": float(on_target[levels == level].mean()),
        }
        for level in np.unique(levels).tolist()
    ]
    gaps = sum(each["frames"] * abs(each["confidence"] - each["on_target"]) for each in bins)
    return {"reliability": {"calibration_error": gaps / len(confidence), "bins": bins}}
