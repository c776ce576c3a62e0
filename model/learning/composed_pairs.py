"""The head's training pairs, with all that is known about them exactly."""

from typing import NamedTuple, Self

from torch import Tensor


class ComposedPairs(NamedTuple):
    crops: Tensor
    """(N, 2, 3, 64, 64) templates and search crops, from 0 to 255."""
    edges: Tensor
    """(N, 4) of the target in the search crop."""
    present: Tensor
    """(N,) flags."""
    masks: Tensor
    """(N, 2, cells, cells) of the target in both crops, or -1 where that is not known."""
    origins: Tensor
    """(N, 2, cells, cells) x and y in the template of what each cell of the search crop shows."""

    def mirrored(self) -> Self:
        signs = self.edges.new_tensor([-1, 1, -1, 1])
        return type(self)(
            self.crops.flip(4),
            self.edges[:, [2, 1, 0, 3]] * signs,
            self.present,
            self.masks.flip(3),
            self.origins.flip(3) * signs[:2, None, None],
        )

    def transposed(self) -> Self:
        """With the colours' order turned too."""
        return type(self)(
            self.crops.mT.roll(1, 2),
            self.edges[:, [1, 0, 3, 2]],
            self.present,
            self.masks.mT,
            self.origins.mT.flip(1),
        )
