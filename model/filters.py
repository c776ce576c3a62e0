"""Correlation filters, on the spectra of `fourier`."""

from typing import Protocol

from torch import Tensor

from ultracker.model.config import PlainFilterSettings
from ultracker.model.fourier import correlate, energy
from ultracker.model.view import View

State = dict[str, Tensor]
"""What is remembered of N targets: every tensor has one row a target."""


class Filter(Protocol):
    """An online filter. `start` and `learn` return only the entries of the state that they own."""

    def start(self, spectrum: Tensor, extent: Tensor) -> State:
        """Fit centred targets, which take up an (N, 2) extent of their crops."""

    def respond(self, state: State, spectra: Tensor) -> Tensor:
        """The one-channel spectra of the responses to (N, K, ...) spectra."""

    def learn(self, state: State, spectrum: Tensor, trust: Tensor) -> State:
        """Take in one more centred sample, weighted by an (N,) trust from 0 to 1."""


def ridge_response(template: Tensor, search: Tensor, label: Tensor, regulariser: float) -> Tensor:
    """The response to `search` of the filter that best maps `template` to `label`.

    The paper's equations 2 and 3, differentiable in both spectra.
    """
    return correlate(template, search) * (label / (energy(template) + regulariser))


class PlainFilter:
    """The paper's online filter (its equation 7): running means of template and energy."""

    def __init__(self, settings: PlainFilterSettings, view: View) -> None:
        self.settings = settings
        self.label = view.label()

    def start(self, spectrum: Tensor, extent: Tensor) -> State:
        return {"template": spectrum, "energy": energy(spectrum)}

    def respond(self, state: State, spectra: Tensor) -> Tensor:
        gain = self.label / (state["energy"] + self.settings.regulariser)
        return correlate(state["template"][:, None], spectra) * gain[:, None]

    def learn(self, state: State, spectrum: Tensor, trust: Tensor) -> State:
        rate = self.settings.update_rate * trust[:, None, None, None]
        sample = self.start(spectrum, state["extent"])
        return {name: state[name] + rate * (value - state[name]) for name, value in sample.items()}
