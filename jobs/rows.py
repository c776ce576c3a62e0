"""What tracking a clip gives, frame by frame."""

from typing import NamedTuple

import numpy as np

from ultracker.runtime.inputs import Box


class Row(NamedTuple):
    """One target in one frame."""

    target: str
    box: Box  # NaN in the frame where the user says that it has gone
    confidence: float = 1.0
    lost: bool = False

    @property
    def gone(self) -> bool:
        """Whether the target has no box, and is not tracked until it is given one again."""
        return self.box[0] != self.box[0]


class Step(NamedTuple):
    """One frame, and the targets in it."""

    index: int  # type: ignore[assignment]
    seconds: float
    image: np.ndarray | None  # None if no output needs it, or the run was cut short
    rows: list[Row]
