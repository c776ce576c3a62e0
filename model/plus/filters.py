"""A correlation filter regularised in space and in time.

It minimises STRCF's objective (Li et al., CVPR 2018), but by alternating two closed-form steps
instead of ADMM: shrink the filter outside the target's box, then move it as little as will fit
the new sample.
"""

from torch import Tensor

from ultracker.model.filters import State
from ultracker.model.fourier import correlate, energy
from ultracker.model.plus.config import FitSettings, PlusFilterSettings
from ultracker.model.view import View, box_mask


def fit_kernel(view: View, spectrum: Tensor, extent: Tensor, settings: FitSettings) -> Tensor:
    """The spectra of filters fitted to one centred sample each. Differentiable."""
    label, fourier = view.label(), view.fourier
    stiffness = energy(spectrum) + fourier.cells**2 * settings.regulariser
    fade = _fade(view, extent * settings.support, settings.leak)
    kernel = spectrum * (label / stiffness)
    for _ in range(settings.sweeps):
        kernel = _correct(fourier(fourier.inverse(kernel) * fade), spectrum, label, stiffness)
    return kernel


class RegularisedFilter:
    def __init__(self, settings: PlusFilterSettings, view: View) -> None:
        self.settings = settings
        self.view = view
        self.label = view.label()
        self.inertia = view.fourier.cells**2 * settings.inertia

    def start(self, spectrum: Tensor, extent: Tensor) -> State:
        settings = self.settings
        return {
            "kernel": fit_kernel(self.view, spectrum, extent, settings.fit),
            "fade": _fade(self.view, extent * settings.fit.support, settings.leak),
        }

    def respond(self, state: State, spectra: Tensor) -> Tensor:
        return correlate(state["kernel"][:, None], spectra)

    def learn(self, state: State, spectrum: Tensor, trust: Tensor) -> State:
        fourier, age = self.view.fourier, state["age"][:, None, None, None]
        inertia = self.inertia * age / (age + self.settings.warm_up_frames)
        stiffness = (energy(spectrum) + inertia) / trust[:, None, None, None]
        kernel = fourier(fourier.inverse(state["kernel"]) * state["fade"])
        return {"kernel": _correct(kernel, spectrum, self.label, stiffness)}


def _correct(kernel: Tensor, spectrum: Tensor, label: Tensor, stiffness: Tensor) -> Tensor:
    """The kernel moved towards answering `spectrum` with `label`; all the way at its energy."""
    return kernel.addcmul(spectrum, (label - correlate(spectrum, kernel)) * (1 / stiffness))


def _fade(view: View, support: Tensor, leak: float) -> Tensor:
    """(N, 1, cells, cells) factors: 1 inside the support, and `1 - leak` outside."""
    return 1 - leak * (1 - box_mask(support, view.fourier.cells)[:, None])
