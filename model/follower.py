"""The tracking loop, for a batch of targets: look around the last box, move, learn."""

import torch
from torch import Tensor

from ultracker.model.boxes import around, centres
from ultracker.model.config import TrackerSettings
from ultracker.model.filters import PlainFilter, State
from ultracker.model.fourier import find_peaks
from ultracker.model.frames import Frames
from ultracker.model.networks import Network
from ultracker.model.traca.filters import TracaFilter
from ultracker.model.view import View

_FLAT_GREY_LEVELS = 3


class Follower:
    """Pure steps from one state to the next. Row i of `frames` is target i's frame."""

    def __init__(self, network: Network, settings: TrackerSettings, device: torch.device) -> None:
        self.settings = settings
        self.view = View(network, settings.view).to(device).eval()
        self.filter = (
            TracaFilter(settings.filter, self.view)
            if settings.filter.kind == "traca"
            else PlainFilter(settings.filter, self.view)
        )
        pyramid = settings.pyramid
        levels = torch.arange(pyramid.scales, device=device) - (pyramid.scales - 1) // 2
        self.zooms = pyramid.step**levels
        self.penalties = pyramid.penalty ** levels.abs()

    def start(self, frames: Frames, boxes: Tensor) -> State:
        """The state of targets first seen in (N, 4) boxes."""
        state = {
            "box": boxes,
            "first_size": boxes[:, 2:],
            "extent": self.view.extent(boxes),
            "confidence": torch.ones_like(boxes[:, 0]),
        }
        crops = self._crop(state, frames)
        state |= self._meet(state, crops)
        return state | self.filter.start(self._see(state, crops))

    def locate(self, state: State, frames: Frames) -> State:
        """The state with each target's box and confidence in its next frame."""
        count = len(state["box"])
        crops = self._crop(state, frames, self.zooms)
        responses = self.filter.respond(state, self._see(state, crops).unflatten(0, (count, -1)))
        maps = self.view.fourier.inverse(responses.flatten(0, 1), fine=True)
        heights, shifts = find_peaks(maps[:, 0])
        height, level = (heights.view(count, -1) * self.penalties).max(1)
        shift = shifts.view(count, -1, 2).take_along_dim(level[:, None, None], 1)[:, 0]

        size = state["box"][:, 2:] * self.zooms[level, None]
        centre = centres(state["box"]) + shift * size / state["extent"]
        limit, first = self.settings.size_limit, state["first_size"]
        size = size.clamp(first / limit, first * limit)
        box = around(centre.clamp(min=0).minimum(frames.sizes), size)

        # A blank crop, as in a fade to black, says nothing about where the target is.
        sample = crops[..., ::4, ::4].unflatten(0, (count, -1))[:, 0].flatten(2)
        visible = (sample.amax(2) - sample.amin(2)).amax(1) > _FLAT_GREY_LEVELS
        return state | {
            "box": box.where(visible[:, None], state["box"]),
            "confidence": height.clamp(0, 1) * visible,
        }

    def step(self, state: State, frames: Frames) -> State:
        """Locate each target, then learn how it looks now."""
        state = self.locate(state, frames)
        spectrum = self._see(state, self._crop(state, frames))
        return state | self.filter.learn(state, spectrum, state["confidence"] > 0)

    def _meet(self, state: State, crops: Tensor) -> State:
        """Whatever `_see` needs to know of each target, from its first crop."""
        return {}

    def _see(self, state: State, crops: Tensor) -> Tensor:
        """The spectra of the features of (N * K, 3, S, S) crops."""
        spectra: Tensor = self.view(crops)
        return spectra

    def _crop(self, state: State, frames: Frames, zooms: Tensor | None = None) -> Tensor:
        sizes = (state["box"][:, 2:] / state["extent"])[:, None]
        if zooms is not None:
            sizes = sizes * zooms[:, None]
        windows = around(centres(state["box"])[:, None], sizes)
        return frames.crop(windows, self.settings.view.pixels)
