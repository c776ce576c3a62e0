"""The two windows through which a composed scene is seen: the template's, and the search's."""

from typing import NamedTuple

import torch
from torch import Tensor

from ultracker.model.learning.rng import RoundRng
from ultracker.model.learning.sprites import grid, warp
from ultracker.model.tracking.head import CELLS, CONTEXT, PIXELS

_FAR_ASTRAY = 0.15  # of the search windows; they teach the head to mend a box that has gone wrong


class Windows(NamedTuple):
    """Of N scenes."""

    centre: Tensor
    """(N, 2, 2)."""
    reach: Tensor
    """(N, 2, 2) half the width and height."""

    def view(self, pictures: Tensor, pose: Tensor, place: Tensor, padding: str = "zeros") -> Tensor:
        """Crops of pictures that stand at (N, 2, 2) places with (N, 2, 2, 2) poses."""
        inverse = pose.inverse()
        shift = (inverse @ (self.centre - place)[..., None])[..., 0]
        return warp(pictures, inverse * self.reach[:, :, None], shift, PIXELS, padding)

    def origins(self, pose: Tensor) -> Tensor:
        """(N, 2, cells, cells) places in the template of the search cells, for a target's poses."""
        centre, reach = self.centre[..., None], self.reach[..., None]
        now = centre[:, 1] + reach[:, 1] * grid(CELLS, pose.device).flatten(0, 1).T
        before: Tensor = pose[:, 0] @ pose[:, 1].inverse() @ now
        return ((before - centre[:, 0]) / reach[:, 0]).view(-1, 2, CELLS, CELLS)


def frame(near: Tensor, far: Tensor, rng: RoundRng) -> tuple[Windows, Tensor]:
    """Windows around boxes, the second misplaced as a tracker's is, and the edges in that one."""
    count, size = len(near), far - near
    # People draw a box a little loose or tight, and it should stay so.
    near, far = (corner + size * rng.normal(0.025, count, 1, 2) for corner in (near, far))
    centre, reach = (near + far) / 2, (far - near) * (CONTEXT / 2)
    astray = rng.between(0.3, 1.7, count, 1) * (1 + 0.8 * rng.coin(_FAR_ASTRAY, count, 1))
    centre[:, 1] += reach[:, 1] * rng.normal(0.13, count, 2) * astray
    reach[:, 1] *= ((rng.normal(0.15, count, 2) + rng.normal(0.1, count, 1)) * astray).exp()
    edges = torch.cat([(corner - centre)[:, 1] / reach[:, 1] for corner in (near, far)], 1)
    return Windows(centre, reach), edges
