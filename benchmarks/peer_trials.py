"""The bundled tracker beside OpenCV's, on the same labelled clips.

`method` is `plus`, or one of `opencv.PEERS`.
"""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from benchmarks import opencv
from benchmarks.trial import Figures
from ultracker.evaluation import datasets
from ultracker.evaluation.regions import as_boxes
from ultracker.evaluation.run import evaluate
from ultracker.evaluation.targets import Target
from ultracker.model import MultiTracker, Result
from ultracker.runtime.cores import cores
from ultracker.runtime.inputs import Box, Picture
from ultracker.runtime.targets import ManyTargets

# Scores under which a peer counts as lost: those that give each its best F on cutaway clips.
_LOST_BELOW = {"nano": 0.97, "vit": 0.5}


def accuracy(method: str, clips: list[str], peers: str | None, protocol: str) -> Figures:
    """The protocol's first figure over all the data sets, and over each."""

    def new_tracker() -> Any:
        if method == "plus":
            return MultiTracker.load(device="cpu")
        return ManyTargets(_PeerEngine(method, peers))

    cv2.setNumThreads(1)  # the clips are spread over the cores
    sets = {Path(folder).name: datasets.load(Path(folder)) for folder in clips}
    report = evaluate(list(chain(*sets.values())), new_tracker, protocol=protocol, device="cpu")
    if protocol == "long":
        overall = report.overall
        return {"value": overall["f"]} | {
            name: overall[name] for name in ("absent_flagged", "found_again", "false_alarms")
        }
    scores = {row["name"]: row["auc"] for row in report.rows}
    means = {name: np.mean([scores[each.name] for each in sets[name]]) for name in sets}
    return {"value": report.overall["auc"], **means}


def updating(
    method: str, clips: list[str], peers: str | None, targets: int, every: int, frames: int
) -> Figures:
    """Target-frames a second in the first `frames` of each `every`th clip, without decoding."""
    cv2.setNumThreads(1)  # the targets are spread over the cores
    seconds, done = 0.0, 0
    for target in [each for folder in clips for each in datasets.load(Path(folder))][::every]:
        first, *rest = map(_as_bgr, islice(target.frames(), target.start, target.start + frames))
        update = _follower(method, peers, first, _boxes(target, first, targets))
        began = time.perf_counter()
        for image in rest:
            update(image)
        seconds, done = seconds + time.perf_counter() - began, done + len(rest) * targets
    return {"value": done / seconds}


def _boxes(target: Target, image: np.ndarray, count: int) -> np.ndarray:
    """The labelled box, and others of its size at random places."""
    boxes: np.ndarray = np.tile(as_boxes(target.truth)[target.start], (count, 1))
    room = np.maximum(image.shape[1::-1] - boxes[0, 2:], 0)
    boxes[1:, :2] = np.random.default_rng(0).random((count - 1, 2)) * room
    return boxes


def _follower(
    method: str, peers: str | None, image: np.ndarray, boxes: np.ndarray
) -> Callable[[np.ndarray], object]:
    if method == "plus":
        tracker = MultiTracker.load(device="cpu")
        tracker.init(image, boxes, bgr=True)
        return lambda image: tracker.update(image, bgr=True)
    trackers = [opencv.started(method, peers, image, box) for box in boxes]
    spread: Any = map if len(boxes) == 1 else ThreadPoolExecutor(cores()).map
    return lambda image: list(spread(lambda tracker: tracker.update(image), trackers))


def _as_bgr(image: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(image, cv2.COLOR_RGB2BGR)


class _PeerEngine:
    """An OpenCV tracker for each target, so that `evaluate` can run them."""

    def __init__(self, name: str, weights: str | None) -> None:
        self._name, self._weights = name, weights
        self._trackers: list[Any] = []

    def add(self, pictures: Sequence[Picture], boxes: Sequence[Box]) -> None:
        self._trackers += map(self._started, pictures, boxes, strict=True)

    def restart(self, index: int, picture: Picture, box: Box) -> None:
        self._trackers[index] = self._started(picture, box)

    def keep(self, indices: Sequence[int]) -> None:
        self._trackers = [self._trackers[index] for index in indices]

    def step(self, pictures: Sequence[Picture], rivals: np.ndarray) -> list[Result]:
        return list(map(self._result, self._trackers, pictures, strict=True))

    def _started(self, picture: Picture, box: Box) -> Any:
        return opencv.started(self._name, self._weights, _as_bgr(picture.rgb()), box)

    def _result(self, tracker: Any, picture: Picture) -> Result:
        found, box = tracker.update(_as_bgr(picture.rgb()))
        score = tracker.getTrackingScore() if self._name in _LOST_BELOW else float(found)
        return Result(box, score, score < _LOST_BELOW.get(self._name, 1))
