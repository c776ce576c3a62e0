"""The frames of several decoded films, numbered as one."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from ultracker.media.jpeg import from_jpeg
from ultracker.media.workers import thread_map
from ultracker.storage.artifacts import Artifact
from ultracker.storage.frames import StoredFilm


class Footage:
    def __init__(self, films: Sequence[Artifact]) -> None:
        self._firsts = np.cumsum([0, *(film.facts["frames"] for film in films)])
        self._film = lru_cache(maxsize=None)(lambda index: StoredFilm(films[index]))

    def frame(self, number: int) -> np.ndarray:
        """RGB (H, W, 3)."""
        index = int(np.searchsorted(self._firsts, number, side="right")) - 1
        return from_jpeg(self._film(index).jpeg(number - self._firsts[index]))

    def read(self, numbers: Sequence[int]) -> list[np.ndarray]:
        """What `ultracker.model` calls `ReadFrames`."""
        distinct = sorted(set(numbers))
        images = dict(zip(distinct, thread_map(self.frame, distinct), strict=True))
        return [images[number] for number in numbers]
