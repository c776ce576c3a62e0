"""Composing the head's training pairs from the film's pixels, so that every box is exact.

A scene is seen at two moments. The target stands at its origin, and each moment has its own window.
"""

from math import pi

import torch
from torch import Tensor
from torch.nn import functional

from ultracker.model.learning.composed_pairs import ComposedPairs
from ultracker.model.learning.filming import as_filmed
from ultracker.model.learning.head_settings import ComposeSettings
from ultracker.model.learning.rng import RoundRng
from ultracker.model.learning.sprites import (
    PATCH_CONTEXT,
    SPRITE_PIXELS,
    Outlines,
    bent,
    cut_sprites,
    draw_patches,
    draw_sprites,
    finer,
    grid,
    recoloured,
    turned,
)
from ultracker.model.learning.windows import Windows, frame
from ultracker.model.tracking.head import CELLS, CONTEXT, PIXELS

_DISGUISED = 0.7  # of the strangers that stand in for an absent target


def compose(
    patches: Tensor, outlines: Outlines | None, count: int, settings: ComposeSettings, rng: RoundRng
) -> ComposedPairs:
    """`count` pairs, in no random order: those that show a region as it is come last."""
    regions = round(settings.regions * count)
    parts = [_pasted(patches, outlines, count - regions, settings, rng)] if regions < count else []
    parts += [_regions(patches, regions, settings, rng)] if regions else []
    pairs = ComposedPairs(*map(torch.cat, zip(*parts, strict=True)))
    return pairs._replace(crops=as_filmed(pairs.crops, rng))


def _pasted(
    patches: Tensor, outlines: Outlines | None, count: int, settings: ComposeSettings, rng: RoundRng
) -> ComposedPairs:
    change, pictures = rng.uniform(count), draw_patches(patches, count, rng)
    sprites = draw_sprites(pictures, change, rng).roll(11, 0)  # away from their own scenery
    change = change.roll(11)
    if outlines and len(outlines.rows) and len(rows := rng.some(settings.own_masks, count)):
        sprites[rows] = cut_sprites(patches, outlines, len(rows), rng)
    pose = _poses(change, rng, thin=settings.thin)
    corners = _inset(*_extent(sprites[:, :, 3], pose), pose, settings.inset, rng)
    windows, edges = frame(*corners, rng)
    origin, size = torch.zeros_like(windows.centre), windows.reach[:, :1] / CONTEXT
    canvas = _backdrop(pictures, windows, rng)

    # Some objects take on their scenery's mean colour, and some strangers the target's.
    sprites = _tinted(sprites, canvas, settings.camouflage, rng)
    strangers = _tinted(sprites.roll(4, 0), sprites, _DISGUISED, rng)

    def paste(share: float, what: Tensor, how: Tensor, place: Tensor) -> None:
        rows = rng.some(share, count)
        if len(rows):
            layer = Windows(*(each[rows] for each in windows)).view(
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
    carrier = pose * rng.between(0.8, 2.2, count, 1, 1, 1)
    behind = beside(0.3, 1.6, moments=1) + rng.normal(0.15, count, 2, 2) * size
    paste(settings.carried, sprites.roll(6, 0), carrier, behind)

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
    # A twin that was not there at first passes close by, and must stay out of the box.
    double = sprites.clone()
    double[:, 0, 3] = 0
    paste(settings.crossers, double, pose, beside(0.7, 2.4))
    masks = functional.avg_pool2d(target[:, :, 3], PIXELS // CELLS)
    masks[:, 1] *= present[:, None, None]
    return ComposedPairs(canvas, edges, present, masks, windows.origins(pose))


def _regions(
    patches: Tensor, count: int, settings: ComposeSettings, rng: RoundRng
) -> ComposedPairs:
    """A tracked region at both ends of its track, bent, turned and stretched a little more."""
    pictures, present = draw_patches(patches, count, rng), ~rng.coin(settings.absent, count)
    pictures[~present, 1] = _tinted(pictures.roll(1, 0), pictures, _DISGUISED, rng)[~present, 1]
    pose = turned(rng.normal(0.1, count, 2)) * rng.normal(0.05, count, 2, 1, 2).exp()
    pictures = bent(pictures, 0.03 * rng.uniform(count), 9, rng)
    half = pose.norm(dim=3) / PATCH_CONTEXT
    windows, edges = frame(-half, half, rng)
    canvas = windows.view(recoloured(pictures, rng), pose, torch.zeros_like(half), "reflection")
    unknown = edges.new_full((count, 2, CELLS, CELLS), -1)
    return ComposedPairs(canvas, edges, present, unknown, windows.origins(pose))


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
    spin = torch.where(slender | rng.coin(0.2, count, 1), 1.5, 0.25)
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


def _inset(
    near: Tensor, far: Tensor, pose: Tensor, share: float, rng: RoundRng
) -> tuple[Tensor, Tensor]:
    """The corners, a share of them moved off the outline, as a face's box is off the head's.

    Such a box can only be carried over while its object has hardly turned.
    """
    count = len(near)
    before, after = pose.flatten(2).unbind(1)
    upright = functional.cosine_similarity(before, after)[:, None, None] > 0.9
    size = (far - near) * (rng.coin(share, count, 1, 1) & upright)
    inwards = rng.between(-0.1, 0.25, 2, count, 1, 2) * size
    return near + inwards[0], far - inwards[1]


def _backdrop(pictures: Tensor, windows: Windows, rng: RoundRng) -> Tensor:
    """Scenery that moves between the two moments, or is replaced."""
    count = len(windows.centre)
    pose = torch.eye(2, device=rng.device) * (rng.normal(0.4, count, 1, 1, 1) + 0.4).exp()
    pose /= finer(count, rng)
    place = rng.normal(0.7, count, 1, 2) + rng.normal(0.8, count, 2, 2) * rng.uniform(count, 1, 1)
    scenery = windows.view(pictures, pose.expand(-1, 2, -1, -1), place, "reflection")
    scenery = recoloured(scenery, rng)
    replaced = rng.coin(0.3, count)
    scenery[replaced, 1] = scenery.roll(1, 0)[replaced, 1]
    return scenery
