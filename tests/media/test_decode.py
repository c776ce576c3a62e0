"""The contract that both decoders keep, and the chunks that are built on it."""

import csv
from dataclasses import astuple
from itertools import pairwise

import numpy as np
import pytest

from ultracker.media.decode import chunk_count, decode_chunks, library
from ultracker.media.images import resize
from ultracker.media.jpeg import from_jpeg
from ultracker.media.settings import DecodeSettings
from ultracker.media.video import probe
from ultracker.model.errors import InputError


@pytest.fixture(params=["pyav", "decord"])
def settings(request):
    if request.param == "decord":
        pytest.importorskip("decord")
    return DecodeSettings(decoder=request.param, chunk_seconds=1)


def images_of(chunks):
    return np.stack([from_jpeg(c.jpeg[a:b]) for c in chunks for a, b in pairwise(c.offsets)])


def distance(a, b):
    assert a.shape == b.shape
    return np.abs(a.astype(int) - b).mean()


def assert_same(chunks, expected):
    np.testing.assert_equal([astuple(c) for c in chunks], [astuple(c) for c in expected])


@pytest.mark.parametrize("name", ["film.mp4", "l'été «1»: 映画 %d.mkv"])
def test_every_frame_comes_once_in_order(settings, encode, scene, name):
    frames = scene(count=25)
    path = encode(name, frames)
    chunks = list(decode_chunks(path, settings))
    assert [(c.number, len(c.seconds), c.last) for c in chunks] == [
        (0, 10, False),
        (1, 10, False),
        (2, 5, True),
    ]
    assert chunk_count(probe(path), settings) == 3
    assert distance(images_of(chunks), frames) < 6 < distance(frames[1:], frames[:-1])
    np.testing.assert_allclose(np.concatenate([c.seconds for c in chunks]), np.arange(25) / 10)
    assert chunks[0].thumbnails.shape == (10, 9, 16)
    assert settings.decoder.removeprefix("py") in library(settings)


@pytest.mark.parametrize("size", [(80, 48), (101, 61)])
def test_frames_are_scaled(settings, encode, scene, size):
    frames = scene(count=3)
    stored = images_of(decode_chunks(encode("a.mp4", frames), settings.override({"size": size[0]})))
    assert distance(stored[0], resize(frames[0], size)) < 12


def test_any_range_of_chunks_equals_the_unbroken_pass(settings, encode, scene):
    path = encode("film.mp4", scene(count=75), options={"x264-params": "open-gop=1"})
    whole = list(decode_chunks(path, settings))
    for first, stop in [(5, None), (0, 2), (4, 6), (7, 8), (7, 20), (9, None)]:
        assert_same(decode_chunks(path, settings, first=first, stop=stop), whole[first:stop])


def test_a_pause_leaves_empty_chunks(settings, encode, scene):
    path = encode("screen.mkv", scene(count=4), stamps=[0, 1, 42, 43], options={"bf": "0"})
    whole = list(decode_chunks(path, settings))
    assert [len(chunk.seconds) for chunk in whole] == [2, 0, 0, 0, 2]
    assert_same(decode_chunks(path, settings, first=1, stop=3), whole[1:3])


def test_grey_stores_three_equal_channels(settings, encode, scene):
    images = images_of(decode_chunks(encode("a.mp4", scene()), settings.override({"grey": True})))
    assert np.ptp(images, axis=-1).max() == 0 < images.std()


@pytest.mark.parametrize("name", ["film.ts", "film.avi", "film.h264"])
def test_containers_without_an_index_resume_too_but_decord_refuses_them(encode, scene, name):
    path, settings = encode(name, scene(count=60)), DecodeSettings(chunk_seconds=1)
    whole = list(decode_chunks(path, settings))
    assert len(images_of(whole)) == 60
    assert_same(decode_chunks(path, settings, first=2), whole[2:])
    with pytest.raises(InputError, match=r"decord is not reliable .* decoder=pyav"):
        next(decode_chunks(path, settings.override({"decoder": "decord"})))


def test_real_files_decode_to_the_count_that_ffmpeg_gives(shared_data):
    settings = DecodeSettings(size=64, allow_truncated=True)
    with (shared_data / "videos" / "expected.tsv").open() as table:
        for row in csv.DictReader(table, delimiter="\t"):
            path = shared_data / "videos" / row["file"]
            count = sum(len(chunk.seconds) for chunk in decode_chunks(path, settings))
            assert count == int(row["frames"]), path.name
            if "truncated" not in path.name:
                probe(path)
