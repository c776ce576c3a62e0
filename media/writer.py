"""Writing video that browsers play: H.264 in MP4, 4:2:0, with the index first."""

from fractions import Fraction
from pathlib import Path
from typing import Self

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace


class VideoWriter:
    """Takes RGB frames of one size. Use it in a `with` block, which finishes the file."""

    def __init__(self, path: Path, fps: float) -> None:
        # The prefix keeps FFmpeg from reading a name with a colon as a URL.
        self._container = av.open(f"file:{path}", "w", "mp4", {"movflags": "+faststart"})
        rate = Fraction(fps).limit_denominator(1001)
        # With AVX-512, x264's own choice of routines gives other bytes at each run.
        options = {"crf": "20", "preset": "veryfast", "x264-params": "cpu-independent=1"}
        self._stream = self._container.add_stream("libx264", rate, options)
        codec = self._stream.codec_context
        codec.pix_fmt = "yuv420p"
        codec.colorspace = codec.color_primaries = codec.color_trc = Colorspace.ITU709
        codec.color_range = ColorRange.MPEG
        codec.thread_count = 2  # fixed, as the encoded bytes depend on it
        self._count = 0

    def write(self, image: np.ndarray) -> None:
        """Append one (H, W, 3) frame. An odd side gains a pixel, as 4:2:0 needs even ones."""
        height, width = image.shape[:2]
        image = np.pad(image, ((0, height % 2), (0, width % 2), (0, 0)), mode="edge")
        if self._count == 0:
            codec = self._stream.codec_context
            codec.height, codec.width = image.shape[:2]
        frame = av.VideoFrame.from_ndarray(image, "rgb24").reformat(
            format="yuv420p", dst_colorspace=Colorspace.ITU709, dst_color_range=ColorRange.MPEG
        )
        frame.pts = self._count
        self._count += 1
        self._container.mux(self._stream.encode(frame))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._container:
            if self._count:
                self._container.mux(self._stream.encode())
