"""The paper's online filter (its equation 7): running means of a template and of its energy."""

from typing import NamedTuple

from torch import Tensor

from ultracker.model.core.fourier import correlate, energy
from ultracker.model.core.view import View
from ultracker.model.tracking.settings import PlainFilterSettings
from ultracker.model.tracking.state import map_state, per_target


class RidgeState(NamedTuple):
    template: Tensor
    energy: Tensor


class RidgeFilter:
    def __init__(self, settings: PlainFilterSettings, view: View) -> None:
        self.settings = settings
        self.label = view.label()

    def start(self, spectrum: Tensor) -> RidgeState:
        """Fit the spectra of N centred targets."""
        return RidgeState(spectrum, energy(spectrum))

    def respond(self, state: RidgeState, spectra: Tensor) -> Tensor:
        """The one-channel spectra of the responses to (N, K, ...) spectra."""
        gain = self.label / (state.energy + self.settings.regulariser)
        return correlate(state.template[:, None], spectra) * gain[:, None]

    def learn(self, state: RidgeState, spectrum: Tensor, trust: Tensor) -> RidgeState:
        """Take in one more centred sample, weighted by an (N,) trust from 0 to 1."""
        rate = per_target(self.settings.update_rate * trust, spectrum)
        return map_state(lambda old, new: old.lerp(new, rate), state, self.start(spectrum))
