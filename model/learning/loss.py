"""What training minimises."""

from torch import Tensor

from ultracker.model.core.fourier import as_complex, correlate, energy
from ultracker.model.core.view import View
from ultracker.model.learning.rng import RoundRng
from ultracker.model.learning.training_settings import TrainingSettings


def ridge_response(template: Tensor, search: Tensor, label: Tensor, regulariser: float) -> Tensor:
    """The response to `search` of the filter that best maps `template` to `label`.

    The paper's equations 2 and 3, differentiable in both spectra.
    """
    return correlate(template, search) * (label / (energy(template) + regulariser))


def pair_losses(
    view: View, crops: Tensor, shift: Tensor, settings: TrainingSettings, rng: RoundRng
) -> Tensor:
    """The paper's equation 4 for N pairs: the squared error of each response, summed over its map.

    Takes (N, 2, 3, S, S) template and search crops, and the targets' (N, 2) shifts in the latter.
    """
    features = view.network.forward_half(crops.flatten(0, 1))
    if settings.dropout:
        survives = rng.bytes_like(features).ge_(round(256 * settings.dropout))
        features = features * survives.to(features.dtype)
    spectra = view.windowed(features) * (1 / (1 - settings.dropout))
    template, search = spectra.unflatten(0, (-1, 2)).unbind(1)
    label = view.label()
    response = ridge_response(template, search, label, settings.regulariser * features[0].numel())
    return view.fourier.sum_of_squares(response - view.fourier.shifted(as_complex(label), shift))
