"""TRACA's filters: one for each channel, on the spectra of `fourier`."""

import torch
from torch import Tensor

from ultracker.model.filters import State
from ultracker.model.fourier import Fourier, find_peaks
from ultracker.model.traca.config import TracaFilterSettings
from ultracker.model.view import View


def channel_filters(spectrum: Tensor, label: Tensor, regulariser: float | Tensor) -> Tensor:
    """The spectra of the filters that each map one channel, alone, to the label."""
    return label * spectrum.conj() / (_energies(spectrum) + regulariser)


def _energies(spectrum: Tensor) -> Tensor:
    return spectrum.real.square() + spectrum.imag.square()


def mean_energy(fourier: Fourier, spectrum: Tensor) -> Tensor:
    """(N, 1, 1, 1) energy at one frequency of one channel, on average; never 0."""
    return (fourier.sum_of_squares(spectrum) / spectrum.shape[2] + 1e-6)[:, None, None, None]


class TracaFilter:
    """The online filter. Its state counts down a `watch`, during which it learns more slowly."""

    def __init__(self, settings: TracaFilterSettings, view: View) -> None:
        self.settings = settings
        self.fourier = view.fourier
        self.label = view.label()

    def start(self, spectrum: Tensor, extent: Tensor) -> State:
        regulariser = self.settings.regulariser * mean_energy(self.fourier, spectrum)
        return {
            "template": spectrum,
            "energy": _energies(spectrum),
            "regulariser": regulariser,
            "watch": torch.zeros_like(regulariser).flatten(),
        }

    def respond(self, state: State, spectra: Tensor) -> Tensor:
        """The one-channel spectra of the fused responses to (N, K, ...) spectra."""
        filters = state["template"].conj() * (self.label / (state["energy"] + state["regulariser"]))
        responses = filters[:, None] * spectra
        weights = torch.exp(-self.settings.fusion * self._errors(responses.flatten(0, 1)))
        return (responses * weights.view(*spectra.shape[:2], 1, -1, 1)).mean(-2, keepdim=True)

    def learn(self, state: State, spectrum: Tensor, trust: Tensor) -> State:
        """The state after one more centred sample, weighted by an (N,) trust from 0 to 1."""
        slowing = torch.where(state["watch"] > 0, self.settings.occlusion.rate_factor, 1)
        rate = (self.settings.update_rate * trust * slowing)[:, None, None, None]
        # The paper averages the filters. Averaging their two parts loses fewer targets.
        sample = {"template": spectrum, "energy": _energies(spectrum)}
        return {name: state[name] + rate * (value - state[name]) for name, value in sample.items()}

    def _errors(self, responses: Tensor) -> Tensor:
        """(N * C,) mean squared differences between each response and the label at its peak."""
        alone = responses.transpose(1, 2).flatten(0, 1)[:, :, None]
        # `find_peaks` counts from the middle of a map, and these count from their corner.
        peaks = find_peaks(self.fourier.inverse(responses).flatten(0, 1))[1] + 0.5
        ideal = self.fourier.shifted(self.label, peaks)
        return self.fourier.sum_of_squares(alone - ideal) / self.fourier.cells**2
