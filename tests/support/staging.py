"""Clips in which textured objects follow paths that a test gives."""

from dataclasses import replace

import cv2
import numpy as np

from ultracker.evaluation.regions import iou
from ultracker.media.synthetic import Actor, painted
from ultracker.model import Tracker

WIDTH, HEIGHT = 480, 270
SKY = np.full((HEIGHT, WIDTH, 3), (140, 180, 230), np.float32)


def scenery(seed, width=WIDTH, height=HEIGHT):
    return painted(np.random.default_rng([7, seed]), width, height, width * height // 1500)


def actor(seed, centres, sides=48, angles=0):
    """An object at (T, 2) centres. Its sides and angle are the same throughout, or one a frame."""
    centres = np.asarray(centres, float)
    looks = Actor.random(np.random.default_rng([8, seed]), 1)
    middle, span = looks.outline.mean(0), np.ptp(looks.outline, axis=0)
    scale = np.broadcast_to(np.asarray(sides) / span, centres.shape)
    cos, sin = (np.broadcast_to(each(angles), len(centres)) for each in (np.cos, np.sin))
    linear = np.stack([cos, -sin, sin, cos], 1).reshape(-1, 2, 2) * scale[:, None]
    return Actor(looks.paint, looks.outline, np.dstack([linear, centres - linear @ middle]))


def film(actors, backdrop):
    """The frames, and each actor's (T, 4) boxes. Later actors pass in front of earlier ones."""
    frames, boxes = [], []
    for time in range(len(actors[0].poses)):
        # The margin gives actors room to leave the picture.
        canvas = cv2.copyMakeBorder(backdrop, 0, 400, 0, 400, cv2.BORDER_REPLICATE)
        boxes.append([each.draw(canvas, time) for each in actors])
        frames.append(canvas[: len(backdrop), : backdrop.shape[1]].clip(0, 255).astype(np.uint8))
    return frames, np.array(boxes).swapaxes(0, 1)


def fading(thing, paint, shares, backdrop):
    """The frames and boxes of an actor that shows, in each frame, a share of another paint."""
    old, [truth] = film([thing], backdrop)
    new, _ = film([replace(thing, paint=paint)], backdrop)
    mixed = [cv2.addWeighted(a, 1 - s, b, s, 0) for a, b, s in zip(old, new, shares, strict=True)]
    return mixed, truth


def path(*stops):
    """Points along straight lines through `(frame, x, y)` stops."""
    times, *axes = np.array(stops, float).T
    return np.stack([np.interp(np.arange(times[-1] + 1), times, axis) for axis in axes], 1)


class Outcome:
    """How a tracker did in each frame of a clip, the first included."""

    def __init__(self, frames, truth, tracker=None):
        tracker = tracker or Tracker.load(device="cpu")
        tracker.init(frames[0], truth[0])
        results = [tracker.update(frame) for frame in frames[1:]]
        self.boxes = np.array([truth[0], *(result.box for result in results)])
        self.lost = np.array([False, *(result.lost for result in results)])
        self.confidence = np.array([1, *(result.confidence for result in results)])
        self.overlap = iou(self.boxes, truth)

    def holds(self, frames=slice(-10, None), least=0.6):
        return not self.lost[frames].any() and self.overlap[frames].mean() > least
