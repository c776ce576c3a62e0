"""Reading a video, or a folder of frames, one frame at a time."""

from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ultracker.media import pyav_decoder
from ultracker.media.container import check_whole
from ultracker.media.facts import Decoded, Facts
from ultracker.media.folders import list_files, list_images, read_image
from ultracker.media.images import Size, size_of
from ultracker.media.workers import thread_map
from ultracker.model.errors import InputError

__all__ = ["VIDEO_SUFFIXES", "Facts", "Frame", "find_videos", "probe", "read_frames"]

FOLDER_FPS = 30.0  # a folder has no clock; this is the rate of most tracking benchmarks
VIDEO_SUFFIXES = frozenset(
    {".3gp", ".asf", ".avi", ".divx", ".dv", ".flv", ".m2ts", ".m2v", ".m4v", ".mkv", ".mov"}
    | {".mp4", ".mpeg", ".mpg", ".mts", ".mxf", ".ogv", ".ts", ".vob", ".webm", ".wmv", ".y4m"}
)


class Frame(NamedTuple):
    """One frame: its 0-based number, its time since the first, and its RGB (H, W, 3) pixels."""

    index: int  # type: ignore[assignment]
    seconds: float
    image: np.ndarray


def probe(path: Path, *, allow_truncated: bool = False) -> Facts:
    """The facts of a video or a folder of frames. Quickly refuses one that cannot be used."""
    if path.is_dir():
        images = _frame_files(path)
        count = len(images)
        width, height = size_of(read_image(images[0]))
        return Facts(width, height, FOLDER_FPS, count / FOLDER_FPS, count, "images", "folder", True)
    facts = pyav_decoder.probe(path)
    if not allow_truncated:
        check_whole(path)
    return facts


def read_frames(
    path: str | Path, *, start: int = 0, allow_truncated: bool = False, threads: int = 1
) -> Iterator[Frame]:
    """Frames from number `start` on: upright, with square pixels, all at the first one's size.

    With several `threads`, each makes a picture or two ahead of the reader.
    """
    path = Path(path)
    if start < 0:
        raise InputError(f"Cannot start at frame {start}: frames count from 0.")
    facts = probe(path, allow_truncated=allow_truncated)
    if path.is_dir():
        decoded = _from_folder(path, facts.size)
    else:
        decoded = pyav_decoder.decode(path, facts, facts.size, allow_truncated=allow_truncated)

    def wanted() -> Iterator[tuple[int, Decoded]]:
        count = 0
        for count, frame in enumerate(decoded, 1):
            if count > start:
                yield count - 1, frame
        if count <= start:
            raise InputError(f"Cannot start at frame {start}: {path} has frames 0 to {count - 1}.")

    def pictured(numbered: tuple[int, Decoded]) -> Frame:
        index, frame = numbered
        return Frame(index, frame.seconds, frame.image())

    yield from thread_map(pictured, wanted(), threads=threads)


def find_videos(paths: Iterable[Path]) -> list[Path]:
    """`paths`, with each folder replaced by the videos in and below it, and no file twice."""
    found: dict[Path, Path] = {}
    for path in paths:
        videos = list_files(path, VIDEO_SUFFIXES, deep=True) if path.is_dir() else [path]
        if not videos:
            raise InputError(f"{path} holds no video file (such as .mp4, .mkv or .avi).")
        for video in videos:
            found.setdefault(video.resolve(), video)
    return list(found.values())


def _frame_files(folder: Path) -> list[Path]:
    images = list_images(folder)
    if not images:
        below = next((child for child in sorted(folder.glob("*/")) if list_images(child)), None)
        hint = f" Did you mean {below}?" if below else ""
        raise InputError(f"{folder} holds no frames (such as .jpg or .png files).{hint}")
    return images


def _from_folder(folder: Path, size: Size) -> Iterator[Decoded]:
    def load(file: Path) -> np.ndarray:
        image = read_image(file)
        if size_of(image) != size:  # more often a stray picture than a camera that changed
            found, first = ("x".join(map(str, sides)) for sides in (size_of(image), size))
            raise InputError(f"{file} is {found}, but the folder's first frame is {first}.")
        return image

    for index, file in enumerate(_frame_files(folder)):
        yield Decoded(round(index / FOLDER_FPS, 6), partial(load, file))
