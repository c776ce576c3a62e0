"""OTB's one-pass scores: start once, never reset, and weigh every target alike."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np

from ultracker.evaluation.one_pass import Pass, passes, reliability
from ultracker.evaluation.regions import centres, present
from ultracker.evaluation.runs import Run
from ultracker.evaluation.scores import Curve, Scores
from ultracker.evaluation.targets import Target

OVERLAPS = np.linspace(0, 1, 21)
PIXELS = np.arange(51)
PRECISION_PIXELS = 20


class OnePass(Scores):
    protocol = "otb"

    def __init__(self, targets: Sequence[Target], runs: Sequence[Sequence[Run]]) -> None:
        self._passes = passes(targets, runs)
        curves = [np.mean([_curves(one) for one in repeats], 0) for repeats in self._passes]
        self._success, self._precision = np.split(100 * np.array(curves), [len(OVERLAPS)], 1)

    def overall(self, counts: np.ndarray) -> dict[str, np.ndarray]:
        shares = counts / counts.sum(1, keepdims=True)
        return {
            "auc": shares @ self._success.mean(1),
            "precision": shares @ self._precision[:, PRECISION_PIXELS],
        }

    def details(self) -> dict[str, Any]:
        everything = list(chain(*self._passes))
        return _lost_flag(everything) | reliability(everything)

    def curves(self) -> list[Curve]:
        success, precision = self._success.mean(0), self._precision.mean(0)
        return [
            Curve("success", "auc", "Overlap threshold", "Success (%)", OVERLAPS, success),
            Curve(
                "precision", "precision", "Centre error (px)", "Precision (%)", PIXELS, precision
            ),
        ]


def _curves(one: Pass) -> np.ndarray:
    """The share of frames that pass each overlap threshold, then each pixel threshold."""
    distance = np.linalg.norm(centres(one.boxes) - centres(one.truth), axis=1)
    passed = np.hstack([one.overlap[:, None] > OVERLAPS, distance[:, None] <= PIXELS])
    return np.asarray(passed[present(one.truth)].mean(0))


def _lost_flag(everything: Sequence[Pass]) -> dict[str, Any]:
    """How the flag agrees with having no overlap, if every run has one."""
    flags = [(one.lost, one.overlap == 0) for one in everything if one.lost is not None]
    if len(flags) < len(everything):
        return {}
    frames = np.hstack(flags)
    (flagged, astray), both = frames.sum(1).tolist(), int(frames.all(0).sum())
    lost = {
        "precision": 100 * both / flagged if flagged else None,
        "recall": 100 * both / astray if astray else None,
        "flagged_frames": flagged,
        "zero_overlap_frames": astray,
    }
    return {"lost": lost}
