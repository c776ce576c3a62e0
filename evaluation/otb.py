"""OTB's one-pass scores: start once, never reset, and weigh every target alike."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from ultracker.evaluation.regions import as_boxes, present
from ultracker.evaluation.runs import Run
from ultracker.evaluation.scores import Curve, Scores
from ultracker.evaluation.targets import Target
from ultracker.model.core.boxes import centres, iou

OVERLAPS = np.linspace(0, 1, 21)
PIXELS = np.arange(51)
PRECISION_PIXELS = 20


class OnePass(Scores):
    protocol = "otb"

    def __init__(self, targets: Sequence[Target], runs: Sequence[Sequence[Run]]) -> None:
        curves = [
            np.mean([_curves(target, run) for run in repeats], 0)
            for target, repeats in zip(targets, runs, strict=True)
        ]
        self._success, self._precision = np.split(100 * np.array(curves), [len(OVERLAPS)], 1)
        self._lost = [
            _lost_counts(target, run)
            for target, repeats in zip(targets, runs, strict=True)
            for run in repeats
        ]

    def overall(self, counts: np.ndarray) -> dict[str, np.ndarray]:
        shares = counts / counts.sum(1, keepdims=True)
        return {
            "auc": shares @ self._success.mean(1),
            "precision": shares @ self._precision[:, PRECISION_PIXELS],
        }

    def details(self) -> dict[str, Any]:
        if not all(self._lost):
            return {}
        flagged, astray, both = np.sum(self._lost, 0).tolist()
        lost = {
            "precision": 100 * both / flagged if flagged else None,
            "recall": 100 * both / astray if astray else None,
            "flagged_frames": flagged,
            "zero_overlap_frames": astray,
        }
        return {"lost": lost}

    def curves(self) -> list[Curve]:
        success, precision = self._success.mean(0), self._precision.mean(0)
        return [
            Curve("success", "auc", "Overlap threshold", "Success (%)", OVERLAPS, success),
            Curve(
                "precision", "precision", "Centre error (px)", "Precision (%)", PIXELS, precision
            ),
        ]


def _errors(target: Target, run: Run) -> tuple[np.ndarray, np.ndarray]:
    """(N,) overlaps and centre errors, NaN where the truth or the run has no box."""
    truth, boxes = torch.tensor(as_boxes(target.truth)), torch.tensor(as_boxes(run.regions))
    start = int(target.startable.argmax())
    boxes[start] = truth[start]
    return iou(boxes, truth).numpy(), (centres(boxes) - centres(truth)).norm(dim=1).numpy()


def _curves(target: Target, run: Run) -> np.ndarray:
    """The share of frames that pass each overlap threshold, then each pixel threshold."""
    overlap, distance = (values[present(target.truth), None] for values in _errors(target, run))
    return np.asarray(np.hstack([overlap > OVERLAPS, distance <= PIXELS]).mean(0))


def _lost_counts(target: Target, run: Run) -> tuple[int, ...]:
    """Frames flagged lost, frames with no overlap (an absent target has none), and both."""
    if run.lost is None:
        return ()
    start = int(target.startable.argmax())
    flagged, astray = run.lost[start:], ~(_errors(target, run)[0][start:] > 0)
    return int(flagged.sum()), int(astray.sum()), int((flagged & astray).sum())
