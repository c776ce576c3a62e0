"""What a tracker did on one target."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np


class Mark(IntEnum):
    """What happened at a frame. The first three are the codes in VOT's result files."""

    SKIPPED = 0
    START = 1
    FAILURE = 2
    TRACKED = 3


@dataclass(frozen=True)
class Run:
    """One row a frame."""

    regions: np.ndarray  # (N, 4) boxes or (N, 8) polygons, 0-based; NaN where there is none
    marks: np.ndarray  # (N,) of `Mark`
    lost: np.ndarray | None = None  # (N,) bool, the tracker's own flag
    confidence: np.ndarray | None = None  # (N,); NaN where the tracker gave none
    seconds: np.ndarray | None = None  # (N,) time in `update`; 0 where it was not called
