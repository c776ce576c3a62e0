"""Clips that are kept as images, and the less usual kinds of video."""

import random

import cv2
import numpy as np
import pytest

from ultracker.media.decode import decode_chunks
from ultracker.media.folders import list_images
from ultracker.media.settings import DecodeSettings
from ultracker.media.video import find_videos, probe, read_frames
from ultracker.model.errors import InputError


def images(path, **options):
    return np.stack([frame.image for frame in read_frames(path, **options)]).astype(int)


@pytest.mark.parametrize(
    "names",
    [
        ["t0.0", "t0.04", "t0.08", "t0.2", "t0.4", "t1", "t10.5"],
        ["1305031102.175304", "1305031102.211214", "1305031103.011000"],
        ["take1.1", "take1.2", "take1.9", "take1.10", "take1.11"],
        ["0,5", "0,75", "1,0"],
        ["f2", "f10", "f100"],
    ],
)
def test_frames_come_in_the_order_that_their_names_mean(tmp_path, names):
    for name in random.Random(0).sample(names, len(names)):
        (tmp_path / f"{name}.png").touch()
    assert [path.stem for path in list_images(tmp_path)] == names


@pytest.mark.parametrize(
    ("suffix", "deepen"),
    [
        ("png", lambda grey: (7700 + 2 * grey).astype(np.uint16)),
        ("tif", lambda grey: (4 * grey).astype(np.uint16)),
        ("tif", lambda grey: (grey / 255).astype(np.float32)),
    ],
)
def test_deep_frames_keep_their_contrast_under_one_mapping(scene, tmp_path, suffix, deepen):
    grey = scene(count=4)[..., 0].astype(int)
    grey[3, :20] = 255  # would darken the rest, if each frame had a mapping of its own
    for number, frame in enumerate(grey):
        cv2.imwrite(tmp_path / f"{number}.{suffix}", deepen(frame))
    found = images(tmp_path)[..., 1]
    assert np.ptp(found[0]) > 190 and np.corrcoef(found[0].ravel(), grey[0].ravel())[0, 1] > 0.99
    assert len(set(zip(grey.ravel(), found.ravel(), strict=True))) == len(np.unique(grey))
    assert (images(tmp_path, start=3)[0, ..., 1] == found[3]).all()


def test_each_page_of_a_stack_is_a_frame(scene, tmp_path):
    frames = scene()
    for name, pages in {"a.tif": frames[:5], "b.tif": frames[5:]}.items():
        cv2.imwritemulti(str(tmp_path / name), list(pages[..., ::-1]))
    assert (images(tmp_path) == frames).all()
    assert (images(tmp_path, start=7) == frames[7:]).all()
    assert (images(tmp_path / "a.tif") == frames[:5]).all()
    cv2.imwrite(tmp_path / "single.tif", frames[0])
    with pytest.raises(InputError, match="is an image"):
        probe(tmp_path / "single.tif")


@pytest.mark.parametrize("matrix", [8, 10, 14])
def test_a_rare_colour_tag_is_no_obstacle(encode, scene, matrix):
    def tag(stream):
        stream.codec_context.colorspace = matrix

    assert np.abs(images(encode("a.mp4", scene(), prepare=tag)) - scene()).mean() < 12


def test_training_finds_whatever_can_be_tracked(encode, scene, tmp_path):
    videos = [encode("a.gif", scene(), "gif", pixels="rgb8"), encode("b.h264", scene())]
    assert find_videos([tmp_path]) == videos
    folder = tmp_path / "set" / "frames"
    folder.mkdir(parents=True)
    for number, frame in enumerate(scene()):
        cv2.imwrite(folder / f"{number}.png", frame)
    assert find_videos([folder]) == find_videos([folder.parent]) == [folder]
    for path in (*videos, folder):
        assert sum(len(chunk.seconds) for chunk in decode_chunks(path, DecodeSettings())) == 12
