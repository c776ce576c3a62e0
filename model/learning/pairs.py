"""What mining finds: rows of frame numbers and boxes, never pixels."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ultracker.model.errors import InputError


@dataclass(frozen=True)
class Pairs:
    """One row for each proposal that was tracked from frame a to frame b and back."""

    frame_a: NDArray[np.int64]
    frame_b: NDArray[np.int64]
    box_a: NDArray[np.float32]
    box_b: NDArray[np.float32]
    box_back: NDArray[np.float32]
    score: NDArray[np.float32]
    """IoU of `box_a` and `box_back`."""
    kept: NDArray[np.bool_]

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        frames, boxes = np.zeros(0, np.int64), np.zeros((0, 4), np.float32)
        empty = cls(frames, frames, boxes, boxes, boxes, boxes[:, 0], np.zeros(0, np.bool_))
        names = [column.name for column in fields(cls)]
        return cls(*(np.concatenate([getattr(p, name) for p in (empty, *parts)]) for name in names))

    def rejected(self, min_score: float | None) -> NDArray[np.bool_]:
        """Which failed the forward-backward test. Without a `min_score` there was none."""
        return self.score <= (-1 if min_score is None else min_score)

    def summary(self, min_score: float | None) -> dict[str, Any]:
        """How many were kept, spare and rejected, and the kept boxes' motion over their side."""
        rejected = int(self.rejected(min_score).sum())
        a, b = self.box_a[self.kept], self.box_b[self.kept]
        moved = np.linalg.norm(b[:, :2] - a[:, :2] + (b[:, 2:] - a[:, 2:]) / 2, axis=1)
        motion = moved / np.sqrt(a[:, 2:].prod(1))
        return {
            "tracked": len(self.kept),
            "kept": len(a),
            "spare": len(self.kept) - len(a) - rejected,
            "rejected": rejected,
            "min_score": min_score,
            "median_motion": float(np.median(motion)) if len(a) else 0.0,
        }

    def require_some(self) -> None:
        """Raise, with the reason, unless a pair was kept."""
        if not len(self.kept):
            raise InputError(
                "Mining found nothing to track: every frame pair was a still picture or had no "
                "proposals. Use a film with motion in it."
            )
        if not self.kept.any():
            raise InputError(
                f"Mining kept none of {len(self.kept)} proposals: the best came back to an IoU of "
                f"{self.score.max():.2f} with its start. Lower mining.min_score or mining.max_gap."
            )
