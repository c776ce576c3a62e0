"""Box arithmetic. A box is `x, y, w, h` in pixels: 0-based, with (0, 0) the frame's corner."""

import torch
from torch import Tensor


def centres(boxes: Tensor) -> Tensor:
    """(..., 4) boxes to their (..., 2) centres."""
    corner, size = boxes.chunk(2, -1)
    return corner.add(size, alpha=0.5)


def around(centre: Tensor, size: Tensor) -> Tensor:
    """(..., 2) centres and sizes to (..., 4) boxes."""
    return torch.cat([centre.sub(size, alpha=0.5), size], -1)


def iou(a: Tensor, b: Tensor) -> Tensor:
    """Intersection over union of (..., 4) boxes, broadcast; 0 where both are empty."""
    near = torch.maximum(a[..., :2], b[..., :2])
    far = torch.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:])
    shared = (far - near).clamp(min=0).prod(-1)
    union = a[..., 2:].prod(-1) + b[..., 2:].prod(-1) - shared
    return (shared / union.clamp(min=1e-12)).clamp(0, 1)


def suppress(boxes: Tensor, scores: Tensor, *, overlap: float, limit: int) -> Tensor:
    """Greedy non-maximum suppression in each of G groups at once.

    Takes (G, N, 4) boxes and (G, N) scores, where a negative score rules a box out. Returns a
    (G, N) mask of at most `limit` boxes a group, no two with an IoU above `overlap`.
    """
    kept = torch.zeros_like(scores, dtype=torch.bool)
    for _ in range(min(limit, scores.shape[1])):
        score, best = scores.max(1, keepdim=True)
        chosen = torch.zeros_like(kept).scatter(1, best, score >= 0)
        kept |= chosen
        clashes = iou(boxes, boxes.take_along_dim(best[..., None], 1)) > overlap
        scores = scores.masked_fill(chosen | clashes, -1)
    return kept
