"""A sheet of the head's composed pairs, with the boxes that it drew."""

from math import isqrt

import numpy as np

from ultracker.media.draw import PALETTE
from ultracker.storage.artifacts import Artifact, Facts
from ultracker.storage.tables import read_table
from ultracker.tasks.files import COMPOSED
from ultracker.tasks.sheets import Cell, Mark, save_sheet
from ultracker.tasks.stage import Job, stage

TRUE, DRAWN = PALETTE[:2]


@stage("pictures")
def draw_composed(job: Job, *, head: Artifact) -> Facts:
    table, cells = read_table(head.folder / COMPOSED), []
    side = isqrt(table["pixels"].shape[1] // 6)

    def mark(edges: np.ndarray, colour: tuple[int, int, int]) -> Mark:
        near, far = np.split((edges + 1) * side / 2, 2)
        return Mark(np.concatenate([near, far - near]), colour)

    for row, (template, search) in enumerate(table["pixels"].reshape(-1, 2, side, side, 3)):
        cells.append(
            Cell(template, f"template {row + 1}", [mark(np.array([-0.5, -0.5, 0.5, 0.5]), TRUE)])
        )
        present = table["present"][row]
        marks = (
            [mark(table["edges"][row], TRUE), mark(table["drawn"][row], DRAWN)] if present else []
        )
        cells.append(
            Cell(
                search,
                f"{'there' if present else 'gone'}; seen {table['presence'][row]:.0%}",
                marks,
            )
        )
    save_sheet(
        job.folder / "composed.jpg",
        cells,
        columns=4,
        legend={"true box": TRUE, "the head's": DRAWN},
    )
    return {}
