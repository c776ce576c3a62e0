"""Searching the window around a box: crop it, and read the best match from the responses."""

from typing import NamedTuple

import torch
from torch import Tensor

from ultracker.model.core.boxes import around
from ultracker.model.core.frames import Frames
from ultracker.model.core.peaks import find_peaks
from ultracker.model.core.view import View
from ultracker.model.tracking.box import BoxState
from ultracker.model.tracking.scale import ScalePyramid

EVERY_LEVEL = slice(None)
_FLAT_GREY_LEVELS = 3


class SearchResult(NamedTuple):
    """The best match for each of N targets."""

    box: Tensor
    """(N, 4)."""
    peak: Tensor
    """(N,) height of the response."""
    level: Tensor
    """(N,) index of the best zoom."""
    shift: Tensor
    """(N, 2) place of the target in the window at that zoom."""


class WindowSearch:
    def __init__(self, view: View, scale: ScalePyramid) -> None:
        self.view, self.scale = view, scale

    def crop(self, frames: Frames, target: BoxState, zooms: Tensor | None = None) -> Tensor:
        """(N * K, 3, S, S) crops of each target's window, at K zooms or as it is."""
        sizes = (target.size / target.extent)[:, None]
        if zooms is not None:
            sizes = sizes * zooms[:, None]
        cut = frames.glance if self.view.settings.nearest else frames.crop
        return cut(around(target.centre[:, None], sizes), self.view.settings.pixels)

    def scores(self, responses: Tensor) -> Tensor:
        """(N * K, S, S) scores for each shift, from (N, K, ...) one-channel spectra."""
        return self.view.fourier.inverse(responses.flatten(0, 1), fine=True)[:, 0]

    def best(
        self, scores: Tensor, target: BoxState, frames: Frames, levels: slice = EVERY_LEVEL
    ) -> SearchResult:
        """Where the scores of a search around `target` are highest."""
        zooms = self.scale.zooms[levels]
        peaks, shifts = find_peaks(scores)
        if self.scale.settings.scales == 1:
            peak, level, shift = peaks, torch.zeros_like(peaks, dtype=torch.long), shifts
            searched = size = target.size
        else:
            peaks, shifts = peaks.view(-1, len(zooms)), shifts.view(-1, len(zooms), 2)
            peak, level = (peaks * self.scale.penalties[levels]).max(1)
            shift, zoom = _at_level(shifts, level), zooms[level]
            searched = target.size * zoom[:, None]
            size = target.size * self.scale.growth(peaks, zoom)[:, None]
            size = self.scale.bounded(size, target.first_size)
        centre = target.centre + shift * searched / target.extent
        box = around(centre.clamp(min=0).minimum(frames.bounds), size)
        return SearchResult(box, peak, level, shift)

    def centred(self, spectra: Tensor, found: SearchResult) -> Tensor:
        """The best zoom's spectrum, moved to centre the target: it saves a network pass."""
        return self.view.fourier.shifted(_at_level(spectra, found.level), -found.shift)


def shows_something(crops: Tensor) -> Tensor:
    """(N,) flags, false for a blank crop, as in a fade to black."""
    return contrast(glimpse(crops)) > _FLAT_GREY_LEVELS


def glimpse(crops: Tensor) -> Tensor:
    """(N, 3, P) pixels spread over crops."""
    return crops[:, :, ::4, ::4].contiguous().flatten(2)


def contrast(pixels: Tensor) -> Tensor:
    """(N,) grey levels that (N, 3, P) pixels span, in the colour where they span most."""
    return (pixels.amax(2) - pixels.amin(2)).amax(1)


def _at_level(values: Tensor, level: Tensor) -> Tensor:
    """Of (N, K, ...) values, each target's at its (N,) level."""
    if values.shape[1] == 1:
        return values[:, 0]
    firsts = torch.arange(values.shape[0], device=level.device) * values.shape[1]
    return values.flatten(0, 1).index_select(0, firsts + level)
