"""The boxes that a user gives, which start, correct and end targets."""

from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np

from ultracker.jobs.rows import Row
from ultracker.media.images import Size
from ultracker.model.errors import InputError
from ultracker.runtime.inputs import Box, as_box


class Prompts:
    """Rows that go into the output as they are. Tracking fills the frames between them.

    A row with a box starts or corrects its target, and a row without one ends it. A row that is
    flagged as lost is a guess from an earlier run: it is kept, but the tracker does not heed it.

    Args:
        rows: For each frame's number, the rows by their target.
        labels: The label of each target that has one.
    """

    def __init__(self, rows: Mapping[int, Mapping[str, Row]], labels: Mapping[str, str]) -> None:
        self.rows = dict(sorted(rows.items()))
        targets = sorted({target for rows in rows.values() for target in rows}, key=_by_number)
        self.labels = {target: labels.get(target, "") for target in targets}
        """Every target in order, with its label or an empty one."""
        self._places = {target: place for place, target in enumerate(targets)}

    @classmethod
    def in_frame(cls, index: int, boxes: Sequence[Box], labels: Sequence[str] = ()) -> Self:
        """Targets 0, 1 and so on, which all start in one frame. One label may serve them all."""
        if len(labels) not in (0, 1, len(boxes)):
            raise InputError(
                f"Got {len(labels)} labels for {len(boxes)} boxes: give one, or one for each."
            )
        rows = {str(target): Row(str(target), box) for target, box in enumerate(boxes)}
        named = list(labels) * len(boxes) if len(labels) == 1 else labels
        return cls({index: rows}, dict(zip(rows, named, strict=False)))

    def stops(self, index: int) -> list[str]:
        """The targets that the tracker lets go of in this frame, as the user has placed them."""
        return [row.target for row in self.rows.get(index, {}).values() if row.gone or not row.lost]

    def starts(self, index: int) -> list[Row]:
        """The boxes in this frame that tracking goes on from: those that the next does not undo."""
        rows = self.rows.get(index, {}).values()
        undone = set(self.stops(index + 1)) if rows else ()
        return [row for row in rows if not row.lost and row.target not in undone]

    def run_up(self, start: int) -> int:
        """The frame that tracking must begin in, to know every target's place in frame `start`."""
        latest = {t: index for index in self.rows if index <= start for t in self.stops(index)}
        return min((at for t, at in latest.items() if not self.rows[at][t].gone), default=start)

    def firsts(self, after: int) -> dict[int, list[Row]]:
        """By frame, the first box of each target that has no row up to frame `after`."""
        seen = {target for index, rows in self.rows.items() if index <= after for target in rows}
        firsts: dict[int, list[Row]] = {}
        for index, rows in self.rows.items():
            for row in rows.values():
                if not row.lost and row.target not in seen:
                    seen.add(row.target)
                    firsts.setdefault(index, []).append(row)
        return firsts

    def merged(self, index: int, tracked: Mapping[str, Row]) -> list[Row]:
        """The rows of a frame, in order: the user's where there are any, else the tracker's."""
        rows = {**tracked, **self.rows.get(index, {})}
        return [rows[target] for target in sorted(rows, key=self._places.__getitem__)]

    def check(self, size: Size) -> None:
        """Refuse now any box that could not be tracked from in frames of this size."""
        frame = np.empty((size[1], size[0], 0))
        for index in self.rows:
            for row in self.starts(index):
                try:
                    as_box(row.box, frame)
                except InputError as error:
                    raise InputError(f"Target {row.target} in frame {index}: {error}") from None


def is_number(target: str) -> bool:
    """Whether a target's id is a whole number, which some formats need."""
    return target.isascii() and target.isdigit() and len(target) < 10


def _by_number(target: str) -> tuple[bool, int, str]:
    return (False, int(target), target) if is_number(target) else (True, 0, target)
