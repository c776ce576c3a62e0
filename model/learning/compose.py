"""Composing the head's training pairs from the film's pixels, so that every box is exact.

A scene is seen at two moments. The target stands at its origin, and each moment has its own window.
"""

from math import pi
from typing import NamedTuple, Self

import torch
from torch import Tensor
from torch.nn import functional

from ultracker.model.core.devices import is_fast_in_bfloat16
from ultracker.model.learning.head_settings import ComposeSettings
from ultracker.model.learning.rng import RoundRng
from ultracker.model.learning.sprites import (
    PATCH_CONTEXT,
    SPRITE_PIXELS,
    Outlines,
    cut_sprites,
    draw_patches,
    draw_sprites,
    grid,
    recoloured,
    turned,
    warp,
)
from ultracker.model.tracking.head import CELLS, CONTEXT, PIXELS

_DISGUISED = 0.7  # of the strangers that stand in for an absent target


class ComposedPairs(NamedTuple):
    crops: Tensor
    """(N, 2, 3, 64, 64) templates and search crops, from 0 to 255."""
    edges: Tensor
    """(N, 4) of the target in the search crop."""
    present: Tensor
    """(N,) flags."""
    mask: Tensor
    """(N, cells, cells) of the target in the search crop, or -1 where that is not known."""

    def mirrored(self) -> Self:
        edges = self.edges[:, [2, 1, 0, 3]] * self.edges.new_tensor([-1, 1, -1, 1])
        return type(self)(self.crops.flip(4), edges, self.present, self.mask.flip(2))

    def transposed(self) -> Self:
        """With the colours' order turned too."""
        edges = self.edges[:, [1, 0, 3, 2]]
        return type(self)(self.crops.mT.roll(1, 2), edges, self.present, self.mask.mT)


class _Windows(NamedTuple):
    """What the two crops of N scenes show."""

    centre: Tensor
    """(N, 2, 2)."""
    reach: Tensor
    """(N, 2, 2) half the width and height."""

    def view(self, pictures: Tensor, pose: Tensor, place: Tensor, padding: str = "zeros") -> Tensor:
        """Crops of pictures that stand at (N, 2, 2) places with (N, 2, 2, 2) poses."""
        inverse = pose.inverse()
        shift = (inverse @ (self.centre - place)[..., None])[..., 0]
        return warp(pictures, inverse * self.reach[:, :, None], shift, PIXELS, padding)


def compose(
    patches: Tensor, outlines: Outlines | None, count: int, settings: ComposeSettings, rng: RoundRng
) -> ComposedPairs:
    """`count` pairs, in no random order: those that show a region as it is come last."""
    regions = round(settings.regions * count)
    parts = [_pasted(patches, outlines, count - regions, settings, rng)] if regions < count else []
    parts += [_regions(patches, regions, settings, rng)] if regions else []
    pairs = ComposedPairs(*map(torch.cat, zip(*parts, strict=True)))
    return pairs._replace(crops=_as_filmed(pairs.crops, rng))


def _pasted(
    patches: Tensor, outlines: Outlines | None, count: int, settings: ComposeSettings, rng: RoundRng
) -> ComposedPairs:
    change, pictures = rng.uniform(count), draw_patches(patches, count, rng)
    sprites = draw_sprites(pictures, change, rng).roll(11, 0)  # away from their own scenery
    change = change.roll(11)
    if outlines and len(outlines.rows) and len(rows := rng.some(settings.own_masks, count)):
        sprites[rows] = cut_sprites(patches, outlines, len(rows), rng)
    pose = _poses(change, rng, thin=settings.thin)
    windows, edges = _frame(*_extent(sprites[:, :, 3], pose), rng)
    origin, size = torch.zeros_like(windows.centre), windows.reach[:, :1] / CONTEXT
    canvas = _backdrop(pictures, windows, rng)

    # Some objects take on their scenery's mean colour, and some strangers the target's.
    sprites = _tinted(sprites, canvas, settings.camouflage, rng)
    strangers = _tinted(sprites.roll(4, 0), sprites, _DISGUISED, rng)

    def paste(share: float, what: Tensor, how: Tensor, place: Tensor) -> None:
        rows = rng.some(share, count)
        if len(rows):
            layer = _Windows(*(each[rows] for each in windows)).view(
                what[rows], how[rows], place[rows]
            )
            canvas[rows] = canvas[rows].lerp_(layer[:, :, :3], layer[:, :, 3:])

    def beside(nearest: float, furthest: float, moments: int = 2) -> Tensor:
        angle, distance = (
            rng.within(pi, count, moments),
            rng.between(nearest, furthest, count, moments, 1),
        )
        return (turned(angle)[..., 0] * distance * size).expand(-1, 2, -1)

    def scaled(least: float, most: float) -> Tensor:
        return _poses(change, rng) * rng.between(least, most, count, 1, 1, 1)

    for turn in (1, 2):
        paste(settings.clutter, sprites.roll(turn, 0), scaled(0.4, 1.5), beside(1, 2.4))
    paste(settings.twins, sprites, pose.flip(1), beside(1.3, 2.6))
    larger = pose * rng.between(1.3, 2.2, count, 1, 1, 1)
    paste(settings.attached, sprites.roll(3, 0), larger, beside(1.9, 2.6, moments=1))

    # An absent target leaves bare background, or a stranger in its place.
    present = ~rng.coin(settings.absent, count)
    shown = sprites.clone()
    shown[~present, 1] = strangers[~present, 1]
    shown[~present & rng.coin(0.3, count), 1, 3] = 0
    target = windows.view(shown, pose, origin)
    canvas.lerp_(target[:, :, :3], target[:, :, 3:])
    passing = sprites.roll(5, 0)
    passing[:, 0, 3] = 0
    paste(settings.occluders, passing, scaled(0.5, 1.2), beside(0.6, 1.6))
    mask = functional.avg_pool2d(target[:, 1, 3], PIXELS // CELLS) * present[:, None, None]
    return ComposedPairs(canvas, edges, present, mask)


def _regions(
    patches: Tensor, count: int, settings: ComposeSettings, rng: RoundRng
) -> ComposedPairs:
    """A tracked region at both ends of its track, turned and stretched a little more."""
    pictures, present = draw_patches(patches, count, rng), ~rng.coin(settings.absent, count)
    pictures[~present, 1] = _tinted(pictures.roll(1, 0), pictures, _DISGUISED, rng)[~present, 1]
    pose = turned(rng.normal(0.1, count, 2)) * rng.normal(0.05, count, 2, 1, 2).exp()
    half = pose.norm(dim=3) / PATCH_CONTEXT
    windows, edges = _frame(-half, half, rng)
    canvas = windows.view(recoloured(pictures, rng), pose, torch.zeros_like(half), "reflection")
    return ComposedPairs(canvas, edges, present, edges.new_full((count, CELLS, CELLS), -1))


def _tinted(pictures: Tensor, like: Tensor, share: float, rng: RoundRng) -> Tensor:
    """(N, 2, C, S, S) pictures, a share of them moved in place towards others' mean colours."""
    shape = len(pictures), 1, 1, 1, 1
    blend = rng.uniform(*shape).sqrt() * rng.coin(share, *shape)
    pictures[:, :, :3] += blend * (_mean_colour(like) - _mean_colour(pictures))
    return pictures


def _mean_colour(pictures: Tensor) -> Tensor:
    """(N, 1, 3, 1, 1) of the middle of the first moment of (N, 2, C, S, S) pictures."""
    margin = pictures.shape[-1] // 4
    return pictures[:, :1, :3, margin:-margin:2, margin:-margin:2].mean((3, 4), keepdim=True)


def _poses(change: Tensor, rng: RoundRng, thin: float = 0) -> Tensor:
    """(N, 2, 2, 2) matrices that stretch, shear and turn a sprite, differently at each moment."""
    count, amount = len(change), change[:, None]
    tilt = rng.within(pi, count, 1) * rng.coin(0.4, count, 1)
    slender = rng.coin(thin, count, 1)
    spin = torch.where(slender | rng.coin(0.12, count, 1), 1.2, 0.25)
    angle = tilt + rng.normal(1, count, 2) * spin * amount
    stretch = rng.normal(0.3, count, 1, 2) + rng.normal(0.2, count, 2, 2) * amount[..., None]
    stretch[..., 1] -= slender * rng.between(0.6, 2, count, 1)
    pose = turned(angle) * stretch.exp()[:, :, None]
    pose[..., 0] += pose[..., 1] * (rng.normal(0.12, count, 2) * amount)[..., None]
    return pose


def _extent(masks: Tensor, pose: Tensor) -> tuple[Tensor, Tensor]:
    """The (N, 2, 2) near and far corners of the boxes around posed (N, 2, 48, 48) masks."""
    places = pose @ grid(SPRITE_PIXELS, masks.device).flatten(0, 1).T
    cover = masks.flatten(2)[:, :, None]
    # How much of a pixel the outline covers says how far into it the outline reaches.
    beyond = ((cover - 0.5) * (2 / SPRITE_PIXELS)).masked_fill(cover < 0.3, -1e3)
    return (places - beyond).amin(3).clamp(max=-0.05), (places + beyond).amax(3).clamp(min=0.05)


def _frame(near: Tensor, far: Tensor, rng: RoundRng) -> tuple[_Windows, Tensor]:
    """Windows around boxes, the second misplaced as a tracker's is, and the edges in that one."""
    count, size = len(near), far - near
    # People draw a box a little loose or tight, and it should stay so.
    near, far = (corner + size * rng.normal(0.025, count, 1, 2) for corner in (near, far))
    centre, reach = (near + far) / 2, (far - near) * (CONTEXT / 2)
    astray = rng.between(0.3, 1.7, count, 1)
    centre[:, 1] += reach[:, 1] * rng.normal(0.13, count, 2) * astray
    reach[:, 1] *= ((rng.normal(0.15, count, 2) + rng.normal(0.1, count, 1)) * astray).exp()
    edges = torch.cat([(corner - centre)[:, 1] / reach[:, 1] for corner in (near, far)], 1)
    return _Windows(centre, reach), edges


def _backdrop(pictures: Tensor, windows: _Windows, rng: RoundRng) -> Tensor:
    """Scenery that moves between the two moments, or is replaced."""
    count = len(windows.centre)
    pose = torch.eye(2, device=rng.device) * (rng.normal(0.4, count, 1, 1, 1) + 0.4).exp()
    place = rng.normal(0.7, count, 1, 2) + rng.normal(0.8, count, 2, 2) * rng.uniform(count, 1, 1)
    scenery = windows.view(pictures, pose.expand(-1, 2, -1, -1), place, "reflection")
    scenery = recoloured(scenery, rng)
    replaced = rng.coin(0.3, count)
    scenery[replaced, 1] = scenery.roll(1, 0)[replaced, 1]
    return scenery


def _as_filmed(crops: Tensor, rng: RoundRng) -> Tensor:
    """Crops from 0 to 1 as a camera gives them: blurred, exposed, grainy, at times grey."""
    count = len(crops)
    # A small target is blurred in both crops, and a fast one in one crop and one direction.
    small = 1.9 * rng.uniform(count, 1, 2).sqrt() * rng.uniform(count, 1, 1) ** 2
    fast = 2.5 * rng.uniform(count, 2, 2) * rng.coin(0.1, count, 2, 2)
    index = torch.arange(PIXELS, device=rng.device)
    distance = ((index[:, None] - index) / (small + fast + 0.01)[..., None, None]).square()
    kernels = (-distance / 2).clamp(min=-20).softmax(-1)
    with torch.autocast(rng.device.type, torch.bfloat16, enabled=is_fast_in_bfloat16(rng.device)):
        crops = (kernels[:, :, :1] @ crops @ kernels[:, :, 1:].mT).float()

    drift = rng.uniform(count, 1, 1, 1, 1) ** 2
    gain = (rng.normal(0.3, count, 2, 1, 1, 1) + rng.normal(0.06, count, 2, 3, 1, 1)) * drift
    crops.mul_(255 * gain.exp())
    grey = rng.some(0.2, count)
    grain = rng.bytes_like(crops.flatten(0, 1)[:, :1]).float().sub_(127.5).unflatten(0, (-1, 2))
    crops.addcmul_(grain, 0.12 * rng.uniform(count, 1, 1, 1, 1) ** 2)
    crops[grey] = crops[grey].mean(2, keepdim=True)
    return crops.clamp_(0, 255)
