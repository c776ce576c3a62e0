"""The tracking loop, for a batch of targets: look around the last box, move, learn."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from math import log

import torch
from torch import Tensor
from torch.nn import functional

from ultracker.model.boxes import around, centres
from ultracker.model.config import PlainFilterSettings, TrackerSettings
from ultracker.model.devices import batch_size
from ultracker.model.filters import Filter, PlainFilter, State
from ultracker.model.fourier import find_peaks
from ultracker.model.frames import Frames
from ultracker.model.networks import Network
from ultracker.model.view import View

_FLAT_GREY_LEVELS = 3
_NOISY_SLOPE = 0.15  # of the peak against the size, both logarithmic; a gentler one is ignored

Look = dict[str, Tensor]
"""What is made of each of M crops: (M, C, h, w) `features`, and whatever a subclass adds."""


@dataclass(frozen=True)
class Sighting:
    """What a search at K zooms saw of N targets, and the best match."""

    look: Look
    spectra: Tensor
    """(N, K, ...)."""
    level: Tensor
    """(N,) index of the best zoom."""
    shift: Tensor
    """(N, 2) place of the target at that zoom."""
    peak: Tensor
    box: Tensor
    visible: Tensor
    """(N,) false for a blank crop, as in a fade to black, which says nothing of the target."""


class Follower(ABC):
    """Pure steps from one state to the next. Row i of `frames` is target i's frame."""

    filter: Filter
    batch: int
    """How many targets to take at once on this device."""

    def __init__(self, network: Network, settings: TrackerSettings, device: torch.device) -> None:
        self.settings = settings
        self.view = View(network, settings.view).to(device).eval()
        pyramid = settings.pyramid
        self.unzoomed = (pyramid.scales - 1) // 2
        levels = torch.arange(pyramid.scales, device=device) - self.unzoomed
        self.zooms = pyramid.step**levels
        self.penalties = pyramid.penalty ** levels.abs()
        self.crops_each = 1 if pyramid.one_crop else pyramid.scales
        self.target_bytes = self.view.feature_bytes * self.crops_each
        self.batch = batch_size(device, self.target_bytes)
        stretches = self.zooms.tolist() if pyramid.one_crop else []
        self._zoomed = [self.view.zoomed(zoom).to(device) for zoom in stretches]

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
        return state | self.filter.start(self._spectrum(state, crops), state["extent"])

    @abstractmethod
    def step(self, state: State, frames: Frames) -> State:
        """Locate each target in its next frame, and learn how it looks now."""

    def _search(self, state: State, frames: Frames, levels: slice = slice(None)) -> Sighting:
        count, zooms = len(state["box"]), self.zooms[levels]
        one_crop = self.settings.pyramid.one_crop
        crops = self._crop(state, frames, None if one_crop else zooms)
        look = self._look(state, crops)
        if one_crop:
            spectra = torch.stack([each(look["features"]) for each in self._zoomed[levels]], 1)
        else:
            spectra = self.view.windowed(look["features"]).unflatten(0, (count, -1))
        peaks, shifts = find_peaks(self._score(state, look, self.filter.respond(state, spectra)))
        peaks = peaks.view(count, -1)
        peak, level = (peaks * self.penalties[levels]).max(1)
        shift = shifts.view(count, -1, 2).take_along_dim(level[:, None, None], 1)[:, 0]

        size = state["box"][:, 2:] * zooms[level, None]
        centre = centres(state["box"]) + shift * size / state["extent"]
        if self.settings.pyramid.glide and len(zooms) > 1:
            size = state["box"][:, 2:] * self._glide(peaks)[:, None]
        limit, first = self.settings.size_limit, state["first_size"]
        size = size.clamp(first / limit, first * limit)
        box = around(centre.clamp(min=0).minimum(frames.sizes), size)

        sample = crops[:: len(crops) // count, :, ::4, ::4].contiguous().flatten(2)
        visible = (sample.amax(2) - sample.amin(2)).amax(1) > _FLAT_GREY_LEVELS
        return Sighting(look, spectra, level, shift, peak, box, visible)

    def _glide(self, peaks: Tensor) -> Tensor:
        """(N,) factors of growth, from the (N, K) peaks at every zoom."""
        pyramid = self.settings.pyramid
        rise = (peaks[:, -1] - peaks[:, 0]) / peaks[:, self.unzoomed].clamp(min=0.05)
        span = (pyramid.scales - 1) * log(pyramid.step)
        slope = functional.softshrink(rise / max(span, 1e-6) + pyramid.lean, _NOISY_SLOPE)
        return (pyramid.glide * slope).clamp(-span * 0.6, span * 0.6).exp()

    def _centred(self, found: Sighting) -> Tensor:
        """The best zoom's spectrum, moved to centre the target: it saves a network pass."""
        rows = torch.arange(len(found.level), device=found.level.device)
        return self.view.fourier.shifted(found.spectra[rows, found.level], -found.shift)

    def _score(self, state: State, look: Look, responses: Tensor) -> Tensor:
        """(N * K, S, S) scores for each shift, from the filter's (N, K, ...) response spectra."""
        return self.view.fourier.inverse(responses.flatten(0, 1), fine=True)[:, 0]

    def _meet(self, state: State, crops: Tensor) -> State:
        """Whatever else a subclass remembers of each target, from its first crop."""
        return {}

    def _look(self, state: State, crops: Tensor) -> Look:
        """At (M, 3, S, S) crops, equally many of each target."""
        return {"features": self.view.network.quickly(crops)}

    def _spectrum(self, state: State, crops: Tensor) -> Tensor:
        spectrum: Tensor = self.view.windowed(self._look(state, crops)["features"])
        return spectrum

    def _crop(self, state: State, frames: Frames, zooms: Tensor | None = None) -> Tensor:
        sizes = (state["box"][:, 2:] / state["extent"])[:, None]
        if zooms is not None:
            sizes = sizes * zooms[:, None]
        windows = around(centres(state["box"])[:, None], sizes)
        return frames.crop(windows, self.settings.view.pixels)


class PlainFollower(Follower):
    """The paper's tracker, which also mines pairs for every recipe."""

    def __init__(self, network: Network, settings: TrackerSettings, device: torch.device) -> None:
        super().__init__(network, settings, device)
        assert isinstance(settings.filter, PlainFilterSettings)
        self.filter = PlainFilter(settings.filter, self.view)

    def locate(self, state: State, frames: Frames) -> State:
        """The state with each target's box and confidence in its next frame."""
        found = self._search(state, frames)
        return state | {
            "box": found.box.where(found.visible[:, None], state["box"]),
            "confidence": found.peak.clamp(0, 1) * found.visible,
        }

    def step(self, state: State, frames: Frames) -> State:
        state = self.locate(state, frames)
        spectrum = self._spectrum(state, self._crop(state, frames))
        return state | self.filter.learn(state, spectrum, state["confidence"] > 0)
