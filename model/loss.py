"""What training minimises."""

from torch import Tensor

from ultracker.model.chance import Chance
from ultracker.model.config import TrainingSettings
from ultracker.model.filters import ridge_response
from ultracker.model.view import View


def pair_losses(
    view: View, crops: Tensor, shift: Tensor, settings: TrainingSettings, chance: Chance
) -> Tensor:
    """The paper's equation 4 for N pairs: the squared error of each response, summed over its map.

    Takes (N, 2, 3, S, S) template and search crops, and the targets' (N, 2) shifts in the latter.
    """
    features = view.network.quickly(crops.flatten(0, 1))
    if settings.dropout:
        survives = chance.bytes_like(features).ge_(round(256 * settings.dropout))
        features = features * survives.to(features.dtype)
    spectra = view.windowed(features) * (1 / (1 - settings.dropout))
    template, search = spectra.unflatten(0, (-1, 2)).unbind(1)
    label = view.label()
    response = ridge_response(template, search, label, settings.regulariser * features[0].numel())
    return view.fourier.sum_of_squares(response - view.fourier.shifted(label, shift))
