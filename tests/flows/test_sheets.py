"""Pictures must be legible at the width that Prefect's UI gives them."""

import numpy as np
import pytest
from PIL import Image

from ultracker.tasks.sheets import Cell, Mark, save_sheet

SHOWN_WIDTH = 584


@pytest.mark.parametrize("frame_width", [96, 640, 3840])
def test_boxes_and_captions_keep_their_size_whatever_the_frames(frame_width, tmp_path):
    frame = np.full((frame_width // 2, frame_width, 3), 128, np.uint8)
    box = Mark(np.array([0.25, 0.1, 0.5, 0.3]) * frame_width, (0, 255, 0))
    save_sheet(tmp_path / "sheet.jpg", [Cell(frame, "frame 12", [box])] * 2, columns=2)
    with Image.open(tmp_path / "sheet.jpg") as sheet:
        scale, grey = SHOWN_WIDTH / sheet.width, np.asarray(sheet.convert("L"), int)
    cell = grey[:, : grey.shape[1] // 2 - 10]

    in_frame = np.flatnonzero(abs(cell[:, -1] - 128) < 10)
    caption = np.flatnonzero((cell[: in_frame[0] - 1] < 128).any(1))
    assert len(caption) * scale >= 8
    across = np.flatnonzero(abs(cell[in_frame[len(in_frame) // 2]] - 128) > 15)
    left_edge = across[across < cell.shape[1] // 2]
    assert (np.ptp(left_edge) + 1) * scale >= 3
