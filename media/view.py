"""From a decoded frame to the RGB picture that a player would show."""

import struct
import threading
from dataclasses import dataclass
from typing import Self

import numpy as np
from av.video.frame import VideoFrame
from av.video.reformatter import ColorTrc, VideoReformatter
from av.video.stream import VideoStream

from ultracker.media.images import Size, fit, within
from ultracker.runtime.levels import Levels

HDR_TRANSFERS = (ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67)  # PQ and HLG

# Colour matrices, as ITU-T H.273 numbers them. FFmpeg's scaler refuses all but these. Its
# command line reads the others as untagged, and so do we, unless one is a kind of BT.2020.
_UNTAGGED, _BT2020 = 2, 9
_KNOWN_MATRICES = {0, 1, _UNTAGGED, 4, 5, 6, 7, _BT2020}
_NEAREST_MATRIX = {10: _BT2020, 14: _BT2020}
_MEASURED_FORMATS = ("gray14", "gray16", "gray32", "grayf")  # a sensor's values, not a picture's

_per_thread = threading.local()


@dataclass(frozen=True)
class View:
    """How a video's stored pixels are to be shown."""

    pixel_aspect: float
    transpose: bool
    flips: tuple[int, ...]  # OpenCV's codes: 1 mirrors left and right, 0 top and bottom
    levels: Levels | None  # for deep grey video, such as a thermal camera's

    @classmethod
    def of(cls, first: VideoFrame, stream: VideoStream) -> Self:
        """The view that a stream's first frame calls for."""
        matrix = first.side_data.get("DISPLAYMATRIX")
        a, b, _, c, d = struct.unpack_from("5i", bytes(matrix)) if matrix else (1, 0, 0, 0, 1)
        transpose = abs(b) > abs(a)
        signs = (b, c) if transpose else (d, a)
        flips = tuple(code for code, sign in enumerate(signs) if sign < 0)
        measured = first.format.name.startswith(_MEASURED_FORMATS)
        levels = Levels.fit(_deep_grey(first, (first.width, first.height))) if measured else None
        return cls(float(stream.sample_aspect_ratio or 1), transpose, flips, levels)

    def shown(self, frame: VideoFrame) -> Size:
        """The frame's size when upright, with square pixels."""
        return self._turned((max(1, round(frame.width * self.pixel_aspect)), frame.height))

    def render(self, frame: VideoFrame, size: Size) -> np.ndarray:
        """The frame as RGB (H, W, 3), fitted to `size`."""
        image = self._to_rgb(frame, self._turned(within(self.shown(frame), size)))
        if self.transpose or self.flips:
            import cv2

            image = cv2.transpose(image) if self.transpose else image
            for code in self.flips:
                image = cv2.flip(image, code)
        return fit(np.ascontiguousarray(image), size)

    def _turned(self, size: Size) -> Size:
        return (size[1], size[0]) if self.transpose else size

    def _to_rgb(self, frame: VideoFrame, size: Size) -> np.ndarray:
        if self.levels:
            return np.dstack([self.levels(_deep_grey(frame, size))] * 3)
        if frame.color_trc in HDR_TRANSFERS:
            from ultracker.media.hdr import tone_map

            return tone_map(_converted(frame, size, "rgb48le"), frame.color_trc)
        return _converted(frame, size, "rgb24")


def _deep_grey(frame: VideoFrame, size: Size) -> np.ndarray:
    return _converted(frame, size, "grayf32le" if "f" in frame.format.name else "gray16le")


def _converted(frame: VideoFrame, size: Size, pixels: str) -> np.ndarray:
    # Setting a scaler up costs more than using it, and two threads cannot share one.
    if not hasattr(_per_thread, "scaler"):
        _per_thread.scaler = VideoReformatter()
    scaler: VideoReformatter = _per_thread.scaler
    if frame.colorspace not in _KNOWN_MATRICES:
        frame.colorspace = _NEAREST_MATRIX.get(frame.colorspace, _UNTAGGED)
    method = "AREA" if size[0] < frame.width else "BILINEAR"
    return scaler.reformat(frame, *size, pixels, interpolation=method, threads=1).to_ndarray()
