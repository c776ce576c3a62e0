from dataclasses import astuple, replace

import numpy as np
import pytest

from ultracker.media.decode import decode_chunks
from ultracker.media.settings import DecodeSettings
from ultracker.media.spans import decoder_count, divide
from ultracker.media.video import probe

SETTINGS = DecodeSettings(chunk_seconds=5)


@pytest.fixture
def film(encode):
    """A minute, with a key frame every so many frames."""
    noise = np.random.default_rng(0).integers(0, 255, (48, 64, 3), np.uint8)

    def make(name, key_every=8, **options):
        images = [np.roll(noise, number, 1) for number in range(600)]
        return encode(name, images, options={"g": str(key_every), "sc_threshold": "0", **options})

    return make


@pytest.mark.parametrize("name", ["film.mp4", "film.mkv"])
def test_spans_give_the_chunks_of_an_unbroken_pass(film, name):
    path = film(name, 45, **{"x264-params": "open-gop=1"})
    spans = divide(path, probe(path), SETTINGS, decoders=4)
    assert spans == [(0, 3), (3, 6), (6, 9), (9, None)]
    chunks = [c for a, b in spans for c in decode_chunks(path, SETTINGS, first=a, stop=b)]
    np.testing.assert_equal(
        *(list(map(astuple, c)) for c in (chunks, decode_chunks(path, SETTINGS)))
    )


def test_no_span_starts_far_from_a_key_frame(film):
    path = film("film.mp4", key_every=400)
    assert divide(path, probe(path), SETTINGS, decoders=3) == [(0, None)]


@pytest.mark.parametrize(
    ("name", "change"),
    [("film.ts", {}), ("film.mp4", {"allow_truncated": True}), ("film.mp4", {"decoder": "decord"})],
)
def test_a_film_that_must_be_read_in_order_is_one_span(film, name, change):
    path = film(name)
    assert divide(path, probe(path), SETTINGS.override(change), decoders=4) == [(0, None)]


def test_large_frames_get_fewer_decoders(film, monkeypatch):
    monkeypatch.setattr("ultracker.media.spans.cores", lambda: 16)
    facts = probe(film("film.mp4"))
    sizes = (1920, 1080), (3840, 2160), (8192, 8192)
    counts = [decoder_count(replace(facts, width=w, height=h), SETTINGS) for w, h in sizes]
    assert counts == [16, 10, 1]
