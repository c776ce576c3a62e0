"""Reading a video, a folder of frames or a TIFF stack, one frame at a time."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator
from itertools import chain
from math import prod
from pathlib import Path
from typing import TYPE_CHECKING

from ultracker.media.facts import Facts, Frame, Numbered
from ultracker.media.files import IMAGE_SUFFIXES, STACK_SUFFIXES
from ultracker.media.folders import list_files, list_images
from ultracker.media.keyframes import KeyFrames
from ultracker.media.moments import Moment, stretch
from ultracker.media.pyav_decoder import Header
from ultracker.media.workers import thread_map
from ultracker.model.errors import InputError

if TYPE_CHECKING:
    from ultracker.media.sound import Sound
    from ultracker.media.stills import Stills

__all__ = ["VIDEO_SUFFIXES", "Facts", "Frame", "Video", "find_videos", "probe", "read_frames"]

VIDEO_SUFFIXES = frozenset(
    {".3g2", ".3gp", ".asf", ".avi", ".divx", ".dv", ".f4v", ".flv", ".m2t", ".m2ts", ".m4v"}
    | {".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".mxf", ".nut", ".ogm", ".ogv", ".qt"}
    | {".rm", ".rmvb", ".ts", ".vob", ".webm", ".wmv", ".wtv", ".apng", ".gif"}
    # Streams with no container, as cameras and encoders write them.
    | {".264", ".265", ".h264", ".h265", ".hevc", ".ivf", ".m1v", ".m2v", ".mjpeg", ".mjpg"}
    | {".obu", ".y4m"}
)
_HELD_PIXELS = 256 << 20  # while reading backwards: 400 MB of ordinary video
_FEWEST_HELD = 64  # frames for each seek, so that seeking costs little


class Video:
    """A clip on disk. Its frames are upright, with square pixels, all at the first one's size.

    Args:
        path: A video, a folder of frames or a TIFF stack. One that cannot be used is refused now.
        allow_truncated: Use what there is of a video that was cut short.
        threads: With several, each makes a picture or two ahead of the reader.
    """

    live = False  # as a `Stream` may be

    def __init__(self, path: Path, *, allow_truncated: bool = False, threads: int = 1) -> None:
        self.path, self.name, self._threads = path, str(path), threads
        self._header: Header | None = None
        self._decoder: KeyFrames | Stills
        self._paused: dict[Moment, Iterator[Numbered]] = {}  # where `frame_at` left off
        if path.is_dir() or (path.suffix.lower() in STACK_SUFFIXES and path.is_file()):
            from ultracker.media import stills  # which needs OpenCV

            self._decoder = stills.Stills.at(path)
            self.facts = self._decoder.facts
        else:
            self._header = Header.read(path, whole=not allow_truncated)
            self._decoder = KeyFrames(path, self._header, allow_truncated=allow_truncated)
            self.facts = self._header.facts

    def frames(self, start: Moment = 0, end: Moment | None = None) -> Generator[Frame]:
        """The frames from `start` to `end`, both included. A late start seeks."""
        return thread_map(Frame.of, self._forwards(start, end), threads=self._threads)

    def frames_backwards(self, start: int, end: int = 0) -> Generator[Frame]:
        """The frames from number `start` down to `end`, both included, in bounded memory."""
        return thread_map(Frame.of, self._backwards(start, end), threads=self._threads)

    def frame_at(self, moment: Moment) -> Frame:
        """The frame that has this number, or that is on screen at this time.

        Reading on from it next needs no second seek.
        """
        frames = self._forwards(moment, None)
        found = next(frames)
        self._paused = dict.fromkeys((moment, found[0]), chain([found], frames))
        return Frame.of(found)

    def sound(self) -> Sound | None:
        """The first sound track, if there is one."""
        from ultracker.media.sound import Sound

        return Sound.of_file(self.path, self._header.origin) if self._header else None

    def _forwards(self, start: Moment, end: Moment | None) -> Iterator[Numbered]:
        if isinstance(start, int) and start < 0:
            raise InputError(f"Cannot start at frame {start}: frames count from 0.")
        frames, self._paused = self._paused.get(start) or self._decoder.decode_from(start), {}
        return stretch(frames, start, end, fps=self.facts.fps, name=self.name)

    def _backwards(self, last: int, end: int) -> Iterator[Numbered]:
        """Video decodes only forwards, so hold what fits of the frames up to `last`, and repeat."""
        room = max(1, _HELD_PIXELS // prod(self.facts.size))
        while last >= end:
            frames = self._decoder.decode_from(max(end, last + 1 - min(room, _FEWEST_HELD)))
            held = deque(stretch(frames, end, last, fps=self.facts.fps, name=self.name), room)
            if not held or held[-1][0] < last:
                raise InputError(f"{self.name} does not reach frame {last}.")
            last -= len(held)
            while held:
                yield held.pop()


def probe(path: Path, *, allow_truncated: bool = False) -> Facts:
    """The facts of a video or a folder of frames. Quickly refuses one that cannot be used."""
    return Video(path, allow_truncated=allow_truncated).facts


def read_frames(
    path: str | Path,
    *,
    start: Moment = 0,
    end: Moment | None = None,
    allow_truncated: bool = False,
    threads: int = 1,
) -> Iterator[Frame]:
    """The frames of a `Video`. `start` and `end` are frame numbers or `timedelta`s."""
    video = Video(Path(path), allow_truncated=allow_truncated, threads=threads)
    yield from video.frames(start, end)


def find_videos(paths: Iterable[Path]) -> list[Path]:
    """`paths`, with each folder replaced by the clips in and below it, and no clip twice.

    Those are its video files or, if it has none, its folders of frames.
    """
    found: dict[Path, Path] = {}
    for path in paths:
        videos = _clips_in(path) if path.is_dir() else [path]
        if not videos:
            raise InputError(
                f"{path} holds no video file (such as .mp4, .mkv or .avi) and no frames."
            )
        for video in videos:
            found.setdefault(video.resolve(), video)
    return list(found.values())


def files_of(path: Path) -> list[Path]:
    """The image files that make up a folder of frames; none for a video."""
    return list_images(path) if path.is_dir() else []


def _clips_in(folder: Path) -> list[Path]:
    if videos := list_files(folder, VIDEO_SUFFIXES, deep=True):
        return videos
    if list_images(folder):
        return [folder]
    return list(dict.fromkeys(f.parent for f in list_files(folder, IMAGE_SUFFIXES, deep=True)))
