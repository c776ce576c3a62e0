"""The default decoder: FFmpeg through PyAV, giving frames as a player shows them."""

import threading
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from itertools import chain, groupby, islice
from pathlib import Path

import av
import av.filter
import cv2
import numpy as np
from av.container import InputContainer
from av.video.frame import VideoFrame
from av.video.reformatter import VideoReformatter
from av.video.stream import VideoStream

from ultracker.media import hdr
from ultracker.media.container import ALLOW_TRUNCATED, declared_seconds, family, open_video
from ultracker.media.facts import Decoded, Facts, check_length, check_size
from ultracker.media.images import Size, fit, within
from ultracker.media.workers import cores
from ultracker.model.errors import InputError

_RUN_UP_SECONDS = 3  # open groups of pictures, and deinterlacing, need earlier frames
_MAX_BAD_PACKETS = 12  # in a row; players ride over a glitch, and so do we
_per_thread = threading.local()

Timed = tuple[float, VideoFrame]


def probe(path: Path) -> Facts:
    """The header's facts, and those that only the first frame gives."""
    with open_video(path) as (container, stream):
        codec = stream.codec_context
        check_size(path, (codec.width, codec.height))
        seconds = declared_seconds(container, stream)
        check_length(path, seconds or 0)
        frame = _first_frame(path, container, stream)
        view = _View.of(frame, stream)
        size = view.shown(frame)
        check_size(path, size)
        fps = float(stream.average_rate or stream.guessed_rate or 25)
        if family(container) not in {"mov", "matroska"}:
            fps = float(stream.guessed_rate or fps)  # their averages count fields or empty slots
        return Facts(
            *size,
            fps=fps,
            seconds=seconds,
            frames=round(seconds * fps) if seconds else None,
            codec=codec.codec.canonical_name,
            container=family(container),
            seekable=family(container) in {"mov", "matroska"} and seconds is not None,
            rotated=view.transpose or bool(view.flips),
            interlaced=frame.interlaced_frame,
            hdr=frame.color_trc in hdr.TRANSFERS,
        )


def decode(
    path: Path, facts: Facts, size: Size, *, start_seconds: float = 0, allow_truncated: bool = False
) -> Iterator[Decoded]:
    """Frames fitted to `size`, from `start_seconds` or somewhat before."""
    with open_video(path) as (container, stream):
        first = _first_frame(path, container, stream)
        view, origin = _View.of(first, stream), first.time or 0

    def read(seek_seconds: float) -> Iterator[Timed]:
        with open_video(path) as (container, stream):
            stream.codec_context.thread_type = "AUTO"
            stream.codec_context.thread_count = 1 if cores() == 1 else min(cores() + 1, 16)
            if seek_seconds > 0:
                _seek(container, stream, origin + seek_seconds)
            frames = _frames(path, container, stream, allow_truncated)
            yield from _timed(frames, facts, origin)

    timed = read(start_seconds - _RUN_UP_SECONDS if facts.seekable else 0)
    landed = next(timed, None)
    # A wrong index can put a seek past its target.
    timed = chain([landed], timed) if landed and landed[0] <= start_seconds else read(0)
    for seconds, frame in _deinterlaced(timed):
        check_length(path, seconds)
        check_size(path, (frame.width, frame.height))
        yield Decoded(seconds, partial(view.render, frame, size))


def detours(path: Path, starts: Iterable[float]) -> list[float]:
    """For each start, in seconds, how much of the film before it `decode` has to read."""
    with open_video(path) as (container, stream):
        origin = _first_frame(path, container, stream).time or 0

        def landing(start: float) -> float:
            with suppress(av.FFmpegError):
                _seek(container, stream, origin + start - _RUN_UP_SECONDS)
                for packet in islice(container.demux(stream), 1):
                    if packet.pts is not None:
                        landed = float(packet.pts * packet.time_base) - origin
                        return landed if landed <= start else 0
            return 0

        return [start - landing(start) for start in starts]


def _seek(container: InputContainer, stream: VideoStream, seconds: float) -> None:
    """To the last key frame before that time on the file's own clock."""
    if stream.time_base:
        container.seek(int(seconds / stream.time_base), stream=stream)


@dataclass(frozen=True)
class _View:
    """How stored pixels are to be shown."""

    pixel_aspect: float
    transpose: bool
    flips: tuple[int, ...]  # OpenCV's codes: 1 mirrors left and right, 0 top and bottom

    @classmethod
    def of(cls, frame: VideoFrame, stream: VideoStream) -> "_View":
        matrix = frame.side_data.get("DISPLAYMATRIX")
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5] if matrix else (1, 0, 0, 0, 1)
        transpose = bool(abs(b) > abs(a))
        signs = (b, c) if transpose else (d, a)
        flips = tuple(code for code, sign in enumerate(signs) if sign < 0)
        return cls(float(stream.sample_aspect_ratio or 1), transpose, flips)

    def shown(self, frame: VideoFrame) -> Size:
        return self._turned((max(1, round(frame.width * self.pixel_aspect)), frame.height))

    def render(self, frame: VideoFrame, size: Size) -> np.ndarray:
        image = _to_rgb(frame, self._turned(within(self.shown(frame), size)))
        if self.transpose:
            image = cv2.transpose(image)
        for code in self.flips:
            image = cv2.flip(image, code)
        return fit(np.ascontiguousarray(image), size)

    def _turned(self, size: Size) -> Size:
        return (size[1], size[0]) if self.transpose else size


def _to_rgb(frame: VideoFrame, size: Size) -> np.ndarray:
    # Setting a scaler up costs more than using it, and two threads cannot share one.
    if not hasattr(_per_thread, "scaler"):
        _per_thread.scaler = VideoReformatter()
    scaler: VideoReformatter = _per_thread.scaler
    is_hdr = frame.color_trc in hdr.TRANSFERS
    method = "AREA" if size[0] < frame.width else "BILINEAR"
    rgb = scaler.reformat(
        frame, *size, "rgb48le" if is_hdr else "rgb24", interpolation=method, threads=1
    ).to_ndarray()
    return hdr.tone_map(rgb, frame.color_trc) if is_hdr else rgb


def _first_frame(path: Path, container: InputContainer, stream: VideoStream) -> VideoFrame:
    for frame in _frames(path, container, stream, allow_truncated=True):
        return frame
    raise InputError(f"{path} holds no frame that can be decoded: it is truncated or damaged.")


def _frames(
    path: Path, container: InputContainer, stream: VideoStream, allow_truncated: bool
) -> Iterator[VideoFrame]:
    started, bad = False, 0
    try:
        for packet in container.demux(stream):
            try:
                frames = packet.decode()
            except av.FFmpegError:
                bad += started  # a recording may begin between key frames
                if bad > _MAX_BAD_PACKETS and not allow_truncated:
                    raise
                continue
            if frames:
                started, bad = True, 0
            yield from frames
    except av.FFmpegError as error:
        if not allow_truncated:
            raise InputError(
                f"{path} is damaged or truncated ({error.strerror}). {ALLOW_TRUNCATED}"
            ) from None


def _timed(frames: Iterable[VideoFrame], facts: Facts, origin: float) -> Iterator[Timed]:
    """Each frame with its time, on a clock that starts at 0 and never runs backwards."""
    seconds, previous = 0.0, None
    for index, frame in enumerate(frames):
        # AVI stores no presentation times, and FFmpeg's guesses are out of order.
        ticks = frame.dts if facts.container == "avi" else frame.pts
        stamp = None if ticks is None or not frame.time_base else float(ticks * frame.time_base)
        if facts.seekable and stamp is not None:
            seconds = max(seconds, stamp - origin)
        elif index:
            # Stamps restart or jump where broadcasts and DVD titles are joined.
            step = 0 if stamp is None or previous is None else stamp - previous
            seconds += step if 0 < step < 10 else 1 / facts.fps
        previous = stamp
        yield round(seconds, 6), frame


def _deinterlaced(timed: Iterable[Timed]) -> Iterator[Timed]:
    """One progressive frame for each frame, whether it came in two fields or whole."""

    def layout(item: Timed) -> tuple[int, int, str] | None:
        frame = item[1]
        return (frame.width, frame.height, frame.format.name) if frame.interlaced_frame else None

    for shape, run in groupby(timed, layout):
        if shape is None:
            yield from run
            continue
        graph = av.filter.Graph()
        source = graph.add_buffer(None, *shape, time_base=Fraction(1, 1000))
        filters = graph.add("bwdif", "mode=send_frame"), graph.add("buffersink")
        graph.link_nodes(source, *filters).configure()
        times: deque[float] = deque()
        for seconds, frame in chain(run, [(0, None)]):
            times.append(seconds)
            graph.vpush(frame)
            with suppress(av.BlockingIOError, av.EOFError):
                while True:
                    whole = graph.vpull()
                    yield times.popleft(), whole
