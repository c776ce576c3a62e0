"""What every recipe learns from: decoded films, and proposals on a pool of their frames."""

from dataclasses import dataclass

import numpy as np

from ultracker.storage.artifacts import Artifact
from ultracker.storage.tables import read_table
from ultracker.tasks.files import PROPOSALS


@dataclass(frozen=True)
class Material:
    films: list[Artifact]
    proposals: Artifact

    def starts(self) -> list[tuple[int, int, np.ndarray]]:
        """Each pool frame, the last frame of its shot, and its (P, 4) proposals, best first."""
        table = read_table(self.proposals.folder / PROPOSALS)
        frames, firsts = np.unique(table["frame"], return_index=True)
        boxes = np.split(table["box"], firsts[1:])
        return list(zip(frames.tolist(), table["last"][firsts].tolist(), boxes, strict=True))
