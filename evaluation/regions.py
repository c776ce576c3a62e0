"""Regions are (N, 4) boxes or (N, 8) convex polygons, whose corners are pixels inside them."""

import numpy as np

from ultracker.media.images import Size

_FAR = 2**15  # beyond any frame: bounds the work that a wild box can cause


def present(regions: np.ndarray) -> np.ndarray:
    """(N,) whether each row has a region."""
    return np.asarray(~np.isnan(regions[:, 0]))


def as_polygons(regions: np.ndarray) -> np.ndarray:
    if regions.shape[1] == 8:
        return regions
    left, top = regions[:, :2].T
    right, bottom = (regions[:, :2] + regions[:, 2:] - 1).T
    return np.column_stack([left, top, right, top, right, bottom, left, bottom])


def as_boxes(regions: np.ndarray) -> np.ndarray:
    """A polygon gives its enclosing box, shrunk about its centre to the polygon's own area."""
    if regions.shape[1] == 4:
        return regions
    corners = regions.reshape(-1, 4, 2)
    (ax, ay), (bx, by) = (corners[:, 2] - corners[:, 0]).T, (corners[:, 3] - corners[:, 1]).T
    area, extent = np.abs(ax * by - ay * bx) / 2, np.ptp(corners, axis=1)
    size = extent * np.sqrt(area / extent.prod(1).clip(min=1e-12))[:, None] + 1
    return np.hstack([corners.mean(1) + 0.5 - size / 2, size])


def has_area(regions: np.ndarray) -> np.ndarray:
    """(N,) whether each row has a region of positive width and height."""
    return np.asarray((as_boxes(regions)[:, 2:] > 0).all(1))


def centres(boxes: np.ndarray) -> np.ndarray:
    """(..., 4) boxes to their (..., 2) centres."""
    return np.asarray(boxes[..., :2] + boxes[..., 2:] / 2)


def iou(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Intersection over union of (..., 4) boxes; 0 where either is empty or NaN."""
    near = np.maximum(a[..., :2], b[..., :2])
    # Not nested in one expression, on which mypy takes minutes.
    far_a, far_b = (box[..., :2] + box[..., 2:] for box in (a, b))
    far = np.minimum(far_a, far_b)
    shared = (far - near).clip(min=0).prod(-1)
    union = a[..., 2:].prod(-1) + b[..., 2:].prod(-1) - shared
    overlap = shared / union.clip(min=1e-12)
    return np.asarray(np.nan_to_num(overlap).clip(0, 1))


def pixel_overlap(a: np.ndarray, b: np.ndarray, size: Size | None) -> float:
    """VOT's overlap of two (4,) or (8,) regions: whole pixels, inside the frame, are counted."""
    first, second = _corners(a), _corners(b)
    if first is None or second is None:
        return 0.0
    low, high = ((0, 0), np.subtract(size, 1)) if size else ((-_FAR, -_FAR), (_FAR, _FAR))
    heights = np.concatenate([first[:, 1], second[:, 1]])
    rows = np.arange(max(heights.min(), low[1]), min(heights.max(), high[1]) + 1)
    left, right = np.stack([_spans(first, rows), _spans(second, rows)], 1)
    left, right = np.maximum(left, low[0]), np.minimum(right, high[0])
    shared = (right.min(0) - left.max(0) + 1).clip(min=0).sum()
    union = (right - left + 1).clip(min=0).sum() - shared
    return float(shared / union) if union else 0.0


def _corners(region: np.ndarray) -> np.ndarray | None:
    """(4, 2) whole-pixel corners, or None for an empty region."""
    region = region.round()
    if np.isnan(region).any() or (len(region) == 4 and region[2:].min() < 1):
        return None
    return as_polygons(region[None]).reshape(4, 2).clip(-_FAR, _FAR)


def _spans(corners: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """(2, R) first and last column of a convex polygon in each row; inf and -inf outside it."""
    (x, y), (next_x, next_y) = corners.T[..., None], corners[[1, 2, 3, 0]].T[..., None]
    crosses = (rows >= np.minimum(y, next_y)) & (rows <= np.maximum(y, next_y))
    columns = np.floor(x + (rows - y) * (next_x - x) / np.where(y == next_y, 1, next_y - y))
    return np.stack(
        [
            columns.min(0, where=crosses, initial=np.inf),
            columns.max(0, where=crosses, initial=-np.inf),
        ]
    )
