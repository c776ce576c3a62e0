"""The two-stage auto-encoder that compresses a backbone's features, and its training."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from ultracker.model.errors import InputError
from ultracker.model.learning.rng import RoundRng
from ultracker.model.methods.traca.settings import FitSettings, NoiseSettings

_CENTRING_SAMPLES = 64
_WARM_UP_STEPS = 10


class AutoEncoder(nn.Module):
    """Two encoding convolutions, and two decoding ones that can start from either's output."""

    def __init__(self, raw: int, hidden: int, channels: int) -> None:
        super().__init__()
        self.encode1 = nn.Conv2d(raw, hidden, 3, padding=1)
        self.encode2 = nn.Conv2d(hidden, channels, 3, padding=1)
        self.decode2 = nn.Conv2d(channels, hidden, 3, padding=1)
        self.decode1 = nn.Conv2d(hidden, raw, 3, padding=1)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """(N, C, h, w) features to their codes after one stage and after two."""
        shallow = self.encode1(features).relu_()
        return shallow, self.encode2(shallow).relu_()

    @torch.no_grad()
    def centre(self, features: Tensor) -> None:
        """Set random weights' biases so that every unit fires on some of (N, C, h, w) features.

        The backbone's features are never negative, so most units would otherwise die early.
        """
        maps = features = features[:: 1 + len(features) // _CENTRING_SAMPLES].float()
        for conv in (self.encode1, self.encode2, self.decode2):
            assert conv.bias is not None
            conv.bias.sub_(conv(maps).mean((0, 2, 3)))
            maps = conv(maps).relu()
        assert self.decode1.bias is not None
        self.decode1.weight.mul_(0.1)
        self.decode1.bias.copy_(features.mean((0, 2, 3)))

    def error(self, codes: tuple[Tensor, Tensor], clean: Tensor) -> Tensor:
        """The multi-stage loss: both codes' squared error, as a share of the features' power."""
        shallow, deep = codes
        rebuilt = self.decode1(shallow), self.decode1(self.decode2(deep).relu_())
        errors = torch.stack([functional.mse_loss(each, clean) for each in rebuilt])
        return errors.mean() / (clean.square().mean() + 1e-8)


def add_noise(features: Tensor, settings: NoiseSettings, rng: RoundRng) -> Tensor:
    """(N, C, h, w) features with positions exchanged and channels zeroed, anew for each sample."""
    count, channels, height, width = features.shape
    cells = features.flatten(2).mT
    shuffled = rng.uniform(count, height * width).argsort(1)
    pairs = shuffled[:, : 2 * int(settings.exchange * height * width / 2)]
    chosen = pairs[..., None].expand(-1, -1, channels)
    cells = cells.scatter(1, chosen, cells.gather(1, chosen.flip(1)))
    rank = rng.uniform(count, 1, channels).argsort(2)
    cells = cells * (rank >= round(settings.corruption * channels))
    if settings.dropout:
        cells = cells * rng.coin(1 - settings.dropout, *cells.shape) / (1 - settings.dropout)
    return cells.mT.reshape(count, channels, height, width)


def fit(
    coder: AutoEncoder,
    features: Tensor,
    settings: FitSettings,
    noise: NoiseSettings,
    rng: RoundRng,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Tensor:
    """Train `coder` in place to denoise (N, C, h, w) features. Returns each step's loss.

    The features stay where they are, in any precision: only a batch goes to the device.
    """
    batches = [
        batch
        for _ in range(settings.epochs if len(features) else 0)
        for batch in rng.uniform(len(features)).argsort().to(features.device).split(settings.batch)
    ]
    # Adam, because the paper's SGD rates hold only for the scale of VGG-M's activations.
    optimiser = torch.optim.Adam(coder.to(rng.device).parameters(), fused=True)
    losses = torch.zeros(len(batches), device=rng.device)
    for step, batch in enumerate(batches):
        share = min((step + 1) / _WARM_UP_STEPS, 1 - step / len(batches))
        optimiser.param_groups[0]["lr"] = settings.learning_rate * share
        clean = features[batch].to(rng.device).float()
        loss = coder.error(coder(add_noise(clean, noise, rng)), clean)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        losses[step] = loss.detach()
        progress(step + 1, len(batches))
    if not losses.isfinite().all():
        raise InputError("The auto-encoder's loss turned NaN: lower its learning_rate.")
    return losses.cpu()
