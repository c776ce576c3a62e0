"""Objects to paste: a changing outline, filled with the film's pixels at two moments.

A *patch* is both ends of a track, as (2, 3, 96, 96) pixels around the tracked box. A *sprite* is
(2, 4, 48, 48): its colours from 0 to 1, and its mask. Places in either run from -1 to 1.
"""

from math import pi
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from ultracker.model.core.frames import ticks
from ultracker.model.learning.rng import RoundRng

PATCH_PIXELS, PATCH_CONTEXT = 96, 3
SPRITE_PIXELS = 48
_LIMBS = 4


class Outlines(NamedTuple):
    """Masks for the patches that show one clear object."""

    rows: Tensor
    """(M,) indices of those patches."""
    masks: Tensor
    """(M, 2, 48, 48) from 0 to 1, over the middle of both their pictures."""


def draw_sprites(pictures: Tensor, change: Tensor, rng: RoundRng) -> Tensor:
    """N sprites from N drawn patches. Their moments differ by an (N,) `change` from 0 to 1."""
    count = len(change)
    body, limbs = _shapes(change, rng)
    first = _texture(pictures, change, rng)
    second = first.roll(7, 0)
    # A second texture covers the limbs and what lies beyond a line, as clothes would.
    slope = rng.normal(6, count, 1, 2) + rng.normal(4, count, 2, 2) * change[:, None, None]
    side = (grid(SPRITE_PIXELS, rng.device) @ slope[:, :, None, :, None])[..., 0]
    side = (side + rng.normal(3, count, 1, 1, 1)).clamp(0, 1) * rng.coin(0.6, count, 1, 1, 1)
    other = side.maximum((1 - body) * rng.coin(0.5, count, 1, 1, 1))
    colours = first.lerp(second, other[:, :, None])
    return torch.cat([colours, body.maximum(limbs)[:, :, None]], 2)


def cut_sprites(patches: Tensor, outlines: Outlines, count: int, rng: RoundRng) -> Tensor:
    """Sprites of the film's own objects, in the outlines that the head gave them."""
    chosen, margin = _indices(len(outlines.rows), count, rng), (PATCH_PIXELS - SPRITE_PIXELS) // 2
    colours = patches[..., margin:-margin, margin:-margin][outlines.rows[chosen]] / 255
    return torch.cat([recoloured(colours, rng), outlines.masks[chosen, :, None]], 2)


def draw_patches(patches: Tensor, count: int, rng: RoundRng) -> Tensor:
    """(count, 2, 3, 96, 96) of the patches, from 0 to 1."""
    return patches.index_select(0, _indices(len(patches), count, rng)).float().mul_(1 / 255)


def recoloured(pictures: Tensor, rng: RoundRng) -> Tensor:
    """(N, 2, 3, H, W) pictures in other colours, so that no film's palette is learned."""
    count, identity = len(pictures), torch.eye(3, device=rng.device)
    shuffled = identity[rng.uniform(count, 3).argsort(1)]
    mixing = torch.full_like(shuffled, 1 / 3).lerp(shuffled, 1.3 * rng.uniform(count, 1, 1) ** 1.5)
    mixing = mixing.mul((rng.normal(0.4, count, 1, 1) + 0.15).exp())
    # Contrast and brightness are drawn apart: the mean colour is moved to a new level.
    mean = (mixing @ pictures[:, 0, :, ::4, ::4].mean((2, 3))[..., None]).mean(1, keepdim=True)
    level = rng.between(0.1, 0.75, count, 1, 1) + rng.normal(0.04, count, 3, 1) - mean
    return mixing[:, None].matmul(pictures.flatten(3)).add_(level[:, None]).view_as(pictures)


def grid(side: int, device: torch.device) -> Tensor:
    """(side, side, 2) places of a picture's pixels."""
    line = 2 * ticks(side, device)
    return torch.stack(torch.meshgrid(line, line, indexing="xy"), -1)


def turned(angle: Tensor) -> Tensor:
    """(..., 2, 2) rotations."""
    cos, sin = angle.cos(), angle.sin()
    return torch.stack([cos, -sin, sin, cos], -1).view(*angle.shape, 2, 2)


def warp(pictures: Tensor, linear: Tensor, shift: Tensor, side: int, padding: str) -> Tensor:
    """(N, 2, C, side, side) views of pictures: the place p shows `linear @ p + shift` of them."""
    line = 2 * ticks(side, shift.device)[:, None]
    across, down = (
        line * linear[:, :, None, :, 0] + shift[:, :, None],
        line * linear[:, :, None, :, 1],
    )
    places = across.flatten(2)[:, :, None] + down.repeat(1, 1, 1, side)
    return _sampled(pictures, places.view(-1, side, side, 2), padding)


def bent(pictures: Tensor, amount: Tensor, knots: int, rng: RoundRng) -> Tensor:
    """(N, 2, C, S, S) pictures, each warped by an (N,) amount at a grid of `knots` a side."""
    count, side = len(pictures), pictures.shape[-1]
    moves = rng.normal(1, count, 2, 2, knots, knots) * amount.view(-1, 1, 1, 1, 1)
    moves = functional.interpolate(moves.flatten(0, 1), side, mode="bilinear", align_corners=True)
    places = grid(side, rng.device) + moves.permute(0, 2, 3, 1)
    return _sampled(pictures, places, "reflection")


def finer(count: int, rng: RoundRng) -> Tensor:
    """(N, 1, 1, 1) factors that shrink half the textures, to be as sharp as a large target's."""
    return (rng.coin(0.5, count, 1, 1, 1) * rng.uniform(count, 1, 1, 1)).exp()


def _sampled(pictures: Tensor, places: Tensor, padding: str) -> Tensor:
    views = functional.grid_sample(
        pictures.flatten(0, 1), places, padding_mode=padding, align_corners=False
    )
    return torch.unflatten(views, 0, (-1, 2))


def _indices(limit: int, count: int, rng: RoundRng) -> Tensor:
    return torch.randint(limit, (count,), generator=rng.generator, device=rng.device)


def _texture(pictures: Tensor, change: Tensor, rng: RoundRng) -> Tensor:
    """(N, 2, 3, 48, 48) views of tracked regions, which slide and bend as surfaces do."""
    count = len(change)
    zoom = (rng.normal(0.35, count, 1, 1, 2) - 0.6).exp() * finer(count, rng)
    linear = turned(rng.within(pi, count, 1).expand(-1, 2)) * zoom
    shift = rng.normal(0.08, count, 1, 2) + rng.normal(0.1, count, 2, 2) * change[:, None, None]
    views = bent(warp(pictures, linear, shift, SPRITE_PIXELS, "reflection"), 0.16 * change, 4, rng)
    light = rng.normal(0.12, count, 2, 1, 1, 1) * change.view(-1, 1, 1, 1, 1)
    return recoloured(views, rng).mul_(light.exp())


def _shapes(change: Tensor, rng: RoundRng) -> tuple[Tensor, Tensor]:
    """(N, 2, 48, 48) masks of a body, from a diamond to a rounded box, and of limbs that swing."""
    count, amount = len(change), change[:, None, None]
    ripple = rng.normal(0.07, count, 1, 32) + rng.normal(0.07, count, 2, 32) * amount
    ripple = (ripple * rng.uniform(count, 1, 1)).view(-1, 2, 4, 4)
    ripple = functional.interpolate(ripple, SPRITE_PIXELS, mode="bilinear", align_corners=True)
    places = grid(SPRITE_PIXELS, rng.device).permute(2, 0, 1) + ripple
    x, y = places.view(count, 2, 2, -1).unbind(2)

    jointed = rng.coin(0.55, count, 1, 1)
    radii = rng.between(0.55, 0.75, count, 1, 2).where(
        ~jointed, rng.between(0.18, 0.5, count, 1, 2)
    )
    across, down = x.abs() / radii[..., :1], y.abs() / radii[..., 1:]
    distance = across.hypot(down).lerp(across.maximum(down), rng.between(-0.4, 1, count, 1, 1))
    body = _edge((1 - distance) * radii.amin(2, keepdim=True))

    direction = rng.within(pi, count, 1, _LIMBS)
    angle = (
        direction + rng.normal(0.3, count, 1, _LIMBS) + rng.normal(0.5, count, 2, _LIMBS) * amount
    )
    length = rng.between(0.3, 0.6, count, 1, _LIMBS) * (
        1 + rng.within(0.4, count, 2, _LIMBS) * amount
    )
    width = (
        rng.between(0.04, 0.16, count, 1, _LIMBS)
        - ~(jointed & rng.coin(0.8, count, 1, _LIMBS)) * 1.0
    )
    dx = x[:, :, None] - (0.65 * radii[..., :1] * direction.cos())[..., None]
    dy = y[:, :, None] - (0.65 * radii[..., 1:] * direction.sin())[..., None]
    cos, sin = angle.cos()[..., None], angle.sin()[..., None]
    along = (dx * cos).addcmul_(dy, sin).clamp_(min=0).minimum(length[..., None])
    apart = (
        dx.addcmul_(along, cos, value=-1)
        .square_()
        .add_(dy.addcmul_(along, sin, value=-1).square_())
        .sqrt_()
    )
    limbs = _edge((width[..., None] - apart).amax(2))
    return body.unflatten(2, (SPRITE_PIXELS, -1)), limbs.unflatten(2, (SPRITE_PIXELS, -1))


def _edge(depth: Tensor) -> Tensor:
    """A mask, from how far inside an outline each place is."""
    return (depth * (SPRITE_PIXELS / 2) + 0.5).clamp_(0, 1)


def random_discs(count: int, rng: RoundRng) -> Tensor:
    """Patches that owe nothing to any film."""
    places = grid(PATCH_PIXELS, rng.device)
    canvas = (255 * rng.uniform(count, 3, 1, 1)).byte()
    for radius in torch.linspace(0.7, 0.05, 40).tolist():
        inside = (places - rng.within(1, count, 1, 1, 2)).square().sum(3) < radius**2
        canvas = (255 * rng.uniform(count, 3, 1, 1)).byte().where(inside[:, None], canvas)
    return canvas[:, None].expand(-1, 2, -1, -1, -1)
