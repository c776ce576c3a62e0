"""The box part: where a target is, and how its search window is shaped around it."""

from typing import NamedTuple, Self

from torch import Tensor

from ultracker.model.core.boxes import around, centres
from ultracker.model.core.view import View


class BoxState(NamedTuple):
    box: Tensor
    """(N, 4)."""
    first_size: Tensor
    """(N, 2)."""
    extent: Tensor
    """(N, 2) shares of the search window's width and height that the box takes up."""

    @classmethod
    def start(cls, view: View, boxes: Tensor) -> Self:
        return cls(boxes, boxes[:, 2:], view.extent(boxes))

    @property
    def centre(self) -> Tensor:
        return centres(self.box)

    @property
    def size(self) -> Tensor:
        return self.box[:, 2:]

    def moved(self, offset: Tensor) -> Self:
        """The same box, moved by (N, 2) pixels."""
        return self._replace(box=around(self.centre + offset, self.size))
