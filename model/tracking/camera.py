"""The camera part: how the whole picture moved since the last frame, and whether it was cut."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from ultracker.model.core.fourier import Fourier, Transform, correlate, energy
from ultracker.model.core.frames import Frames
from ultracker.model.core.peaks import find_peaks

_SIDE, _BAND = 60, 12
# Two thumbnails agree by 1 if one is the other moved, and by about 0.16 if they are unrelated.
_MOVED_ABOVE, _CUT_BELOW = 0.2, 0.32
_CUT_CHANGE = 20  # grey levels
_PAN_RATE, _PAN_FOLLOWED = 0.5, 0.7


class CameraState(NamedTuple):
    spectrum: Tensor
    """Of the last frame's thumbnail, at equal strength in every frequency."""
    layout: Tensor
    """(N, 3, 6, 6) its mean colours."""
    pan: Tensor
    """(N, 2) recent pixels a frame."""


class CameraMotion(NamedTuple):
    shift: Tensor
    """(N, 2) pixels by which the picture moved."""
    jolt: Tensor
    """The part of that beyond the pan in a target's velocity."""
    cut: Tensor
    """(N,) flags."""


class CameraModel:
    """Phase correlation of one thumbnail with the next."""

    def __init__(self, device: torch.device) -> None:
        self.windowed = Transform(_SIDE, _BAND, window=0.5).to(device)
        self.fourier = Fourier(_SIDE, _BAND).to(device)

    def start(self, frames: Frames) -> CameraState:
        whole = functional.pad(frames.bounds, (2, 0))[:, None]
        thumbnail = frames.glance(whole, _SIDE)
        red, green, blue = thumbnail.chunk(3, 1)
        grey = (red + green + blue) / 3  # onnxruntime is slow at a mean over channels
        spectrum = self.windowed(grey - grey.mean((2, 3), keepdim=True))
        phases = spectrum * torch.rsqrt(energy(spectrum) + _SIDE**2)
        return CameraState(
            phases, functional.avg_pool2d(thumbnail, _SIDE // 6), torch.zeros_like(frames.bounds)
        )

    def step(self, state: CameraState, frames: Frames) -> tuple[CameraState, CameraMotion]:
        now = self.start(frames)
        scores = self.fourier.inverse(correlate(state.spectrum, now.spectrum), fine=True)[:, 0]
        peak, shift = find_peaks(scores)
        agreement = peak * (_SIDE / (2 * _BAND + 1)) ** 2
        change = (now.layout - state.layout).abs().mean((1, 2, 3))
        cut = (agreement < _CUT_BELOW) & (change > _CUT_CHANGE)
        shift = shift * frames.bounds * ((agreement > _MOVED_ABOVE) & ~cut)[:, None]
        now = now._replace(pan=state.pan.lerp(shift, _PAN_RATE))
        return now, CameraMotion(shift, shift - _PAN_FOLLOWED * state.pan, cut)
