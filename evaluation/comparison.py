"""Trackers side by side on the same targets."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ultracker.evaluation import bootstrap

if TYPE_CHECKING:
    from ultracker.evaluation.report import Report

MOVED_MOST = 5


def compare(reports: Sequence[Report]) -> dict[str, Any]:
    """The first tracker's summary, with the others' under `compared`, each with its difference."""
    first, *others = reports
    compared = [other.summary() | {"difference": difference(first, other)} for other in others]
    return first.summary() | ({"compared": compared} if compared else {})


def difference(before: Report, after: Report) -> dict[str, Any]:
    """The scores of `after` minus those of `before`, and the targets that moved most.

    Each resample takes the same targets for both. How hard a target is then cancels out, so the
    interval can exclude 0 even where the two trackers' own intervals overlap.
    """

    def changes(counts: np.ndarray) -> dict[str, np.ndarray]:
        old, new = before.scores.overall(counts), after.scores.overall(counts)
        return {metric: new[metric] - old[metric] for metric in old}

    count = len(before.targets)
    overall = {metric: float(v[0]) for metric, v in changes(np.ones((1, count))).items()}
    # The protocol's main score, unless some target has none, as a short one has no EAO.
    metric = next(
        metric for metric in overall if all(row[metric] is not None for row in before.rows)
    )
    moves = [
        {"name": old["name"], metric: new[metric] - old[metric]}
        for old, new in zip(before.rows, after.rows, strict=True)
        if new[metric] not in (None, old[metric])
    ]
    return {
        "against": before.name,
        **{metric: None if np.isnan(value) else value for metric, value in overall.items()},
        "intervals": bootstrap.intervals(changes, count),
        "moved_most": sorted(moves, key=lambda move: -abs(move[metric]))[:MOVED_MOST],
    }
