"""Video that can be read only once, as it arrives: from a pipe, a camera or a URL."""

import errno
import threading
import time
from collections import deque
from collections.abc import Container, Generator, Iterator
from concurrent.futures import Future
from contextlib import suppress
from itertools import chain
from math import prod
from typing import cast

import av
from av.audio.frame import AudioFrame
from av.audio.stream import AudioStream
from av.container import InputContainer
from av.packet import Packet
from av.video.stream import VideoStream

from ultracker.media.addresses import Address
from ultracker.media.backlog import Backlog
from ultracker.media.connection import connect, reason
from ultracker.media.container import declared_seconds, family, slack_seconds, video_stream
from ultracker.media.facts import Frame, Numbered
from ultracker.media.moments import Moment, describe, is_after, opening, stretch
from ultracker.media.packets import frames_of, timed, use_all_cores
from ultracker.media.pyav_decoder import Header
from ultracker.media.sound import Sound, sound_in, sound_stream
from ultracker.model.errors import InputError

_WAITING_PIXELS = 64 << 20  # of a live stream: about a second of 1080p
_FEWEST_WAITING = 4  # frames
_HEARD_FRAMES = 4096  # of sound that waits for its pictures: over a minute


class Stream:
    """A stream, received and decoded on a thread of its own. Its frames are like a `Video`'s.

    Args:
        address: Where it comes from.
        live: Whether frames that the reader is late for are dropped. By default they are for a
            camera, and for a URL that states no length; never for a pipe.
        keep: The numbers of frames that are never dropped.
        listen: Whether `sound` will be asked for.
        allow_truncated: Take a stream that breaks off for one that has ended.
    """

    def __init__(
        self,
        address: Address,
        *,
        live: bool | None = None,
        keep: Container[int] = (),
        listen: bool = False,
        allow_truncated: bool = False,
    ) -> None:
        self.name, self.live = address.name, bool(live)
        self._address, self._asked_live, self._keep = address, live, keep
        self._listen, self._allow_truncated = listen, allow_truncated
        self._heard: deque[AudioFrame] = deque(maxlen=_HEARD_FRAMES)
        self._channels = 0
        self._reached_seconds = 0.0
        # Opening waits for bytes too, and within FFmpeg, where Ctrl-C would not be heard.
        opened: Future[tuple[Header, Backlog]] = Future()
        threading.Thread(target=self._receive, args=(opened,), daemon=True).start()
        self._header, self._backlog = opened.result()
        self.facts = self._header.facts
        self._unread: Iterator[Numbered] = iter(self._backlog)
        self._passed: tuple[int, float] = (0, 0)

    def frames(self, start: Moment = 0, end: Moment | None = None) -> Generator[Frame]:
        """The frames from `start` to `end`, both included. Dropped frames keep their numbers."""
        if is_after(*self._passed, start):
            raise InputError(f"A stream is read once, and {describe(start)} has already passed.")
        try:
            wanted = stretch(self._unread, start, end, fps=self.facts.fps, name=self.name)
            yield from map(Frame.of, wanted)
        finally:
            self._backlog.end()

    def frame_at(self, moment: Moment) -> Frame:
        """Wait for that frame. `frames` can still start at it."""
        taken = opening(self._unread, moment, fps=self.facts.fps, name=self.name)
        self._unread, frame = chain(taken, self._unread), Frame.of(taken[0])
        self._passed = frame.index, frame.seconds
        return frame

    def sound(self) -> Sound | None:
        """The first sound track, if there is one."""

        def read(_: float) -> Iterator[AudioFrame | None]:
            while True:
                yield self._heard.popleft() if self._heard else None

        return Sound(read, self._header.origin, self._channels) if self._channels else None

    def _receive(self, opened: Future[tuple[Header, Backlog]]) -> None:
        try:
            with connect(self._address) as container:
                self._decode(container, opened)
        except Exception as error:
            if isinstance(error, av.FFmpegError):
                error = InputError(f"The stream from {self.name} broke off: {reason(error)}.")
            if opened.done():
                opened.result()[1].end(error)
            else:
                opened.set_exception(error)

    def _decode(self, container: InputContainer, opened: Future[tuple[Header, Backlog]]) -> None:
        stream = video_stream(self.name, container)
        declared = declared_seconds(container, stream)
        has_length, kind = bool(declared or container.size), self._address.kind
        if self._asked_live is None:
            self.live = kind == "camera" or (kind == "url" and not has_length)
        if not self.live:
            use_all_cores(stream)
        packets = self._packets(container, stream, has_length)
        frames = frames_of(packets, allow_truncated=self._allow_truncated)
        first = None
        with suppress(av.InvalidDataError):
            first = next(frames, None)
        if first is None and family(container) == "mov":
            raise InputError(
                f"The MP4 from {self.name} has its index at its end, where a stream cannot look"
                " first. Give the file itself."
            )
        header = Header.of(self.name, container, stream, first)
        assert first is not None
        room = _WAITING_PIXELS // prod(header.facts.size) if self.live else 0
        backlog = Backlog(max(room, _FEWEST_WAITING), live=self.live, keep=self._keep)
        opened.set_result((header, backlog))

        clocked = timed(chain([first], frames), header.facts, header.origin)
        if self.live and container.format.flags & av.format.Flags.no_timestamps.value:
            began = time.monotonic()  # FFmpeg would guess 25 frames a second
            clocked = ((time.monotonic() - began, frame) for _, frame in clocked)
        for frame in enumerate(header.pictures(clocked, header.facts.size)):
            if not backlog.put(frame):
                return
        # The other formats state no length, or a wrong one when they are written to a pipe.
        promised = declared if family(container) in {"mov", "matroska"} else None
        is_short = promised and self._reached_seconds < promised - slack_seconds(stream)
        if is_short and not (self._allow_truncated or self.live):
            raise InputError(
                f"The stream from {self.name} broke off after {self._reached_seconds:.1f}"
                f" of its {promised:.1f} seconds."
            )
        backlog.end()

    def _packets(
        self, container: InputContainer, stream: VideoStream, has_length: bool
    ) -> Iterator[Packet[VideoStream]]:
        """The video's packets. Sound is put by, and the time reached is noted, on the way."""
        sound = sound_stream(container) if self._listen else None
        self._channels = sound.codec_context.channels if sound else 0
        try:
            for packet in container.demux():
                if packet.pts is not None:
                    ends = float((packet.pts + (packet.duration or 0)) * packet.time_base)
                    self._reached_seconds = max(self._reached_seconds, ends)
                if packet.stream is stream:
                    yield cast("Packet[VideoStream]", packet)
                elif packet.stream is sound:
                    self._heard += sound_in(cast("Packet[AudioStream]", packet))
        except av.FFmpegError as error:
            last = cast("Packet[VideoStream]", Packet())  # gets the decoder's last frames out
            last.stream, last.time_base = stream, stream.time_base
            yield last
            # A server that states no length ends by hanging up, which FFmpeg calls an error.
            if not (error.errno == errno.EIO and self._address.kind == "url" and not has_length):
                raise
