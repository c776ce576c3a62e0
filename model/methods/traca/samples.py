"""The regions of a film that TRACA learns from, and the backbone's view of them."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from ultracker.model.core.devices import batch_size
from ultracker.model.core.frames import Frames, ReadFrames
from ultracker.model.core.network import Network
from ultracker.model.core.view import View
from ultracker.model.core.view_settings import ViewSettings
from ultracker.model.methods.traca.network import TracaNet

Samples = tuple[np.ndarray, np.ndarray, ReadFrames]
"""(N,) frame numbers, (N, 4) boxes, and where to read those frames."""

_MOST_FRAMES = 256  # held at once


def best_proposals(
    starts: Sequence[tuple[int, int, np.ndarray]], count: int
) -> tuple[np.ndarray, np.ndarray]:
    """(N,) frames, in order, and (N, 4) boxes: every frame's best, then its second, to `count`."""
    frames = np.concatenate([np.full(len(boxes), frame) for frame, _, boxes in starts])
    ranks = np.concatenate([np.arange(len(boxes)) for _, _, boxes in starts])
    # The last rank may not fit whole, and is then taken from all over the film.
    scatter = np.random.default_rng(0).random(len(ranks))
    chosen = np.sort(np.argsort(ranks + scatter)[:count])
    return frames[chosen], np.concatenate([boxes for _, _, boxes in starts])[chosen]


@torch.no_grad()
def describe(
    network: TracaNet,
    settings: ViewSettings,
    samples: Samples,
    device: torch.device,
) -> Iterator[tuple[Tensor, Tensor]]:
    """Batches of the samples' (n, C, h, w) features and (n, 512) descriptions, on the device."""
    frames, boxes, read_frames = samples
    view = View(network, settings).to(device)
    step = min(_MOST_FRAMES, batch_size(device, view.feature_bytes))
    for start in range(0, len(frames), step):
        distinct, owners = np.unique(frames[start : start + step], return_inverse=True)
        packed = Frames.pack(read_frames(distinct.tolist()), device)[torch.as_tensor(owners)]
        batch = torch.tensor(boxes[start : start + step], dtype=torch.float32, device=device)
        windows = view.windows(batch, view.extent(batch))
        features = network(packed.crop(windows[:, None], settings.pixels))
        yield features, network.backbone.describe(features, network.layer)


def expert_counts(
    network: Network, view: ViewSettings, sets: Iterable[Samples], device: torch.device
) -> list[int]:
    """For how many of the samples the context network chooses each expert."""
    assert isinstance(network, TracaNet)
    chosen = [
        network.context(descriptions).argmax(1)
        for samples in sets
        for _, descriptions in describe(network, view, samples, device)
    ]
    return torch.cat(chosen).bincount(minlength=len(network.experts)).tolist()
