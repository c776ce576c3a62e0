"""One labelled target of a data set, and its frames."""

from collections.abc import Generator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ultracker.evaluation.regions import has_area
from ultracker.media import video
from ultracker.media.images import Size
from ultracker.media.stills import Stills
from ultracker.model.errors import InputError

# The number that each layout's files give to the frame's first pixel.
ORIGINS = {"plain": 1, "otb": 1, "lasot": 1, "tc128": 1, "uav123": 1}
ORIGINS |= {"got10k": 0, "trackingnet": 0, "vot": 0}


@dataclass(frozen=True)
class Target:
    name: str
    layout: str
    truth: np.ndarray  # (N, 4) boxes or (N, 8) polygons, 0-based; NaN where it is absent
    truth_file: Path
    video: Path | None = None
    images: tuple[Path, ...] = ()  # only those that the labels cover
    size: Size | None = None  # where the labels state it

    @property
    def origin(self) -> int:
        return ORIGINS[self.layout]

    @property
    def startable(self) -> np.ndarray:
        """(N,) the frames whose label can start a tracker."""
        return has_area(self.truth)

    @property
    def start(self) -> int:
        """The frame of the first label, where a tracker starts."""
        return int(self.startable.argmax())

    def frame_size(self) -> Size | None:
        """Width and height, if the labels or the frames are there to tell."""
        if self.size is None and self.images:
            return Stills(self.images).facts.size
        return self.size or (video.probe(self.video).size if self.video else None)

    def frames(self) -> Generator[np.ndarray]:
        """One RGB image for each row of the truth. The count is checked at the end."""
        if self.video is None:
            yield from (frame.image() for _, frame in Stills(self.images).decode_from(0))
            return
        count = 0
        for count, frame in enumerate(video.read_frames(self.video), 1):
            if count <= len(self.truth):
                yield frame.image
        check_rows(self.truth_file, len(self.truth), count, f"frames in {self.video}")


def check_rows(path: Path, rows: int, expected: int, what: str) -> None:
    if rows != expected:
        raise InputError(
            f"{path} has {rows} rows for the {expected} {what}. Each frame needs one row, with NaN"
            " where the target is absent; blank rows do not count."
        )
