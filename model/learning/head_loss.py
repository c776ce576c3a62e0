"""What the box head is asked to get right in a composed pair."""

from torch import Tensor
from torch.nn import functional

from ultracker.model.learning.composed_pairs import ComposedPairs
from ultracker.model.tracking.head import CELLS, Match, Template, key_places

_KEYED = 0.7  # the furthest place that still has keys around it
_CELL = 2 / CELLS


def head_loss(template: Template, match: Match, pairs: ComposedPairs) -> tuple[Tensor, Tensor]:
    """The loss, and the mean error in an edge of the targets that are present."""
    errors, present = (match.edges - pairs.edges).abs(), pairs.present[:, None]
    error = _mean(errors, present)
    # The likelihood of a Laplace distribution teaches the head how far off it will be.
    doubt = _mean(errors.detach() * (-match.log_error).exp() + match.log_error, present)
    presence = functional.binary_cross_entropy_with_logits(match.presence, pairs.present.float())
    masks = _mask_loss(template.mask, pairs.masks[:, 0]) + _mask_loss(match.mask, pairs.masks[:, 1])
    loss = 10 * error + 0.2 * doubt + 1.5 * presence + 2 * masks + _attention_loss(match, pairs)
    return loss, error.detach()


def _mask_loss(drawn: Tensor, truth: Tensor) -> Tensor:
    cells = functional.binary_cross_entropy_with_logits(drawn, truth.clamp(min=0), reduction="none")
    return _mean(cells, truth >= 0)


def _attention_loss(match: Match, pairs: ComposedPairs) -> Tensor:
    """Each cell of the target should attend to where it came from, give or take a cell.

    The four edges alone say too little for the head to learn to match in a short training.
    """
    origins = pairs.origins.flatten(2)
    apart = (origins[..., None] - key_places(origins.device)) / _CELL
    across, down = (-apart.square() / 2).clamp(min=-30).softmax(3).unbind(1)
    attention = match.affinity.float().log_softmax(2).unflatten(2, (across.shape[2], -1))
    surprise = -(down[:, :, None] @ attention @ across[..., None]).flatten(1)
    # A region of the film has no mask, and all its cells count for half.
    counted = pairs.masks[:, 1].flatten(1).clamp(min=-0.5).abs() * pairs.present[:, None]
    return _mean(surprise, counted * (origins.abs().amax(1) < _KEYED))


def _mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / weights.expand_as(values).sum().clamp(min=1)
