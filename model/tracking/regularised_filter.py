"""A correlation filter regularised in space and in time.

It minimises STRCF's objective (Li et al., CVPR 2018), but by alternating two closed-form steps
instead of ADMM: shrink the filter outside the target's box, then move it as little as will fit
the new sample.
"""

from typing import NamedTuple

from torch import Tensor

from ultracker.model.core.fourier import as_complex, correlate, energy, multiply
from ultracker.model.core.view import View, box_mask
from ultracker.model.tracking.part_settings import RegularisedFilterSettings
from ultracker.model.tracking.state import per_target


class FilterState(NamedTuple):
    kernel: Tensor
    """The filter's spectrum."""
    fade: Tensor
    """(N, 1, cells, cells) factors that each frame applies to the filter."""


class RegularisedFilter:
    def __init__(self, settings: RegularisedFilterSettings, view: View) -> None:
        self.settings, self.fourier = settings, view.fourier
        self.label = as_complex(view.label())

    def start(self, spectrum: Tensor, extent: Tensor) -> FilterState:
        """Fit the spectra of centred targets, which take up an (N, 2) extent of their crops."""
        fit = self.settings.fit
        stiffness = energy(spectrum) + self.fourier.cells**2 * fit.regulariser
        fade = self._fade(extent, fit.leak)
        kernel = multiply(spectrum, self.label / stiffness)
        for _ in range(fit.sweeps):
            kernel = self._refit(kernel, fade, spectrum, 1 / stiffness)
        return FilterState(kernel, self._fade(extent, self.settings.leak))

    def respond(self, state: FilterState, spectra: Tensor) -> Tensor:
        """The one-channel spectra of the responses to (N, K, ...) spectra."""
        return correlate(state.kernel[:, None], spectra)

    def learn(
        self,
        state: FilterState,
        spectrum: Tensor,
        trust: Tensor,
        age: Tensor,
        seen: Tensor,
        frames: Tensor | float,
    ) -> FilterState:
        """Take in a centred sample with an (N,) trust, the `age`th that each target has had.

        It counts for (N,) `frames`. Outside the (N,) mask `seen`, the filter does not even fade.
        """
        warmth = age / (age + self.settings.warm_up_frames) / frames
        inertia = self.fourier.cells**2 * self.settings.inertia * per_target(warmth, spectrum)
        gain = per_target(trust, spectrum) / (energy(spectrum) + inertia)
        fade = (1 - (1 - state.fade) * per_target(seen * frames, state.fade)).clamp(min=0)
        return state._replace(kernel=self._refit(state.kernel, fade, spectrum, gain))

    def _refit(self, kernel: Tensor, fade: Tensor, spectrum: Tensor, gain: Tensor) -> Tensor:
        """The kernel faded, then moved towards answering `spectrum` with the label.

        A gain of one over the sample's energy fits it exactly.
        """
        kernel = self.fourier(self.fourier.inverse(kernel) * fade)
        return kernel + multiply(spectrum, (self.label - correlate(spectrum, kernel)) * gain)

    def _fade(self, extent: Tensor, leak: float) -> Tensor:
        """(N, 1, cells, cells) factors: 1 inside the filter's support, and `1 - leak` outside."""
        inside = box_mask(extent * self.settings.fit.support, self.fourier.cells)
        return 1 - leak * (1 - inside[:, None])
