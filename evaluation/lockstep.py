"""Running one batched tracker over several sequences, a frame of each at a time."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from itertools import islice

import numpy as np

from ultracker.evaluation.regions import as_boxes, pixel_overlap, present
from ultracker.evaluation.results import DECIMALS
from ultracker.evaluation.runs import Mark, Run
from ultracker.evaluation.targets import Target
from ultracker.evaluation.vot import RESTART_AFTER
from ultracker.media.images import size_of
from ultracker.media.workers import cores
from ultracker.model import MultiTracker, Result
from ultracker.model.errors import InputError
from ultracker.runtime.inputs import as_box, as_image


class _Lane:
    """One target's way through its sequence."""

    def __init__(self, target: Target, supervised: bool) -> None:
        count = len(target.truth)
        self.target, self.frames, self.index = target, target.frames(), -1
        self.regions, self.marks = np.full((count, 4), np.nan), np.full(count, Mark.SKIPPED)
        self.lost, self.seconds = np.zeros(count, bool), np.zeros(count)
        self.confidence = np.full(count, np.nan)
        self._supervised, self._labelled = supervised, present(target.truth)
        self._boxes = as_boxes(target.truth)
        self._resume_at: int | None = 0  # None while tracking

    def advance(self) -> np.ndarray | None:
        return next(self.frames, None)

    def first_frame(self) -> np.ndarray:
        """The frame of the first label, which must be one that a tracker can start from."""
        self.index = self.target.start
        image = next(islice(self.frames, self.index, None))
        try:
            as_box(self._boxes[self.index], as_image(image))
        except InputError as error:
            raise InputError(f"{self.target.truth_file} starts badly. {error}") from None
        return image

    def should_restart(self, image: np.ndarray) -> bool:
        if self._resume_at is None or self.index < self._resume_at:
            return False
        try:
            as_box(self._boxes[self.index], image)
        except InputError:  # the target is absent or out of view, so wait for it
            return False
        return True

    def start(self) -> np.ndarray:
        self.regions[self.index], self.marks[self.index] = self._boxes[self.index], Mark.START
        self._resume_at = None
        return np.asarray(self._boxes[self.index])

    def record(self, result: Result, image: np.ndarray, seconds: float) -> None:
        self.index += 1
        self.seconds[self.index] = seconds
        if self._resume_at is not None:
            return
        # Rounded as in the result files, so that scoring those gives the same figures.
        box, truth = np.round(result.box, DECIMALS), self.target.truth[self.index]
        judged = self._supervised and self._labelled[self.index]
        if judged and pixel_overlap(box, truth, size_of(image)) == 0:
            self.marks[self.index], self._resume_at = Mark.FAILURE, self.index + RESTART_AFTER
        else:
            self.regions[self.index], self.marks[self.index] = box, Mark.TRACKED
            self.lost[self.index] = result.lost
            self.confidence[self.index] = round(result.confidence, DECIMALS)

    def run(self) -> Run:
        return Run(self.regions, self.marks, self.lost, self.confidence, self.seconds)


def track(
    tracker: MultiTracker,
    targets: Sequence[Target],
    *,
    supervised: bool,
    advanced: Callable[[int], None] = lambda frames: None,
) -> list[Run]:
    """Track every target to its end. Two frames of each are in memory at a time."""
    lanes = active = [_Lane(target, supervised) for target in targets]
    with ExitStack() as stack:
        for lane in lanes:
            stack.enter_context(closing(lane.frames))
        readers = stack.enter_context(ThreadPoolExecutor(min(cores(), len(lanes))))
        images = list(readers.map(_Lane.first_frame, lanes))
        tracker.init(images, np.array([lane.start() for lane in lanes]))
        advanced(sum(lane.index + 1 for lane in lanes))
        ahead = readers.map(_Lane.advance, active)
        while going := [(place, image) for place, image in enumerate(ahead) if image is not None]:
            places, images = [place for place, _ in going], [image for _, image in going]
            if len(places) < len(active):
                tracker.keep(places)
                active = [active[place] for place in places]
            ahead = readers.map(_Lane.advance, active)  # decodes while the tracker works
            began = time.perf_counter()
            results = tracker.update(images)
            seconds = (time.perf_counter() - began) / len(active)
            for place, (lane, image, result) in enumerate(
                zip(active, images, results, strict=True)
            ):
                lane.record(result, image, seconds)
                if lane.should_restart(image):
                    tracker.restart(place, image, lane.start())
            advanced(len(active))
    return [lane.run() for lane in lanes]
