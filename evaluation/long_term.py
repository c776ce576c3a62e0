"""Long-term scores: one pass, in which the target may be absent and the tracker must say so.

These are the measures of Lukezic et al. (VOT-LT), but at the tracker's own `lost` flag, since that
is what a user gets. Theirs take the best threshold on the confidence.
"""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np

from ultracker.evaluation.one_pass import Pass, passes, reliability
from ultracker.evaluation.regions import has_area
from ultracker.evaluation.runs import Run
from ultracker.evaluation.scores import Curve, Scores
from ultracker.evaluation.targets import Target

FOUND = 0.5  # the overlap above which a target counts as found again
GRACE_FRAMES = 15  # that a tracker has, after the target's return, to find it


class LongTerm(Scores):
    protocol = "long"

    def __init__(self, targets: Sequence[Target], runs: Sequence[Sequence[Run]]) -> None:
        self._passes = passes(targets, runs)
        by_target = [np.mean([_measures(one) for one in repeats], 0) for repeats in self._passes]
        self._measures = 100 * np.array(by_target)

    def overall(self, counts: np.ndarray) -> dict[str, np.ndarray]:
        defined = ~np.isnan(self._measures)
        with np.errstate(invalid="ignore"):
            means = counts @ np.nan_to_num(self._measures) / (counts @ defined)
        precision, recall, absent_flagged, found_again, false_alarms = means.T
        return {
            "f": 2 * precision * recall / (precision + recall),  # the first frame keeps both over 0
            "precision": precision,
            "recall": recall,
            "absent_flagged": absent_flagged,
            "found_again": found_again,
            "false_alarms": false_alarms,
        }

    def details(self) -> dict[str, Any]:
        return reliability(list(chain(*self._passes)))

    def curves(self) -> list[Curve]:
        return []


def _measures(one: Pass) -> list[float]:
    """Precision, recall, absent frames flagged, found again, false alarms; NaN if undefined."""
    visible, flagged = has_area(one.truth), ~has_area(one.boxes)
    if one.lost is not None:
        flagged |= one.lost
    overlap = np.where(flagged, 0, one.overlap)
    frames = np.arange(len(visible))
    last_absent = np.maximum.accumulate(np.where(visible, -1, frames))
    not_yet_absent = last_absent < 0
    back = ~not_yet_absent & (frames - last_absent > GRACE_FRAMES)
    return [
        _mean(overlap[~flagged]),
        _mean(overlap[visible]),
        _mean(flagged[~visible]),
        _mean(overlap[back] > FOUND),
        _mean(flagged[not_yet_absent]),
    ]


def _mean(values: np.ndarray) -> float:
    return float(values.mean()) if len(values) else np.nan
