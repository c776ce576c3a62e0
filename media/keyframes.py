"""Seeking in a video without losing count of its frames.

A frame's number cannot be had from its time, as the frame rate may vary. But most codecs keep one
frame in each packet, and packets can be counted without decoding them.
"""

from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain, dropwhile, islice, takewhile
from pathlib import Path
from typing import NamedTuple

import av
from av.packet import Packet
from av.video.stream import VideoStream

from ultracker.media.container import open_video
from ultracker.media.facts import Numbered
from ultracker.media.moments import Moment, is_after
from ultracker.media.packets import MAX_STEP_SECONDS, frames_of, timed, use_all_cores
from ultracker.media.pyav_decoder import Header

# Not VP8, which has hidden frames, nor Theora, which has empty ones.
_ONE_FRAME_A_PACKET = {"av1", "ffv1", "h264", "hevc", "mpeg2video", "mpeg4", "vp9"}
_EMPTY_MPEG4_BYTES = 8  # Xvid's placeholders, which give no frame
_REORDERED = 18  # more frames than any codec stores out of order
_CHECKED = 4  # frames decoded to see that packets are frames


class _Key(NamedTuple):
    packets_before: int
    ticks: int  # when it is decoded
    position: int | None  # in the file


@dataclass(frozen=True)
class _Landing:
    """A place to decode from: the number and time of its first frame, and the packets from it."""

    index: int
    seconds: float
    packets: Iterator[Packet[VideoStream]]
    pts: int | None = None  # frames before this depend on packets that were passed over


class KeyFrames:
    """The key frames of one file, found as far into it as they are needed."""

    def __init__(self, path: Path, header: Header, *, allow_truncated: bool) -> None:
        self._path, self._header, self._allow_truncated = path, header, allow_truncated
        self._found: list[_Key] = []
        self._search = self._find()
        self._seconds: Callable[[int], float] = float
        self._unshown = 0  # packets at the start that give no frame
        self._run_up = int(header.facts.interlaced)  # deinterlacing needs the frame before

    def decode_from(self, moment: Moment) -> Iterator[Numbered]:
        """Frames from `moment` or somewhat before."""
        header = self._header
        with self._land(moment) as landing:
            frames = header.frames(landing.packets, allow_truncated=self._allow_truncated)
            if (pts := landing.pts) is not None:
                frames = dropwhile(lambda frame: frame.pts is not None and frame.pts < pts, frames)
            clocked = timed(frames, header.facts, header.origin, landing.seconds)
            pictures = header.pictures(clocked, header.facts.size)
            run_up = self._run_up if landing.index else 0
            yield from islice(enumerate(pictures, landing.index), run_up, None)

    @contextmanager
    def _land(self, moment: Moment) -> Generator[_Landing]:
        """Open the file at the last key frame up to `moment`, or failing that at its start."""
        for key in self._candidates(moment):
            with open_video(self._path) as (container, stream):
                use_all_cores(stream)
                landing = None
                with suppress(av.FFmpegError):
                    container.seek(key.ticks, stream=stream)
                    landing = self._landing(key, container.demux(stream))
                if landing and not is_after(
                    landing.index + self._run_up,
                    landing.seconds + self._run_up / self._header.facts.fps,
                    moment,
                ):
                    yield landing
                    return
        with open_video(self._path) as (container, stream):
            use_all_cores(stream)
            yield _Landing(0, 0, container.demux(stream))

    def _candidates(self, moment: Moment) -> list[_Key]:
        """A few key frames, the nearest first: only landing tells if one is shown too late."""

        def is_late(key: _Key) -> bool:
            return is_after(key.packets_before - self._unshown, self._seconds(key.ticks), moment)

        if not moment:
            return []
        while not (self._found and is_late(self._found[-1])) and (key := next(self._search, None)):
            self._found.append(key)
        return list(islice(dropwhile(is_late, reversed(self._found)), 3))

    def _landing(self, key: _Key, packets: Iterator[Packet[VideoStream]]) -> _Landing | None:
        assert key.position is not None
        position = key.position
        packets = dropwhile(lambda packet: (packet.pos or 0) < position, packets)
        head = list(islice(packets, _REORDERED))
        if not head or head[0].pos != position or (pts := head[0].pts) is None:
            return None
        # In an open group of pictures, some frames are stored after the key and shown before it.
        leading = sum(
            each.pts is not None and each.pts < pts and not each.is_discard for each in head
        )
        index = key.packets_before + leading - self._unshown
        return _Landing(index, self._seconds(pts), chain(head, packets), pts)

    def _find(self) -> Generator[_Key]:
        if not self._packets_are_frames():
            return
        facts, previous = self._header.facts, _Key(0, 0, -1)
        for count, (ticks, position, is_key, size) in enumerate(self._stored_frames()):
            jumps = not 0 <= self._seconds(ticks) - self._seconds(previous.ticks) < MAX_STEP_SECONDS
            if (count and jumps and not facts.seekable) or (
                facts.codec == "mpeg4" and size <= _EMPTY_MPEG4_BYTES
            ):
                return  # from here on, only decoding keeps count
            previous = _Key(count, ticks, position)
            if is_key and position is not None and count > self._unshown:
                yield previous

    def _stored_frames(self) -> Iterator[tuple[int, int | None, bool, int]]:
        """For each packet that is shown: its time, its position, if it is a key, and its size."""
        with open_video(self._path) as (container, stream), suppress(av.FFmpegError):
            entries = stream.index_entries
            if self._header.facts.container == "mov" and len(entries) >= stream.frames > 0:
                for entry in entries:  # which spares reading the file
                    if not entry.is_discard:
                        yield entry.timestamp, entry.pos, entry.is_keyframe, entry.size
                return
            for packet in takewhile(lambda packet: packet.size, container.demux(stream)):
                ticks = packet.pts if packet.dts is None else packet.dts
                if ticks is None:
                    return
                if not packet.is_discard:
                    yield ticks, packet.pos, packet.is_keyframe, packet.size

    def _packets_are_frames(self) -> bool:
        """Try it on the first few: a recording may have a packet for each field, or no stamps."""
        with open_video(self._path) as (container, stream):
            codec, base = stream.codec_context, stream.time_base
            if not (codec.codec.intra_only or self._header.facts.codec in _ONE_FRAME_A_PACKET):
                return False
            if not base or (self._header.facts.container == "avi" and codec.has_b_frames):
                return False  # AVI does not say when a frame is shown
            self._seconds = lambda ticks: float(ticks * base) - self._header.origin
            stamps: list[int | None] = []

            def noted() -> Iterator[Packet[VideoStream]]:
                for packet in container.demux(stream):
                    stamps.extend([packet.pts] if packet.size and not packet.is_discard else [])
                    yield packet

            packets = noted()
            shown = [f.pts for f in islice(frames_of(packets, allow_truncated=True), _CHECKED)]
        if None in stamps or not shown or shown[0] not in stamps:
            return False
        ordered = sorted(stamp or 0 for stamp in stamps)
        self._unshown = ordered.index(shown[0] or 0)
        return ordered[self._unshown :][: len(shown)] == shown
