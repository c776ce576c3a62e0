"""Tracking through one video, and its results as CSV rows and as pictures."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from ultracker.evaluation.boxfile import TRACK_COLUMNS
from ultracker.media.draw import PALETTE, draw_boxes
from ultracker.media.video import Frame
from ultracker.model import MultiTracker, Result

LOST_COLOUR = (150, 150, 150)


def follow(
    tracker: MultiTracker, frames: Iterable[Frame], boxes: Sequence[Sequence[float]]
) -> Iterator[tuple[Frame, list[Result]]]:
    """Each frame with a result for each target. The first frame's results are `boxes`."""
    for count, frame in enumerate(frames):
        if count:
            yield frame, tracker.update(frame.image)
        else:
            tracker.init(frame.image, np.array(boxes))
            yield frame, [Result((x, y, w, h), 1.0, False) for x, y, w, h in boxes]


def csv_rows(frame: Frame, results: Sequence[Result], *, header: bool) -> str:
    rows = [",".join(TRACK_COLUMNS)] if header else []
    for target, result in enumerate(results):
        numbers = ",".join(f"{value:.3f}" for value in (*result.box, result.confidence))
        rows.append(f"{frame.index},{frame.seconds:.3f},{target},{numbers},{result.lost:d}")
    return "\n".join(rows) + "\n"


def drawn(frame: Frame, results: Sequence[Result]) -> np.ndarray:
    """The frame with each target's box and number on it, in grey while it is lost."""
    lost = list(enumerate(result.lost for result in results))
    return draw_boxes(
        frame.image,
        [result.box for result in results],
        colours=[LOST_COLOUR if gone else PALETTE[target % len(PALETTE)] for target, gone in lost],
        labels=[f"{target} lost" if gone else str(target) for target, gone in lost],
    )
