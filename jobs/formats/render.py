"""The clip with its boxes drawn on it, at the source's frame times and with its sound."""

from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np

from ultracker.jobs.formats.base import Job, Publish, Writer
from ultracker.jobs.rows import Step
from ultracker.media.draw import PALETTE, draw_boxes
from ultracker.media.sound import Sound
from ultracker.media.workers import Background
from ultracker.media.writer import VideoWriter

LOST_COLOUR = (150, 150, 150)


class RenderWriter(Writer):
    """Draws and encodes on another thread."""

    needs_pictures = True

    def __init__(self, job: Job, path: Path, sound: Sound | None) -> None:
        self._labels, self._draft = job.labels, job.draft(path)
        self._colours = {t: PALETTE[place % len(PALETTE)] for place, t in enumerate(job.labels)}
        self._film = VideoWriter(self._draft.aside, job.facts.fps, sound=sound, quick=True)
        self._encoding = Background()
        self._open = ExitStack()
        self._open.callback(self._film.close)
        self._open.callback(self._encoding.close)

    def write(self, step: Step) -> None:
        self._encoding.submit(partial(self._encode, step))

    def finish(self, publish: Publish, *, more: bool) -> None:
        self.close()
        publish(self._draft)

    def close(self) -> None:
        self._open.close()

    def _encode(self, step: Step) -> None:
        self._film.write(self._drawn(step), step.seconds)

    def _drawn(self, step: Step) -> np.ndarray:
        """The frame with each target's box, id and label on it, in grey while it is lost."""
        assert step.image is not None
        captions = ((row.target, self._labels[row.target], "lost" * row.lost) for row in step.rows)
        return draw_boxes(
            step.image,
            [row.box for row in step.rows],
            colours=[LOST_COLOUR if row.lost else self._colours[row.target] for row in step.rows],
            labels=[" ".join(filter(None, words)) for words in captions],
        )
