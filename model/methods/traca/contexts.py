"""Contexts: clusters of samples that look alike, and a network that tells them apart."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ultracker.model.errors import InputError
from ultracker.model.learning.rng import RoundRng
from ultracker.model.methods.traca.autoencoder import AutoEncoder
from ultracker.model.methods.traca.backbone import WIDTHS

_DRAWS = 1000
_MAX_ITERATIONS = 100
_SIGNATURE_CELLS = 8
_BATCH = 100


class ContextNet(nn.Sequential):
    """From (N, 512) descriptions by the backbone to (N, experts) logits."""

    def __init__(self, experts: int) -> None:
        norm = nn.LayerNorm(WIDTHS[-1], elementwise_affine=False)
        super().__init__(norm, nn.Linear(WIDTHS[-1], 1024), nn.ReLU(), nn.Linear(1024, experts))


@torch.no_grad()
def signatures(base: AutoEncoder, features: Tensor, device: torch.device) -> Tensor:
    """(N, D) codes of (N, C, h, w) features. The paper clusters them whole; pooled, they fit."""
    base = base.to(device)
    codes = (base(batch.to(device).float())[1] for batch in features.split(_BATCH))
    return torch.cat(
        [functional.adaptive_avg_pool2d(c, _SIGNATURE_CELLS).flatten(1) for c in codes]
    )


def cluster(points: Tensor, count: int, rng: RoundRng) -> Tensor:
    """The (N,) cluster of each of (N, D) points.

    In two steps: twice as many clusters as wanted are found, and the fuller half seeds the final
    ones, so that no expert is left with a handful of outliers.
    """
    if len(points) < 2 * count:
        raise InputError(
            f"The film gave {len(points)} samples, but {count} experts need {2 * count} or more."
            " Use a longer film, raise compression.samples or lower network.experts."
        )
    draws = [rng.uniform(len(points)).topk(2 * count).indices for _ in range(_DRAWS)]
    spread = torch.stack([points[draw].var(0).sum() for draw in draws])
    centres, members = _k_means(points, points[draws[int(spread.argmax())]])
    fullest = members.bincount(minlength=2 * count).argsort(descending=True, stable=True)[:count]
    return _k_means(points, centres[fullest])[1]


def fit_context(
    network: ContextNet, descriptions: Tensor, clusters: Tensor, steps: int, rng: RoundRng
) -> float:
    """Train `network` in place. Returns the share of its own samples that it then gets right."""
    descriptions, clusters = descriptions.to(rng.device).float(), clusters.to(rng.device)
    optimiser = torch.optim.Adam(network.to(rng.device).parameters(), fused=True)
    for _ in range(steps):
        batch = rng.uniform(len(clusters)).argsort()[:_BATCH]
        optimiser.zero_grad()
        functional.cross_entropy(network(descriptions[batch]), clusters[batch]).backward()
        optimiser.step()
    return float((network(descriptions).argmax(1) == clusters).float().mean())


def _k_means(points: Tensor, centres: Tensor) -> tuple[Tensor, Tensor]:
    """Lloyd's algorithm from (K, D) centres, to the final ones and each point's index."""
    members = torch.full_like(points[:, 0], -1, dtype=torch.long)
    for _ in range(_MAX_ITERATIONS):
        before, members = members, (centres.square().sum(1) - 2 * points @ centres.T).argmin(1)
        if members.equal(before):
            break
        belongs = functional.one_hot(members, len(centres)).T.to(points.dtype)
        sizes = belongs.sum(1, keepdim=True)
        centres = torch.where(sizes > 0, belongs @ points / sizes, centres)
    return centres, members
