"""Cutting training crops from mined pairs, with random changes."""

from math import radians

import torch
from torch import Tensor

from ultracker.model.core.boxes import around, centres
from ultracker.model.core.frames import Frames, ticks
from ultracker.model.core.view import View
from ultracker.model.learning.rng import RoundRng
from ultracker.model.learning.training_settings import AugmentSettings


def cut_pairs(
    frames: tuple[Frames, Frames],
    boxes: Tensor,
    view: View,
    settings: AugmentSettings,
    rng: RoundRng,
) -> tuple[Tensor, Tensor]:
    """Crops of N pairs, from their first and second frames and their (N, 2, 4) boxes.

    Returns (N, 2, 3, pixels, pixels) template and search crops, and the (N, 2) shift of each
    target from the middle of its search crop.
    """
    count, pixels = len(boxes), view.settings.pixels
    extent = view.extent(boxes[:, 0])
    windows = around(centres(boxes), boxes[..., 2:] / extent[:, None])
    template = frames[0].crop(windows[:, :1], pixels)

    size = windows[:, 1, 2:] * rng.within(settings.stretch, count, 2).exp()
    size[:, 0] *= 1 - 2 * rng.coin(settings.flip, count).float()
    angle = rng.within(radians(settings.rotate_degrees), count)
    angle = angle * rng.coin(settings.rotate, count)
    shift = rng.within(settings.shift, count, 2)
    offset = torch.view_as_complex(shift * size) * torch.complex(angle.cos(), angle.sin())
    centre = centres(boxes[:, 1]) - torch.view_as_real(offset)
    search = frames[1].crop(around(centre, size)[:, None], pixels, angle[:, None])
    if settings.swap_background:
        search = _swap_background(search, shift, extent, rng.coin(settings.swap_background, count))

    crops = torch.stack([template.permute(0, 2, 3, 1), search.permute(0, 2, 3, 1)], 1)
    blurred = rng.some(settings.blur, count)
    crops.index_copy_(0, blurred, _blur(crops[blurred], settings.blur_sigma, rng))
    _recolour(crops, settings, rng)
    crops = crops.permute(0, 1, 4, 2, 3)
    if settings.noise:
        amplitude = rng.uniform(2 * count, 1, 1, 1) * (settings.noise / 127.5)
        flat = crops.flatten(0, 1)
        flat.addcmul_(rng.bytes_like(flat).float().sub_(127.5), amplitude)
    return crops.clamp_(0, 255), shift


def _swap_background(crops: Tensor, shift: Tensor, extent: Tensor, chosen: Tensor) -> Tensor:
    """In the chosen (N, 3, S, S) crops, keep a soft disc at the target and borrow the rest."""
    x, y = (
        ((ticks(crops.shape[-1], crops.device) - shift[..., None]) / extent[..., None])
        .square()
        .unbind(1)
    )
    radius = (x[:, None, :] + y[:, :, None]).sqrt()
    outside = ((radius - 0.55) / 0.15).clamp(0, 1) * chosen[:, None, None]
    # Moved aside, the other pair's target is not hidden under the disc, and becomes a distractor.
    aside = crops.shape[-1] // 3
    others = crops.permute(0, 2, 3, 1).roll((1, aside, aside), (0, 1, 2)).permute(0, 3, 1, 2)
    return crops.lerp(others, outside[:, None])


def _blur(crops: Tensor, most: float, rng: RoundRng) -> Tensor:
    """Gaussian blurs of (N, 2, S, S, 3) crops, as one matrix product along each axis."""
    count, _, side = crops.shape[:3]
    sigma = rng.uniform(count, 2, 1, 1) * most + 0.01
    index = torch.arange(side, device=crops.device)
    distance = ((index[:, None] - index) / sigma).square()
    # Cut off far out: the tail's denormal numbers would slow a CPU a hundredfold.
    kernel = (-distance / 2).masked_fill(distance > 16, -torch.inf).softmax(-1)
    for _ in range(2):
        crops = (kernel @ crops.flatten(3)).unflatten(3, (side, 3)).transpose(2, 3)
    return crops


def _recolour(crops: Tensor, settings: AugmentSettings, rng: RoundRng) -> None:
    """Give (N, 2, S, S, 3) crops their own exposure and gains, and turn some pairs grey."""
    count, _, side = crops.shape[:3]
    if settings.colour:
        exposure = rng.within(settings.colour, count, 2, 1, 1, 1)
        gain = (exposure + rng.within(settings.colour / 3, count, 2, 1, 1, 3)).exp()
        crops.mul_(gain.repeat(1, 1, 1, side, 1))  # spelt out, so a CPU vectorises along rows
    grey = rng.some(settings.grey, count)
    crops.index_copy_(0, grey, crops[grey] @ crops.new_full((3, 3), 1 / 3))
