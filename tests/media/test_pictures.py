"""Drawing, writing video, and the rendered film and clips."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from ultracker.media import synthetic
from ultracker.media.decode import decode_chunks
from ultracker.media.draw import PALETTE, contact_sheet, draw_boxes
from ultracker.media.images import fit
from ultracker.media.settings import DecodeSettings, ShotSettings
from ultracker.media.shots import analyse
from ultracker.media.video import probe, read_frames
from ultracker.media.writer import VideoWriter

sizes = st.tuples(st.integers(1, 200), st.integers(1, 200))


@given(sizes, sizes)
def test_any_image_fits_any_size(shape, size):
    fitted = fit(np.full((*shape, 3), 255, np.uint8), size)
    assert fitted.shape == (size[1], size[0], 3)
    assert fitted.all(0).any() or fitted.all(1).any()


def test_boxes_are_drawn_on_a_copy_and_wild_ones_do_no_harm():
    image = np.zeros((40, 60, 3), np.uint8)
    drawn = draw_boxes(image, [[10, 5, 20, 10], [np.nan] * 4, [1e12, 0, 1e12, 5]])
    rows, columns = drawn.any(2).nonzero()
    assert (columns.min(), rows.min(), columns.max(), rows.max()) == (10, 5, 29, 14)
    assert tuple(drawn[5, 10]) == PALETTE[0] and not image.any()


def test_a_contact_sheet_runs_in_rows():
    images = [np.full((20, 40, 3), level, np.uint8) for level in range(5)]
    sheet = contact_sheet(images, columns=3, width=20)
    assert sheet[5::12, 10::22, 0].tolist() == [[0, 1, 2], [3, 4, 255]]


def test_written_video_is_what_browsers_play_and_keeps_its_colours(scene, tmp_path):
    path, frames = tmp_path / "a: b.mp4", scene(size=(161, 97))
    with VideoWriter(path, 30000 / 1001) as writer:
        for frame in frames:
            writer.write(frame)
    facts, data = probe(path), path.read_bytes()
    assert (facts.codec, facts.size, round(facts.fps, 2)) == ("h264", (162, 98), 29.97)
    assert data.index(b"moov") < data.index(b"mdat")
    read = np.stack([frame.image[:97, :161] for frame in read_frames(path)])
    assert np.abs(read.astype(int) - frames).mean() < 7


def test_the_rendered_film_is_repeatable_and_has_its_cuts(tmp_path):
    for name in ("a.mp4", "b.mp4"):
        synthetic.render_film(tmp_path / name, shots=3, frames=16)
    assert (tmp_path / "a.mp4").read_bytes() == (tmp_path / "b.mp4").read_bytes()
    (chunk,) = decode_chunks(tmp_path / "a.mp4", DecodeSettings())
    shots = analyse([chunk.thumbnails], chunk.seconds, ShotSettings()).shots()
    assert shots[1:, 0].tolist() == [16, 32]


def test_a_rendered_box_is_the_extent_of_what_was_painted():
    actor = synthetic.Actor.random(np.random.default_rng(0), 20)
    actor.paint[:] = 255
    for time in range(20):
        canvas = np.zeros((240, 320, 3), np.float32)
        x, y, w, h = actor.draw(canvas, time)
        rows, columns = (canvas.max(2) > 127).nonzero()
        painted = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
        np.testing.assert_allclose(painted, (x, y, x + w, y + h), atol=1.5)


def test_clips_come_with_a_box_for_every_frame(tmp_path):
    for path in synthetic.render_clips(tmp_path, count=2, frames=6):
        assert np.loadtxt(path.with_suffix(".txt"), delimiter=",").shape == (6, 4)
        assert len(list(read_frames(path))) == 6
