"""One round of fitting the box head to composed pairs."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ultracker.model.core.allocator import reuse_freed_memory
from ultracker.model.core.cuda_graph import CudaGraphStep
from ultracker.model.core.devices import flushing_denormals, is_fast_in_bfloat16
from ultracker.model.errors import InputError
from ultracker.model.learning.compose import compose
from ultracker.model.learning.composed_pairs import ComposedPairs
from ultracker.model.learning.head_loss import head_loss
from ultracker.model.learning.head_settings import HeadTrainingSettings
from ultracker.model.learning.muon import Muon
from ultracker.model.learning.rng import RoundRng
from ultracker.model.learning.sprites import Outlines
from ultracker.model.tracking.head import BoxHead

_COMPOSED_AT_ONCE = {"cpu": 64, "cuda": 1024}
_POOL = 1024
_WARM_UP, _DECAY = 0.02, 0.7  # shares of all the steps


@flushing_denormals()
def train_head(
    head: BoxHead,
    patches: Tensor,
    outlines: Outlines | None,
    settings: HeadTrainingSettings,
    *,
    rng: RoundRng,
    round_index: int,
    round_count: int,
    progress: Callable[[int, int], None] | None = None,
) -> NDArray[np.float32]:
    """Train `head` in place. Returns each step's mean error in an edge, over the box's side."""
    reuse_freed_memory()
    head.to(rng.device).train().requires_grad_()
    errors = torch.zeros(settings.updates, device=rng.device)
    rate, error = errors.new_zeros(()), errors.new_zeros(())
    optimisers, half = _optimisers(head, settings.decay, rate), is_fast_in_bfloat16(rng.device)

    def step() -> None:
        head.zero_grad()
        with torch.autocast(rng.device.type, torch.bfloat16, enabled=half, cache_enabled=False):
            template = head.remember(pairs.crops[:, 0])
            match = head(template, pairs.crops[:, 1])
        loss, mean_error = head_loss(template, match, pairs)
        error.copy_(mean_error)
        loss.backward()
        for optimiser in optimisers:
            optimiser.step()

    make = partial(
        compose, patches, outlines, _COMPOSED_AT_ONCE[rng.device.type], settings.compose, rng
    )
    graph = CudaGraphStep(rng.device)
    for index, pairs in enumerate(islice(_batches(make, settings, rng), settings.updates)):  # noqa: B007
        done = (round_index + (index + 0.5) / settings.updates) / round_count
        rate.fill_(settings.peak_rate * min(done / _WARM_UP, 1, (1 - done) / _DECAY))
        graph(step)
        errors[index] = error
        if progress and index % 20 == 0:
            progress(index, settings.updates)
    head.eval().requires_grad_(False)
    if not all(value.isfinite().all() for value in head.state_dict().values()):
        raise InputError("The head's training diverged. Lower head.fit.peak_rate.")
    return errors.cpu().numpy()


def _batches(
    make: Callable[[], ComposedPairs], settings: HeadTrainingSettings, rng: RoundRng
) -> Iterator[ComposedPairs]:
    """Composing costs as much as a step does, so each pair is shown four ways round.

    Every batch is written over the last, since a CUDA graph reads the same tensors each time.
    """
    wanted, batch = max(settings.pairs, min(_POOL, settings.pairs * settings.updates)), None
    while True:
        parts = [make()]
        parts += [make() for _ in range((wanted - 1) // len(parts[0].crops))]
        pool = ComposedPairs(*map(torch.cat, zip(*parts, strict=True)))
        batch = batch or ComposedPairs(*(each[: settings.pairs].clone() for each in pool))
        for turn in (ComposedPairs.transposed, ComposedPairs.mirrored) * 2:
            order = rng.uniform(len(pool.crops)).argsort()
            for rows in order.split(settings.pairs)[: len(order) // settings.pairs]:
                for part, each in zip(batch, pool, strict=True):
                    torch.index_select(each, 0, rows, out=part)
                yield batch
            pool = turn(pool)


def _optimisers(head: BoxHead, decay: float, rate: Tensor) -> tuple[Muon, torch.optim.AdamW]:
    """Muon for the hidden convolutions, and AdamW for the rest, at the rate held in a tensor."""
    layers = (layer for layer in head.modules() if isinstance(layer, nn.Conv2d))
    hidden = (layer for layer in layers if layer is not head.maps and layer.out_channels > 1)
    kernels = [layer.weight for layer in hidden]
    others = [each for each in head.parameters() if not any(each is kernel for kernel in kernels)]
    return Muon(kernels, rate, decay), torch.optim.AdamW(
        others, rate, (0.9, 0.99), weight_decay=0, fused=True, capturable=rate.is_cuda
    )
