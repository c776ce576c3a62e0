"""Writing video that browsers play: H.264 in MP4, 4:2:0, with the index first."""

from fractions import Fraction
from math import ceil
from pathlib import Path
from typing import Self

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from ultracker.media.sound import Sound, SoundWriter
from ultracker.media.workers import cores

_TICKS_A_SECOND = 90_000  # at least; a frame lasts a whole number of ticks
_QUICK = {"crf": "22", "preset": "ultrafast"}
# With AVX-512, x264's own choice of routines gives other bytes at each run.
_REPEATABLE = {"crf": "20", "preset": "veryfast", "x264-params": "cpu-independent=1"}


class VideoWriter:
    """Takes RGB frames of one size. Use it in a `with` block, which finishes the file.

    Args:
        path: The file to write.
        fps: The frame rate, or its average if frames come with their times.
        sound: The sound of the video that the frames and their times come from.
        quick: Encode five times as fast, on all cores. Otherwise the file is smaller, and has the
            same bytes on any machine.
    """

    def __init__(
        self, path: Path, fps: float, *, sound: Sound | None = None, quick: bool = False
    ) -> None:
        # The prefix keeps FFmpeg from reading a name with a colon as a URL.
        self._container = av.open(f"file:{path}", "w", "mp4", {"movflags": "+faststart"})
        self._rate = Fraction(fps).limit_denominator(1001)
        options = _QUICK if quick else _REPEATABLE
        self._stream = self._container.add_stream("libx264", self._rate, options)
        numerator = self._rate.numerator
        self._tick = Fraction(1, numerator * ceil(_TICKS_A_SECOND / numerator))
        codec = self._stream.codec_context
        codec.pix_fmt, codec.time_base = "yuv420p", self._tick
        codec.colorspace = codec.color_primaries = codec.color_trc = Colorspace.ITU709
        codec.color_range = ColorRange.MPEG
        codec.thread_count = cores() if quick else 2  # the bytes depend on it
        self._scaler = VideoReformatter()
        self._sound = sound
        self._sound_writer: SoundWriter | None = None
        self._count, self._start_seconds, self._pts = 0, 0.0, -1

    def write(self, image: np.ndarray, seconds: float | None = None) -> None:
        """Append one (H, W, 3) frame. An odd side gains a pixel, as 4:2:0 needs even ones.

        `seconds` is the frame's time in its source. The new video starts at the first frame's.
        """
        height, width = image.shape[:2]
        if height % 2 or width % 2:
            image = np.pad(image, ((0, height % 2), (0, width % 2), (0, 0)), mode="edge")
        seconds = float(self._count / self._rate) if seconds is None else seconds
        if self._count == 0:
            self._begin(image, seconds)
        frame = self._scaler.reformat(
            av.VideoFrame.from_numpy_buffer(np.ascontiguousarray(image), "rgb24"),
            format="yuv420p",
            dst_colorspace=Colorspace.ITU709,
            dst_color_range=ColorRange.MPEG,
        )
        self._pts = max(self._pts + 1, round((seconds - self._start_seconds) / self._tick))
        frame.pts, frame.time_base = self._pts, self._tick
        self._count += 1
        self._mux(self._stream.encode(frame))
        self._write_sound()

    def close(self) -> None:
        """Finish the file."""
        with self._container:
            if self._count:
                self._mux(self._stream.encode())
            if self._sound_writer:
                self._write_sound()  # a stream's may have come late
                self._sound_writer.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _begin(self, image: np.ndarray, seconds: float) -> None:
        codec = self._stream.codec_context
        codec.height, codec.width = image.shape[:2]
        self._start_seconds = seconds
        if self._sound:
            self._sound_writer = SoundWriter(self._container, self._sound, seconds)

    def _write_sound(self) -> None:
        if self._sound_writer:
            self._sound_writer.write_until(float(self._pts * self._tick + 1 / self._rate))

    def _mux(self, packets: list[av.Packet[av.VideoStream]]) -> None:
        for packet in packets:
            packet.duration = round(1 / self._rate / self._tick)  # MP4 keeps only the last one's
            self._container.mux(packet)
