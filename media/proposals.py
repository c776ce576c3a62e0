"""Object proposals: OpenCV's Selective Search, ranked by an objectness score of our own."""

import cv2
import numpy as np

from ultracker.media.images import resize, shrunk, size_of
from ultracker.media.pool import Picture
from ultracker.media.settings import ProposalSettings
from ultracker.model.errors import InputError


def require_selective_search() -> None:
    """Fail now, not after decoding a film, if another OpenCV wheel has replaced ours."""
    if not hasattr(getattr(cv2, "ximgproc", None), "segmentation"):
        raise InputError(
            "This OpenCV has no Selective Search, because another wheel overwrote cv2. Uninstall"
            " every opencv-* package, then: pip install opencv-contrib-python-headless"
        )


def library() -> str:
    """The version that decides which boxes are found."""
    return f"opencv {cv2.__version__}"


def propose(
    image: np.ndarray, settings: ProposalSettings, picture: Picture = (0, 0, 1, 1)
) -> tuple[np.ndarray, np.ndarray]:
    """(P, 4) boxes within `picture` and their (P,) objectness, best first. P may be 0."""
    small = resize(image, shrunk(size_of(image), settings.size))
    left, top, right, bottom = np.rint(np.tile(size_of(small), 2) * picture).astype(int)
    inside = cv2.cvtColor(small[top:bottom, left:right], cv2.COLOR_RGB2BGR)
    boxes = _search(inside)
    short, long = boxes[:, 2:].min(1), boxes[:, 2:].max(1)
    boxes = boxes[
        (short >= max(4, settings.min_side * min(size_of(small))))
        & (short * long <= settings.max_area * np.prod(size_of(small)))
        & (long <= settings.max_aspect * short)
    ]
    boxes, scores = _ranked(boxes, objectness(inside, boxes), settings)
    scale = np.tile(np.divide(size_of(image), size_of(small)), 2)
    placed = (boxes + np.array([left, top, 0, 0])) * scale
    return placed.astype(np.float32), scores.astype(np.float32)


def objectness(image: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """(N,) scores of (N, 4) whole-pixel boxes in a BGR image.

    An object that can be tracked differs in colour from its surroundings, and has edges in both
    directions. Larger boxes are favoured slightly, as small ones reach high contrast by chance.
    """
    lab = cv2.cvtColor(image, cv2.COLOR_BGR2Lab)
    near, far = boxes[:, :2], boxes[:, :2] + boxes[:, 2:]
    margin = (boxes[:, 2:] + 3) // 4
    wider = np.maximum(near - margin, 0), np.minimum(far + margin, size_of(image))
    area, wider_area = (far - near).prod(1)[:, None], (wider[1] - wider[0]).prod(1)[:, None]
    colour = _sums(lab, near, far)
    around = (_sums(lab, *wider) - colour) / np.maximum(wider_area - area, 1)
    contrast = np.linalg.norm(colour / area - around, axis=1)

    dx, dy = cv2.spatialGradient(lab[..., 0].copy())
    slopes = np.dstack([np.abs(dx), np.abs(dy)]).astype(np.float32)
    edges = (_sums(slopes, near, far) / area).min(1)
    return np.asarray(np.sqrt(contrast * edges) * area[:, 0] ** 0.1)


def _ranked(
    boxes: np.ndarray, scores: np.ndarray, settings: ProposalSettings
) -> tuple[np.ndarray, np.ndarray]:
    """The best boxes and their scores, in order. One that scores 0 has nothing to track."""
    kept = list(cv2.dnn.NMSBoxes(boxes.tolist(), scores.tolist(), 0, settings.overlap))
    if not kept:
        return boxes[:0], scores[:0]
    # The search finds each object many times over. Discounting a box by its overlap with better
    # ones removes none, as in the paper, but lets the first few dozen cover the whole frame.
    discounted, order = cv2.dnn.softNMSBoxes(
        boxes[kept].tolist(), scores[kept].tolist(), 0, 0, settings.limit
    )
    return boxes[kept][list(order)], np.array(discounted)


def _search(image: np.ndarray) -> np.ndarray:
    """(N, 4) boxes, sorted: OpenCV returns the same set each time, but in random order."""
    if min(size_of(image)) < 8:
        return np.empty((0, 4), int)
    search = cv2.ximgproc.segmentation.createSelectiveSearchSegmentation()
    search.setBaseImage(image)
    search.switchToSelectiveSearchFast()
    return np.unique(np.reshape(search.process(), (-1, 4)).astype(int), axis=0)


def _sums(image: np.ndarray, near: np.ndarray, far: np.ndarray) -> np.ndarray:
    """(N, C) sums of an (H, W, C) image over boxes with (N, 2) corners."""
    table = cv2.integral(image, sdepth=cv2.CV_64F)
    (x0, y0), (x1, y1) = near.T, far.T
    return np.asarray(table[y1, x1] - table[y0, x1] - table[y1, x0] + table[y0, x0])
