"""A video's sound, carried into another video on the same clock."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Self

import av
import av.filter
from av.audio.frame import AudioFrame
from av.audio.stream import AudioStream
from av.container import InputContainer, OutputContainer
from av.packet import Packet

from ultracker.media.container import open_video
from ultracker.media.packets import MAX_STEP_SECONDS

_RATE = 48000
_CLOCK = Fraction(1, _RATE)
_RUN_UP_SECONDS = 1  # sound is stored a little before or after its pictures


@dataclass(frozen=True)
class Sound:
    """A sound track. Times are in seconds on the source's own clock."""

    read: Callable[[float], Iterator[AudioFrame | None]]
    """Its frames from about that time on; None whenever the next has not arrived yet."""
    origin: float
    """The time of the video's first frame."""
    channels: int

    @classmethod
    def of_file(cls, path: Path, origin: float) -> Self | None:
        """The first sound track of a video file, if it has one."""

        def read(seconds: float) -> Iterator[AudioFrame]:
            with open_video(path) as (container, _), suppress(av.FFmpegError):
                if seconds - origin > _RUN_UP_SECONDS:
                    with suppress(av.FFmpegError):
                        container.seek(int((seconds - _RUN_UP_SECONDS) * av.time_base))
                for packet in container.demux(container.streams.audio[number]):
                    yield from sound_in(packet)

        with open_video(path) as (container, _):
            if (stream := sound_stream(container)) is None:
                return None
            number = container.streams.audio.index(stream)
            return cls(read, origin, stream.codec_context.channels)


def sound_stream(container: InputContainer) -> AudioStream | None:
    """The first sound stream that can be decoded."""
    return next(
        (s for s in container.streams.audio if s.codec_context and s.codec_context.channels), None
    )


def sound_in(packet: Packet[AudioStream]) -> list[AudioFrame]:
    """The packet's frames. A damaged one has none, and becomes a moment of silence."""
    try:
        return packet.decode()
    except av.FFmpegError:
        return []


class SoundWriter:
    """Writes `sound` from `start_seconds` on as AAC, in step with the pictures."""

    def __init__(self, container: OutputContainer, sound: Sound, start_seconds: float) -> None:
        self._container = container
        self._layout = "mono" if sound.channels == 1 else "stereo"
        self._stream = container.add_stream("aac", _RATE, layout=self._layout)
        self._stream.codec_context.bit_rate = 160_000
        self._zero = sound.origin + start_seconds  # on the source's clock
        self._frames = sound.read(self._zero)
        self._reached: float | None = None  # seconds of the new video that have been read
        self._written = 0  # samples
        self._graph: av.filter.Graph | None = None
        self._shape: tuple[int, str, str] | None = None

    def write_until(self, seconds: float) -> None:
        """Write the sound up to that time in the new video."""
        while (self._reached or 0) < seconds and (frame := next(self._frames, None)):
            at = (self._reached or 0) if frame.time is None else frame.time - self._zero
            # Stamps restart or jump where broadcasts and DVD titles are joined.
            if self._reached is not None and not -0.5 < at - self._reached < MAX_STEP_SECONDS:
                self._zero, at = self._zero + at - self._reached, self._reached
            self._reached = at + frame.samples / frame.sample_rate
            if self._reached > 0:
                frame.pts, frame.time_base = round(at * _RATE), _CLOCK
                self._graph_for(frame).push(frame)
                self._drain()

    def close(self) -> None:
        """Write what the encoder still holds."""
        if self._graph:
            self._graph.push(None)
            self._drain()
        self._container.mux(self._stream.encode())

    def _graph_for(self, frame: AudioFrame) -> av.filter.Graph:
        """Filters that cut what comes before the start, and fill gaps with silence."""
        shape = frame.sample_rate, frame.format.name, frame.layout.name
        if self._graph is None or shape != self._shape:
            self._graph, self._shape = av.filter.Graph(), shape
            first = round(self._written * frame.sample_rate / _RATE)
            self._graph.link_nodes(
                self._graph.add_abuffer(None, *shape, time_base=_CLOCK),
                self._graph.add(
                    "aresample", f"{_RATE}:async=1:min_hard_comp=0.02:first_pts={first}"
                ),
                self._graph.add("aformat", f"sample_fmts=fltp:channel_layouts={self._layout}"),
                self._graph.add("abuffersink"),
            ).configure()
        return self._graph

    def _drain(self) -> None:
        assert self._graph
        with suppress(av.BlockingIOError, av.EOFError):
            while isinstance(frame := self._graph.pull(), AudioFrame):
                frame.pts, frame.time_base = self._written, _CLOCK
                self._written += frame.samples
                self._container.mux(self._stream.encode(frame))
