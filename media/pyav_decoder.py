"""The default decoder: FFmpeg through PyAV, giving frames as a player shows them."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Self

import av
from av.container import InputContainer
from av.packet import Packet
from av.video.frame import VideoFrame
from av.video.stream import VideoStream

from ultracker.media.container import (
    ALLOW_TRUNCATED,
    check_whole,
    declared_seconds,
    family,
    open_video,
)
from ultracker.media.facts import Decoded, Facts, check_length, check_size
from ultracker.media.images import Size
from ultracker.media.packets import Timed, deinterlaced, frames_of, timed, use_all_cores
from ultracker.media.view import HDR_TRANSFERS, View
from ultracker.model.errors import InputError

_RUN_UP_SECONDS = 3  # open groups of pictures, and deinterlacing, need earlier frames


@dataclass(frozen=True)
class Header:
    """What a video's header and its first frame tell."""

    name: Path | str
    facts: Facts
    view: View
    origin: float  # the first frame's time on the video's own clock

    @classmethod
    def read(cls, path: Path, *, whole: bool = False) -> Self:
        """The header of a file. One past a limit is refused; with `whole`, one cut short too."""
        with open_video(path) as (container, stream):
            check_size(path, (stream.codec_context.width, stream.codec_context.height))
            check_length(path, declared_seconds(container, stream) or 0)
            frames = frames_of(container.demux(stream), allow_truncated=True)
            header = cls.of(path, container, stream, next(frames, None))
            if whole:
                check_whole(path, container, stream)
            return header

    @classmethod
    def of(
        cls,
        name: Path | str,
        container: InputContainer,
        stream: VideoStream,
        first: VideoFrame | None,
    ) -> Self:
        """The header of an open video, given its first frame."""
        if first is None:
            raise InputError(
                f"{name} holds no frame that can be decoded: it is truncated or damaged."
            )
        view, seconds = View.of(first, stream), declared_seconds(container, stream)
        check_size(name, view.shown(first))
        indexed = family(container) in {"mov", "matroska"}
        fps = float(stream.average_rate or stream.guessed_rate or 25)
        if not indexed:
            fps = float(stream.guessed_rate or fps)  # their averages count fields or empty slots
        facts = Facts(
            *view.shown(first),
            fps=fps,
            seconds=seconds,
            frames=round(seconds * fps) if seconds else None,
            codec=stream.codec_context.codec.canonical_name,
            container=family(container),
            seekable=indexed and seconds is not None,
            rotated=view.transpose or bool(view.flips),
            interlaced=first.interlaced_frame,
            hdr=first.color_trc in HDR_TRANSFERS,
        )
        return cls(name, facts, view, first.time or 0)

    def frames(
        self, packets: Iterable[Packet[VideoStream]], *, allow_truncated: bool
    ) -> Iterator[VideoFrame]:
        """The frames in a file's `packets`."""
        try:
            yield from frames_of(packets, allow_truncated=allow_truncated)
        except av.FFmpegError as error:
            raise InputError(
                f"{self.name} is damaged or truncated ({error.strerror}). {ALLOW_TRUNCATED}"
            ) from None

    def pictures(self, frames: Iterable[Timed], size: Size) -> Iterator[Decoded]:
        """`frames`, ready to be made into pictures of `size`."""
        for seconds, frame in deinterlaced(frames):
            check_size(self.name, (frame.width, frame.height))
            yield Decoded(seconds, partial(self.view.render, frame, size))


def decode(
    path: Path, facts: Facts, size: Size, *, start_seconds: float = 0, allow_truncated: bool = False
) -> Iterator[Decoded]:
    """Frames fitted to `size`, from `start_seconds` or somewhat before."""
    header = Header.read(path)

    def read(seek_seconds: float) -> Iterator[Timed]:
        with open_video(path) as (container, stream):
            use_all_cores(stream)
            if seek_seconds > 0:
                _seek(container, stream, header.origin + seek_seconds)
            frames = header.frames(container.demux(stream), allow_truncated=allow_truncated)
            yield from timed(frames, facts, header.origin)

    frames = read(start_seconds - _RUN_UP_SECONDS if facts.seekable else 0)
    landed = next(frames, None)
    # A wrong index can put a seek past its target.
    frames = chain([landed], frames) if landed and landed[0] <= start_seconds else read(0)
    for frame in header.pictures(frames, size):
        check_length(path, frame.seconds)
        yield frame


def detours(path: Path, starts: Iterable[float]) -> list[float]:
    """For each start, in seconds, how much of the film before it `decode` has to read."""
    origin = Header.read(path).origin
    with open_video(path) as (container, stream):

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
