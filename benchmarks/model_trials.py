"""Mining, training and tracking, on frames in memory. These need neither Prefect, Zarr nor PyAV.

`method` is a recipe's name, `traca, raw` (uncompressed features), `plain` or `csrt`.
"""

import time
from collections.abc import Callable, Sequence
from itertools import count

import numpy as np
import psutil
import torch

from benchmarks import plain
from benchmarks.scene import Scene
from benchmarks.trial import Figures
from ultracker.model import MultiTracker, Tracker, Weights
from ultracker.model.learning.checkpoint import Checkpoint
from ultracker.model.learning.mining import FramePair, mine
from ultracker.model.learning.pairs import Pairs
from ultracker.model.learning.training import train_round
from ultracker.model.methods.table import recipe

BATCH = 32


def mining(method: str, device: str, frame_pairs: int, proposals: int) -> Figures:
    """Proposals tracked forward and back, a second."""
    work = _Round(method, device)
    work.mine(max(1, frame_pairs // 8), proposals)
    return {"value": frame_pairs * proposals / _timed(lambda: work.mine(frame_pairs, proposals))}


def training(method: str, device: str, steps: int) -> Figures:
    """Steps a second, each of 32 pairs, with cropping and the round's set-up."""
    work = _Round(method, device)
    work.train(max(1, steps // 8))
    return {"value": steps / _timed(lambda: work.train(steps))}


def whole_round(method: str, device: str, frame_pairs: int, steps: int) -> Figures:
    """Seconds for a round after the first, whose kernels are already loaded."""
    work = _Round(method, device)
    work.mine(1, 4 if device == "cpu" else 100)
    work.train(1)
    parts = {
        "mining_seconds": _timed(lambda: work.mine(frame_pairs, 100)),
        "training_seconds": _timed(lambda: work.train(steps, pairs=16 * frame_pairs)),
    }
    return {"value": sum(parts.values()), **parts}


def tracking(method: str, device: str, size: str, targets: int, seconds: float) -> Figures:
    """Target-frames a second, from an array in host memory to boxes as Python numbers."""
    scene = Scene(size)
    update, numbers = follower(method, device, scene.frame(0), scene.boxes(targets)), count(1)

    def rate(at_least: float) -> float:
        began, frames = time.perf_counter(), 0
        while not frames or time.perf_counter() - began < at_least:
            update(scene.frame(next(numbers)))
            frames += 1
        return frames * targets / (time.perf_counter() - began)

    for _ in range(1 if device == "cpu" else 4):  # a GPU records its graph at the third frame
        rate(seconds / 10)
    return {"value": rate(seconds)}


def endurance(method: str, device: str, frames: int) -> Figures:
    """Frames a second of one long track, with a stretch of black frames in its middle."""
    scene, tracker = Scene(), Tracker(weights(method), device=device)
    tracker.init(scene.frame(0), scene.boxes(1)[0])
    black, times, memory = np.zeros_like(scene.frame(0)), np.zeros(frames), []
    for tenth, numbers in enumerate(np.array_split(np.arange(frames), 10)):
        for number in numbers.tolist():
            began = time.perf_counter()
            tracker.update(black if tenth == 5 else scene.frame(number + 1))
            times[number] = time.perf_counter() - began
        memory.append(psutil.Process().memory_info().rss / 1e6)
    return {
        "value": frames / times.sum(),
        "first_tenth_median_ms": 1000 * float(np.median(times[: frames // 10])),
        "last_tenth_median_ms": 1000 * float(np.median(times[-frames // 10 :])),
        "first_tenth_mb": memory[0],
        "last_tenth_mb": memory[-1],
    }


def weights(method: str) -> Weights:
    """Untrained, where the arithmetic is the same whatever the values."""
    if method == "plus":  # it works harder for a target that it has lost
        return Weights.load()
    if method == "traca, raw":
        return Weights.untrained("traca", {"compress": False, "kept_channels": 64})
    return Weights.untrained("paper" if method == "plain" else method)


def follower(
    method: str, device: str, image: np.ndarray, boxes: np.ndarray
) -> Callable[[np.ndarray], Sequence[object]]:
    """Starts a tracker on `boxes`, and gives its update."""
    if method == "csrt":
        from benchmarks.opencv import csrt

        return csrt(image, boxes)
    if method == "plain":
        network = plain.Network(weights(method).tensors).to(device)
        first = plain.as_frame(image, device), torch.tensor(boxes, device=device)
        reference = plain.Tracker(network, *first)
        return lambda image: reference.update(plain.as_frame(image, device)).tolist()
    tracker = MultiTracker(weights(method), device=device)
    tracker.init(image, boxes)
    return tracker.update


class _Round:
    """The two halves of a round, by either implementation, on the same frames and boxes."""

    def __init__(self, method: str, device: str) -> None:
        self.scene, self.device = Scene(), torch.device(device)
        self.recipe = recipe("paper" if method == "plain" else method, "full")
        self.checkpoint = Checkpoint.initial(self.recipe.network, 0)
        self.plain = (
            plain.Network(self.checkpoint.tensors).to(device) if method == "plain" else None
        )

    def mine(self, frame_pairs: int, proposals: int) -> None:
        boxes = self.scene.boxes(proposals)
        pairs = [FramePair(2 * index, 2 * index + 1, boxes) for index in range(frame_pairs)]
        if self.plain is None:
            settings = self.recipe.mining
            found = mine(self.checkpoint, pairs, self.scene.read, settings, device=self.device)
            assert len(found.kept) == frame_pairs * proposals, "some frame pairs were skipped"
            return
        for pair in pairs:
            first, second = map(self._frame, (pair.first, pair.second))
            plain.mine(self.plain, first, second, torch.tensor(boxes, device=self.device))

    def train(self, steps: int, pairs: int = 4 * BATCH) -> None:
        first, boxes = 2 * (np.arange(pairs) // 16), self.scene.boxes(pairs)
        if self.plain is None:
            score = np.ones(pairs, np.float32)
            train_round(
                self.checkpoint,
                Pairs(first, first + 1, boxes, boxes, boxes, score, score > 0),
                self.scene.read,
                self.recipe.training.override({"steps": steps, "batch": BATCH}),
                seed=0,
                round_index=0,
                round_count=1,
                device=self.device,
            )
            return
        # In its favour, the baseline cuts every batch from one pair of frames and augments nothing.
        frames, batch = [self._frame(0), self._frame(1)], self.scene.boxes(BATCH)
        optimiser = torch.optim.SGD(self.plain.parameters(), 1e-2, 0.9, weight_decay=5e-4)
        on_device = torch.tensor(batch, device=self.device)
        for _ in range(steps):
            plain.train_step(self.plain, optimiser, *(plain.crop(f, on_device) for f in frames))

    def _frame(self, number: int) -> torch.Tensor:
        return plain.as_frame(self.scene.frame(number), self.device)


def _timed(work: Callable[[], None]) -> float:
    def now() -> float:
        if torch.cuda.is_initialized():
            torch.cuda.synchronize()
        return time.perf_counter()

    began = now()
    work()
    return now() - began
