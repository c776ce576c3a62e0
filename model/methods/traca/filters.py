"""TRACA's filters: one for each channel, on the spectra of `fourier`."""

from typing import NamedTuple

import torch
from torch import Tensor

from ultracker.model.core.fourier import Fourier, as_complex, conjugate, multiply
from ultracker.model.core.peaks import find_peaks
from ultracker.model.core.view import View
from ultracker.model.methods.traca.tracker_settings import TracaFilterSettings
from ultracker.model.tracking.state import per_target


class ChannelFilterState(NamedTuple):
    template: Tensor
    energies: Tensor
    """The real spectrum of each channel's squared magnitude."""
    regulariser: Tensor


def channel_filters(spectrum: Tensor, label: Tensor, regulariser: float | Tensor) -> Tensor:
    """The spectra of the filters that each map one channel, alone, to the label."""
    return conjugate(spectrum) * (label / (_energies(spectrum) + regulariser))


def _energies(spectrum: Tensor) -> Tensor:
    return spectrum.square().sum(-3, keepdim=True)


def mean_energy(fourier: Fourier, spectrum: Tensor) -> Tensor:
    """Each target's energy at one frequency of one channel, on average; never 0."""
    return per_target(fourier.sum_of_squares(spectrum) / spectrum.shape[-1] + 1e-6, spectrum)


class TracaFilter:
    def __init__(self, settings: TracaFilterSettings, view: View) -> None:
        self.settings = settings
        self.fourier = view.fourier
        self.label = view.label()

    def start(self, spectrum: Tensor) -> ChannelFilterState:
        """Fit the spectra of N centred targets."""
        regulariser = self.settings.regulariser * mean_energy(self.fourier, spectrum)
        return ChannelFilterState(spectrum, _energies(spectrum), regulariser)

    def respond(self, state: ChannelFilterState, spectra: Tensor) -> Tensor:
        """The one-channel spectra of the fused responses to (N, K, ...) spectra."""
        filters = conjugate(state.template) * (self.label / (state.energies + state.regulariser))
        responses = multiply(filters[:, None], spectra)
        weights = torch.exp(-self.settings.fusion * self._errors(responses.flatten(0, 1)))
        return (responses * weights.view(*spectra.shape[:2], 1, 1, 1, -1)).mean(-1, keepdim=True)

    def learn(
        self, state: ChannelFilterState, spectrum: Tensor, trust: Tensor
    ) -> ChannelFilterState:
        """The state after one more centred sample, weighted by an (N,) trust from 0 to 1."""
        rate = per_target(self.settings.update_rate * trust, spectrum)
        # The paper averages the filters. Averaging their two parts loses fewer targets.
        return state._replace(
            template=state.template.lerp(spectrum, rate),
            energies=state.energies.lerp(_energies(spectrum), rate),
        )

    def _errors(self, responses: Tensor) -> Tensor:
        """(N * C,) mean squared differences between each response and the label at its peak."""
        alone = responses.movedim(-1, 1).flatten(0, 1)[..., None]
        # `find_peaks` counts from the middle of a map, and these count from their corner.
        peaks = find_peaks(self.fourier.inverse(responses).flatten(0, 1))[1] + 0.5
        ideal = self.fourier.shifted(as_complex(self.label), peaks)
        return self.fourier.sum_of_squares(alone - ideal) / self.fourier.cells**2
