"""Measures of grey thumbnails, each over a whole batch: bars, correlation, change, scrolling."""

import numpy as np

_BAR_LEVEL = 20  # a bar is no brighter than this, even where black was stored as 16
_BAR_RIPPLE = 2  # and is even, which a dark scene is not
_WIDEST_BAR = 0.36  # upright video in a 16:9 frame has bars of 0.34


def pictures(thumbnails: np.ndarray) -> np.ndarray:
    """(N, h, w) to the (N, 4) left, top, right and bottom of the picture inside black bars."""
    left, right = _span(thumbnails, axis=1)
    top, bottom = _span(thumbnails, axis=2)
    return np.stack([left, top, right, bottom], 1)


def shared(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The part that two sets of (N, 4) pictures have in common."""
    return np.hstack([np.maximum(a[:, :2], b[:, :2]), np.minimum(a[:, 2:], b[:, 2:])])


def centred(thumbnails: np.ndarray, picture: np.ndarray) -> np.ndarray:
    """(N, h, w) float32: each picture less its mean, and zero in the bars."""
    rows, columns = (np.arange(side) for side in thumbnails.shape[1:])
    left, top, right, bottom = picture.T[..., None]
    mask = ((top <= rows) & (rows < bottom))[..., None] & ((left <= columns) & (columns < right))[
        :, None
    ]
    values = (thumbnails * mask).astype(np.float32)
    values -= (values.sum((1, 2)) / _area(picture)).astype(np.float32)[:, None, None]
    return np.asarray(values * mask)


def deviation(thumbnails: np.ndarray, picture: np.ndarray) -> np.ndarray:
    """(N,) standard deviation of the grey levels in each picture."""
    values = centred(thumbnails, picture)
    return np.asarray(np.sqrt(_dot(values, values) / _area(picture)))


def correlation(a: np.ndarray, b: np.ndarray, picture: np.ndarray) -> np.ndarray:
    """(N,) Pearson correlation of two (N, h, w) batches; 0 where either is flat."""
    return _cosine(centred(a, picture), centred(b, picture))


def change(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """(N,) the most that any one pixel differs."""
    return np.asarray((np.maximum(a, b) - np.minimum(a, b)).max((1, 2)))


def rise(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """(N,) from -1 to 1: how well `b` is explained as `a` moved up, as credits move.

    By the optical flow equation, the change over time is then the vertical gradient, scaled. Both
    are differenced once more, which leaves the text and removes a still, smooth backdrop.
    """
    before, after = a.astype(np.float32), b.astype(np.float32)
    total = before + after
    over_time, upwards = (after - before)[:, 1:-1], total[:, 2:] - total[:, :-2]
    return _cosine(np.diff(over_time, axis=1), np.diff(upwards, axis=1))


def _span(thumbnails: np.ndarray, axis: int) -> tuple[np.ndarray, np.ndarray]:
    brightest = thumbnails.max(axis)
    lit = (brightest > _BAR_LEVEL) | (brightest - thumbnails.min(axis) > _BAR_RIPPLE)
    side = lit.shape[1]
    bars = np.stack([lit.argmax(1), lit[:, ::-1].argmax(1)])
    bars = np.minimum(bars + (bars > 0), int(side * _WIDEST_BAR))  # the next line is part bar
    return bars[0], side - bars[1]


def _area(picture: np.ndarray) -> np.ndarray:
    return np.asarray((picture[:, 2:] - picture[:, :2]).prod(1))


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.asarray(np.einsum("nhw,nhw->n", a, b))


def _cosine(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.asarray(_dot(a, b) / np.maximum(np.sqrt(_dot(a, a) * _dot(b, b)), 1e-3))
