"""Scanning a frame for a likeness of a target, one tile a frame and at half the filter's detail."""

import torch
from torch import Tensor
from torch.nn import functional

from ultracker.model.core.boxes import around, centres
from ultracker.model.core.frames import Frames, ticks
from ultracker.model.core.network import Network
from ultracker.model.core.view import box_mask
from ultracker.model.tracking.colour import colour_bins
from ultracker.model.tracking.head import CONTEXT

_TARGET, _KERNEL, _TILE = 4, 6, 60  # sides, in cells of the features
_PLACES = _TILE - _KERNEL + 1
_ZOOMS = 1, 0.7, 1, 1.4
_NEARNESS = 0.05  # of a score, lost in the first tile for each squared side from the expected box


class TileSearch:
    def __init__(self, network: Network, device: torch.device) -> None:
        self.network = network
        self.zooms = torch.tensor(_ZOOMS, device=device)
        self.inside = box_mask(torch.full((2,), 1.2 * _TARGET / _KERNEL, device=device), _KERNEL)

    def propose(
        self,
        portrait: Tensor,
        colours: Tensor,
        frames: Frames,
        expected: Tensor,
        turn: Tensor,
        count: int,
    ) -> Tensor:
        """The (N, count, 4) likeliest boxes in the tile whose (N,) turn it is.

        Args:
            portrait: (N, 3, S, S) crops of the targets, as the head takes them.
            colours: (N, bins) chances that a pixel of each colour is the target's.
            frames: Where to look.
            expected: (N, 4) boxes. The scan starts there, and at their size.
            turn: Frames since the scan began.
            count: How many boxes to give.
        """
        size = expected[:, 2:] * self.zooms[(turn % len(_ZOOMS)).long()][:, None]
        cell = size / _TARGET  # in pixels, each way
        centre = _tile(frames.bounds, cell * (_PLACES - 1), centres(expected), turn)
        crops = frames.glance(around(centre, cell * _TILE)[:, None], _TILE * self.network.stride)
        scores = 2 * self._likeness(portrait, crops) + _colour_contrast(colours, crops)

        places = centre[..., None] + cell[..., None] * (ticks(_PLACES, turn.device) * _PLACES)
        across, down = ((places > 0) & (places < frames.bounds[..., None])).unbind(1)
        scores = scores.where(down[:, None, :, None] & across[:, None, None], -9)
        far = ((places - centres(expected)[..., None]) / size[..., None]).square()
        scores = (
            scores
            - (far[:, :1, None, :] + far[:, 1:, :, None])
            * (turn == 0)[:, None, None, None]
            * _NEARNESS
        )
        peaks = scores.where(scores == functional.max_pool2d(scores, 5, 1, 2), -9)
        index = peaks.flatten(1).topk(count).indices
        found = places.gather(2, torch.stack([index % _PLACES, index // _PLACES], 1)).mT
        return around(found, size[:, None].expand_as(found))

    def _likeness(self, portrait: Tensor, crops: Tensor) -> Tensor:
        """(N, 1, places, places) normalised correlations of the target's features with a tile's."""
        small = functional.adaptive_avg_pool2d(portrait, CONTEXT * _TARGET * self.network.stride)
        wanted, features = (self.network.forward_half(each) for each in (small, crops))
        mean = features.mean((2, 3), keepdim=True)
        margin = (CONTEXT * _TARGET - _KERNEL) // 2
        kernel = (wanted - mean)[..., margin:-margin, margin:-margin] * self.inside
        features = features - mean
        # Each target has its own kernel, so the convolution is one product and shifted sums.
        products = kernel.flatten(2).mT @ features.flatten(2)
        products = products.view(-1, _KERNEL, _KERNEL, _TILE, _TILE)
        rows = torch.stack([products[:, y, :, y : y + _PLACES] for y in range(_KERNEL)]).sum(0)
        sums = torch.stack([rows[:, x, :, x : x + _PLACES] for x in range(_KERNEL)], 1).sum(
            1, keepdim=True
        )
        power = (
            functional.avg_pool2d(features.square().sum(1, keepdim=True), _KERNEL, 1)
            * self.inside.sum()
        )
        return sums * torch.rsqrt(power * kernel.square().sum((1, 2, 3), keepdim=True) + 1)


def _tile(bounds: Tensor, reach: Tensor, home: Tensor, turn: Tensor) -> Tensor:
    """The (N, 2) centres of tiles that take turns to cover a frame. The first is at `home`."""
    tiles = (bounds / reach).ceil()
    # The usual size has every other turn, and the two others every fourth.
    visit = (turn / torch.where(turn % 2 == 0, 2, 4)).floor()
    across, down = tiles.unbind(1)
    column, row = (home / bounds * tiles).floor().unbind(1)
    number = column + row * across + visit
    place = torch.stack([number % across, (number / across).floor() % down], 1)
    return home.where((turn == 0)[:, None], (place + 0.5) / tiles * bounds)


def _colour_contrast(colours: Tensor, crops: Tensor) -> Tensor:
    """(N, 1, places, places): how much better each box's colours fit than its surround's."""
    fits = colours.gather(1, colour_bins(crops, _TILE)).view(-1, 1, _TILE, _TILE)
    margin = (_KERNEL - _TARGET) // 2
    inner = functional.avg_pool2d(fits, _TARGET, 1)[..., margin:-margin, margin:-margin]
    return inner.sub(functional.avg_pool2d(fits, _KERNEL, 1), alpha=0.5)
