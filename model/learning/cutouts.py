"""The film's objects: pictures of both ends of each long track, and the head's outline of them."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ultracker.model.core.boxes import around, centres
from ultracker.model.core.frames import Frames, ReadFrames
from ultracker.model.learning.pairs import Pairs
from ultracker.model.learning.sprites import PATCH_CONTEXT, PATCH_PIXELS, SPRITE_PIXELS, Outlines
from ultracker.model.tracking.head import CELLS, PIXELS, BoxHead

_PAIRS_AT_ONCE = 256


def cut_patches(tracks: Pairs, read_frames: ReadFrames, device: torch.device) -> Tensor:
    """(N, 2, 3, 96, 96) uint8 pictures around both ends of each kept track."""
    numbers = np.stack([tracks.frame_a, tracks.frame_b])[:, tracks.kept]
    boxes = torch.tensor(np.stack([tracks.box_a, tracks.box_b])[:, tracks.kept], device=device)
    windows = around(centres(boxes), PATCH_CONTEXT * boxes[..., 2:])
    parts = []
    for done in range(0, numbers.shape[1], _PAIRS_AT_ONCE):
        rows = slice(done, done + _PAIRS_AT_ONCE)
        ends = zip(
            Frames.read(numbers[:, rows], read_frames, device), windows[:, rows], strict=True
        )
        crops = [frames.crop(window[:, None], PATCH_PIXELS).byte() for frames, window in ends]
        parts.append(torch.stack(crops, 1).contiguous())
    return torch.cat(parts)


@torch.no_grad()
def outline(head: BoxHead, patches: Tensor) -> Outlines:
    """Match each end of a track in the other, and keep the masks that are sure, and no mere box."""
    margin, masks, good = (PATCH_PIXELS - PIXELS) // 2, [], []
    for part in patches.split(_PAIRS_AT_ONCE):
        crops = part[..., margin:-margin, margin:-margin].float()
        match = head(head.remember(crops.flip(1).flatten(0, 1)), crops.flatten(0, 1))
        chance = match.mask.sigmoid()
        area = chance.sum((1, 2)) / (CELLS / 2) ** 2
        doubt = (chance * (1 - chance)).sum((1, 2)) / chance.sum((1, 2))
        clear = (match.presence > 0) & (area > 0.25) & (area < 0.8) & (doubt < 0.25)
        good.append(clear.view(-1, 2).all(1))
        fine = functional.interpolate(match.mask[:, None], PIXELS, mode="bilinear")
        inner = functional.pad(fine, [(SPRITE_PIXELS - PIXELS) // 2] * 4)
        masks.append((2 * inner).sigmoid().view(-1, 2, SPRITE_PIXELS, SPRITE_PIXELS)[good[-1]])
    return Outlines(torch.cat(good).nonzero()[:, 0], torch.cat(masks))
