"""A small film and held-out clips with exact boxes, rendered from a seed."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from ultracker.media.images import size_of
from ultracker.media.writer import VideoWriter

SIZE = np.array([320, 240])
FPS = 24
_SPRITE = 96  # the side at which an object is painted
_MARGIN = 48  # scenery beyond the frame, for the camera to move over


def render_film(path: Path, *, shots: int = 12, frames: int = 30, seed: int = 0) -> None:
    """Write a film of `shots` scenes, each of `frames` frames, with a hard cut between them."""
    with VideoWriter(path, FPS) as writer:
        for shot in range(shots):
            for image, _ in _scene(np.random.default_rng([0, seed, shot]), frames):
                writer.write(image)


def render_clips(folder: Path, *, count: int = 8, frames: int = 40, seed: int = 0) -> list[Path]:
    """Write clips of scenes that no film has, as `NAME.mp4` with 1-based boxes in `NAME.txt`."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"clip{clip + 1:02}.mp4" for clip in range(count)]
    for clip, path in enumerate(paths):
        boxes = []
        with VideoWriter(path, FPS) as writer:
            for image, box in _scene(np.random.default_rng([1, seed, clip]), frames):
                writer.write(image)
                boxes.append(box + np.array([1, 1, 0, 0]))
        np.savetxt(path.with_suffix(".txt"), boxes, "%.2f", ",")
    return paths


@dataclass(frozen=True)
class Actor:
    """An object: its looks, and its pose in each of T frames."""

    paint: np.ndarray  # (S, S, 3) float32
    outline: np.ndarray  # (K, 2) corners, in the sprite's pixels
    poses: np.ndarray  # (T, 2, 3) from the sprite's pixels to the frame's

    @classmethod
    def random(cls, rng: np.random.Generator, frames: int) -> Actor:
        turn = np.linspace(0, 2 * np.pi, 48, endpoint=False)
        lobes = sum(rng.uniform(0, 0.09) * np.cos(k * turn + rng.uniform(0, 7)) for k in (2, 3, 5))
        radius = np.asarray(0.78 + lobes) * _SPRITE / 2.12
        outline = np.stack([np.cos(turn), np.sin(turn)], 1) * radius[:, None] + _SPRITE / 2

        centre = SIZE / 2 + (SIZE / 2 - 45) * _wander(rng, frames, 2, pace=0.07)
        scale = rng.uniform(0.5, 0.7, 2) * 1.15 ** _wander(rng, frames, 1, pace=0.06)
        angle = 0.5 * _wander(rng, frames, 1, pace=0.1)[:, 0]
        cos, sin = np.cos(angle), np.sin(angle)
        linear = np.stack([cos, -sin, sin, cos], 1).reshape(-1, 2, 2) * scale[:, None]
        shift = centre - linear.sum(2) * _SPRITE / 2
        return cls(painted(rng, _SPRITE, _SPRITE, 14), outline, np.dstack([linear, shift]))

    def draw(self, canvas: np.ndarray, time: int) -> np.ndarray:
        """Paint the object on `canvas`, and return its box."""
        pose = self.poses[time]
        corners = self.outline @ pose[:, :2].T + pose[:, 2]
        near, far = corners.min(0), corners.max(0)
        x0, y0 = np.floor(near).clip(0).astype(int)
        patch = canvas[y0 : int(far[1]) + 2, x0 : int(far[0]) + 2]
        mask = np.zeros(patch.shape[:2], np.uint8)
        # OpenCV puts whole numbers at the centres of pixels, and boxes put them at corners.
        points = np.rint((corners - (x0 + 0.5, y0 + 0.5)) * 16).astype(np.int32)
        cv2.fillPoly(mask, [points], (255,), cv2.LINE_AA, 4)
        paint = cv2.warpAffine(self.paint, pose - [[0, 0, x0], [0, 0, y0]], mask.shape[::-1])
        patch += (paint - patch) * (mask[..., None] / np.float32(255))
        return np.concatenate([near, far - near])


def _scene(rng: np.random.Generator, frames: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Frames of one scene, with the box of the object in front."""
    width, height = SIZE.tolist()
    scenery = painted(rng, width + 2 * _MARGIN, height + 2 * _MARGIN, 90)
    # Objects cross patches of light and shade, which fool features that have learned nothing.
    patches = np.exp(rng.uniform(-1.4, 0.56, (6, 8, 1)) + rng.normal(0, 0.1, (6, 8, 3)))
    shade = cv2.resize(patches.astype("f4"), size_of(scenery), interpolation=cv2.INTER_CUBIC)
    camera = _MARGIN * (1 + _wander(rng, frames, 2, pace=0.04))
    light = 1 + 0.25 * _wander(rng, frames, 1, pace=0.25) + 0.08 * _wander(rng, frames, 3, pace=0.2)
    actors = [Actor.random(rng, frames) for _ in range(4)]
    grain = rng.normal(0, 3, (height + 16, width + 16, 1)).astype(np.float32)
    for time in range(frames):
        view = np.hstack([np.eye(2), -camera[time, :, None]])
        canvas = cv2.warpAffine(scenery, view, (width, height))
        boxes = [actor.draw(canvas, time) for actor in actors]
        canvas = cv2.multiply(canvas, cv2.warpAffine(shade, view, (width, height)))
        x, y = rng.integers(16, size=2)
        canvas = canvas * light[time].astype(np.float32) + grain[y : y + height, x : x + width]
        yield canvas.clip(0, 255).astype(np.uint8), boxes[-1]


def _wander(rng: np.random.Generator, frames: int, count: int, *, pace: float) -> np.ndarray:
    """(frames, count) smooth paths within -1 and 1; `pace` is in radians a frame."""
    rates, phases = rng.uniform(0.6, 1.4, (2, count)) * pace, rng.uniform(0, 7, (2, count))
    time = np.arange(frames)[:, None]
    return np.asarray(
        0.75 * np.sin(rates[0] * time + phases[0]) + 0.25 * np.sin(3 * rates[1] * time + phases[1])
    )


def painted(rng: np.random.Generator, width: int, height: int, shapes: int) -> np.ndarray:
    """(height, width, 3) float32: washes of colour, strewn with discs and strokes."""
    base = rng.uniform(60, 190, 3)
    wash = (base + rng.normal(0, 30, (4, 5, 1)) + rng.normal(0, 15, (4, 5, 3))).clip(0, 255)
    canvas = cv2.resize(wash.astype(np.uint8), (width, height), interpolation=cv2.INTER_CUBIC)
    for _ in range(shapes):
        colour = (base + rng.normal(0, 40) + rng.normal(0, 25, 3)).clip(0, 255).tolist()
        at = rng.integers((width, height))
        if rng.random() < 0.5:
            cv2.circle(canvas, at.tolist(), int(rng.integers(4, 16)), colour, -1, cv2.LINE_AA)
        else:
            to = at + rng.integers(-40, 41, 2)
            cv2.line(canvas, at.tolist(), to.tolist(), colour, int(rng.integers(2, 8)), cv2.LINE_AA)
    return canvas.astype(np.float32)
