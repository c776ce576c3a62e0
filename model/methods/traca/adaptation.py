"""Fitting an expert to one target, on its first frame."""

from copy import deepcopy

import torch
from torch import Tensor
from torch.nn import functional

from ultracker.model.core.fourier import Fourier
from ultracker.model.core.view import View, box_mask
from ultracker.model.methods.traca.autoencoder import AutoEncoder
from ultracker.model.methods.traca.filters import channel_filters, mean_energy
from ultracker.model.methods.traca.tracker_settings import TracaFilterSettings

_BLUR_SIGMAS = (0.5, 1.0, 1.5, 2.0)


def seven_samples(crop: Tensor) -> Tensor:
    """A (3, S, S) crop, four blurs of it and its two mirror images, as (7, 3, S, S)."""
    index = torch.arange(crop.shape[-1], device=crop.device)
    distances = (((index[:, None] - index) / sigma) ** 2 for sigma in _BLUR_SIGMAS)
    kernels = [(-far / 2).masked_fill(far > 16, -torch.inf).softmax(1) for far in distances]
    blurred = [kernel @ crop @ kernel.T for kernel in kernels]
    return torch.stack([crop, *blurred, crop.flip(2), crop.flip(1)])


def orthogonality_loss(
    spectrum: Tensor, fourier: Fourier, label: Tensor, regulariser: float
) -> Tensor:
    """The mean squared cosine between the filters of two channels of a spectrum.

    The paper solves these filters on maps flattened to one dimension, to suit a gradient derived
    by hand. With autograd they can be the two-dimensional ones that will track.
    """
    filters = channel_filters(spectrum, label, regulariser * mean_energy(fourier, spectrum))
    # By Parseval's theorem, these vectors have the inner products of the filters in space.
    weighted = filters * fourier.multiplicity.sqrt()
    vectors = functional.normalize(weighted.flatten(1, 3).mT, dim=2, eps=1e-6)
    channels = spectrum.shape[-1]
    return (vectors @ vectors.mT).triu(1).square().mean() * 2 * channels / max(1, channels - 1)


@torch.inference_mode(False)
@torch.enable_grad()
def adapt(
    expert: AutoEncoder, features: Tensor, view: View, settings: TracaFilterSettings
) -> AutoEncoder:
    """A copy of `expert`, tuned to rebuild the samples' features from unlike channels."""
    # Copies, as autograd cannot use tensors that were made in inference mode.
    coder, features, windowed, fourier = deepcopy((expert, features, view.windowed, view.fourier))
    rule, label = settings.adaptation, view.label()
    optimiser = torch.optim.Adam(coder.requires_grad_().parameters(), rule.learning_rate)
    for _ in range(rule.steps):
        codes = coder(features)
        likeness = sum(
            orthogonality_loss(windowed(c), fourier, label, settings.regulariser) for c in codes
        )
        optimiser.zero_grad()
        (coder.error(codes, features) + rule.orthogonality * likeness).backward()
        optimiser.step()
    return coder.requires_grad_(False)


def target_channels(codes: Tensor, extent: Tensor, count: int) -> Tensor:
    """The `count` channels of (C, h, w) codes that lie most inside a central box.

    `extent` is the box's (2,) share of the width and the height.
    """
    inside = (codes * box_mask(extent[None], codes.shape[-1])).sum((1, 2))
    return (inside / (codes.sum((1, 2)) + 1e-5)).argsort(descending=True, stable=True)[:count]
