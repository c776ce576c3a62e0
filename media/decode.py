"""A film in one pass: scaled JPEG frames and grey thumbnails, a chunk at a time."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import cv2
import numpy as np

from ultracker.media import decord_decoder, pyav_decoder, stills
from ultracker.media.facts import Decoded, Facts
from ultracker.media.images import Size, shrunk
from ultracker.media.jpeg import to_jpeg
from ultracker.media.settings import DecodeSettings
from ultracker.media.video import probe
from ultracker.media.workers import thread_map
from ultracker.model.errors import InputError

DECODERS = {"pyav": pyav_decoder.decode, "decord": decord_decoder.decode}

_Packed = tuple[float, bytes, np.ndarray]  # seconds, JPEG, thumbnail


@dataclass(frozen=True)
class Chunk:
    """The N frames of one span of time; none, if a screencast stood still throughout."""

    number: int
    jpeg: np.ndarray  # uint8: the frames' JPEG files, end to end
    offsets: np.ndarray  # (N + 1,) int64: frame i is jpeg[offsets[i]:offsets[i + 1]]
    thumbnails: np.ndarray  # (N, h, w) uint8
    seconds: np.ndarray  # (N,) float64
    last: bool


def decode_chunks(
    path: Path, settings: DecodeSettings, *, first: int = 0, stop: int | None = None
) -> Iterator[Chunk]:
    """Chunks `first` up to `stop`, or to the film's end if that comes sooner.

    A frame's time decides its chunk, so a chunk has the same bytes wherever reading began.
    """
    facts = probe(path, allow_truncated=settings.allow_truncated)
    size = stored_size(facts, settings)
    decode = stills.decode if facts.container == stills.CONTAINER else DECODERS[settings.decoder]
    frames = decode(
        path,
        facts,
        size,
        start_seconds=first * settings.chunk_seconds,
        allow_truncated=settings.allow_truncated,
    )
    ended = True

    def number_at(seconds: float) -> int:
        return int(seconds / settings.chunk_seconds)

    def wanted() -> Iterator[Decoded]:
        nonlocal ended
        for frame in frames:
            if stop is not None and number_at(frame.seconds) >= stop:
                ended = False
                return
            if number_at(frame.seconds) >= first:
                yield frame

    number, held = first, list[_Packed]()
    for packed in thread_map(partial(_pack, settings=settings), wanted()):
        while number < number_at(packed[0]):
            yield _chunk(number, held, size, settings, last=False)
            number, held = number + 1, []
        held.append(packed)
    if ended and held:
        yield _chunk(number, held, size, settings, last=True)
    elif not ended and stop is not None:
        for rest in range(number, stop):
            yield _chunk(rest, held if rest == number else [], size, settings, last=False)


def stored_size(facts: Facts, settings: DecodeSettings) -> Size:
    """The size of every stored frame of this film."""
    return shrunk(facts.size, settings.size)


def chunk_count(facts: Facts, settings: DecodeSettings) -> int | None:
    """About how many chunks there will be; `Chunk.last` has the final word."""
    return math.ceil(facts.seconds / settings.chunk_seconds) if facts.seconds else None


def estimated_bytes(facts: Facts, settings: DecodeSettings) -> int:
    """Roughly the disk that the frames will take; 0 if the film's length is unknown."""
    bytes_per_pixel = 0.3 if settings.quality <= 90 else 0.7
    return int((facts.frames or 0) * math.prod(stored_size(facts, settings)) * bytes_per_pixel)


def library(settings: DecodeSettings) -> str:
    """The versions that decide the stored bytes."""
    package = "av" if settings.decoder == "pyav" else "decord"
    try:
        return f"{package} {version(package)}, opencv {cv2.__version__}"
    except PackageNotFoundError:
        raise InputError(decord_decoder.NOT_INSTALLED) from None


def _pack(frame: Decoded, settings: DecodeSettings) -> _Packed:
    image = frame.image()
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    width, height = _thumbnail_size((grey.shape[1], grey.shape[0]), settings)
    # Whole blocks average three times faster, at the cost of a sliver at two edges.
    blocks = grey[: height * settings.thumbnail_factor, : width * settings.thumbnail_factor]
    thumbnail = cv2.resize(blocks, (width, height), interpolation=cv2.INTER_AREA)
    return frame.seconds, to_jpeg(grey if settings.grey else image, settings.quality), thumbnail


def _thumbnail_size(size: Size, settings: DecodeSettings) -> Size:
    width, height = (max(8, side // settings.thumbnail_factor) for side in size)
    return width, height


def _chunk(
    number: int, frames: list[_Packed], size: Size, settings: DecodeSettings, *, last: bool
) -> Chunk:
    seconds, files, thumbnails = zip(*frames, strict=True) if frames else ((), (), ())
    width, height = _thumbnail_size(size, settings)
    return Chunk(
        number,
        jpeg=np.frombuffer(b"".join(files), np.uint8),
        offsets=np.cumsum([0, *map(len, files)], dtype=np.int64),
        thumbnails=np.array(thumbnails, np.uint8).reshape(-1, height, width),
        seconds=np.array(seconds, np.float64),
        last=last,
    )
