"""Which other targets each one must not settle on."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ultracker.runtime.engine import RIVAL_VALUES, Result
from ultracker.runtime.inputs import Box

MOST_RIVALS = 64
_SAME_OBJECT_OVERLAP = 0.3


def rivals_of(
    last: Sequence[Result], scenes: Sequence[int], kin: Sequence[int]
) -> NDArray[np.float32]:
    """(N, M, 5) rivals: for each target, the nearest others that were last seen in its frames.

    Args:
        last: Each target's last result.
        scenes: Equal for targets that are given the same frame.
        kin: Equal for targets that were put on one object, and so may share it.
    """
    if len(last) == 1:
        return np.zeros((1, 1, RIVAL_VALUES), np.float32)
    rows = np.array([(*each.box, each.confidence * (not each.lost)) for each in last], np.float32)
    counts = np.equal.outer(scenes, scenes) & np.not_equal.outer(kin, kin)
    x, y = (rows[:, :2] + rows[:, 2:4] / 2).T
    apart = np.hypot(np.subtract.outer(x, x), np.subtract.outer(y, y))
    nearest = np.where(counts, apart, np.inf).argsort(1)[:, :MOST_RIVALS]
    rivals: NDArray[np.float32] = rows[nearest] * np.take_along_axis(counts, nearest, 1)[..., None]
    return rivals


def on_one_object(first: Box, second: Box) -> bool:
    """Whether two boxes that a user gave overlap so much that they are meant to."""
    width, height = (
        max(0, min(first[k] + first[k + 2], second[k] + second[k + 2]) - max(first[k], second[k]))
        for k in (0, 1)
    )
    union = first[2] * first[3] + second[2] * second[3] - width * height
    return width * height > _SAME_OBJECT_OVERLAP * union
