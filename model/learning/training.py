"""One round of fitting the network to mined pairs."""

from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ultracker.model.core.allocator import reuse_freed_memory
from ultracker.model.core.cuda_graph import CudaGraphStep
from ultracker.model.core.devices import batch_size
from ultracker.model.core.frames import Frames, ReadFrames
from ultracker.model.core.view import View
from ultracker.model.errors import InputError
from ultracker.model.learning.augment import cut_pairs
from ultracker.model.learning.checkpoint import Checkpoint
from ultracker.model.learning.loss import pair_losses
from ultracker.model.learning.pairs import Pairs
from ultracker.model.learning.rng import RoundRng
from ultracker.model.learning.training_settings import TrainingSettings

_STEPS_BETWEEN_CHECKS = 10
_CHANGE_GREY_LEVELS = 0.5, 25  # a larger change is more often a wrong pair than a hard one


def train_round(
    checkpoint: Checkpoint,
    pairs: Pairs,
    read_frames: ReadFrames,
    settings: TrainingSettings,
    *,
    seed: int,
    round_index: int,
    round_count: int,
    device: torch.device,
    progress: Callable[[int, int], None] | None = None,
) -> tuple[Checkpoint, NDArray[np.float32]]:
    """The checkpoint after round `round_index` (from 0), and the loss at each of its steps."""
    pairs.require_some()
    reuse_freed_memory()
    count = int(pairs.kept.sum())
    steps = max(1, count // settings.batch) if settings.steps is None else settings.steps
    if not steps:
        return checkpoint, np.zeros(0, np.float32)

    kept_frames = np.stack([pairs.frame_a, pairs.frame_b], 1)[pairs.kept]
    numbers, inverse = np.unique(kept_frames, return_inverse=True)
    frames = Frames.pack(read_frames(numbers.tolist()), device)
    places = torch.tensor(inverse.reshape(-1, 2), device=device)
    boxes = torch.tensor(np.stack([pairs.box_a, pairs.box_b], 1)[pairs.kept], device=device)

    rng = RoundRng(seed, round_index, device)
    order = _draw(frames, places, boxes, steps * settings.batch, settings.hardness, rng)
    done = (round_index + torch.arange(steps, device=device) / steps) / round_count
    rates = settings.learning_rate * (settings.final_learning_rate / settings.learning_rate) ** done
    if settings.warm_up:
        rates *= (done / settings.warm_up).clamp(0.03, 1)

    view = View(checkpoint.network(), settings.view).to(device).train().requires_grad_()
    rate, rows, loss = rates[0].clone(), order[: settings.batch].clone(), rates.new_zeros(())
    optimiser = _optimiser(view, checkpoint, settings, rate)
    at_once = batch_size(device, 2 * view.feature_bytes)

    def step() -> None:
        first, second = frames[places[rows, 0]], frames[places[rows, 1]]
        crops, shifts = cut_pairs((first, second), boxes[rows], view, settings.augment, rng)
        optimiser.zero_grad()
        loss.zero_()
        for part in zip(crops.split(at_once), shifts.split(at_once), strict=True):
            share = pair_losses(view, *part, settings, rng).sum() / settings.batch
            share.backward()
            loss.add_(share.detach())
        nn.utils.clip_grad_norm_(view.parameters(), settings.max_gradient_norm)
        optimiser.step()

    graph = CudaGraphStep(device, rng.generator)
    losses = torch.zeros_like(rates)
    for index, batch in enumerate(order.view(steps, -1)):
        rate.copy_(rates[index])
        rows.copy_(batch)
        graph(step)
        losses[index] = loss
        if (index + 1) % _STEPS_BETWEEN_CHECKS == 0 or index + 1 == steps:
            _require_finite(losses, view, round_index)
            if progress:
                progress(index + 1, steps)
    return _checkpoint(checkpoint, view, optimiser), losses.cpu().numpy()


def _draw(
    frames: Frames, places: Tensor, boxes: Tensor, count: int, hardness: float, rng: RoundRng
) -> Tensor:
    """`count` indices of pairs, given their (N, 2) places in `frames` and their (N, 2, 4) boxes."""
    if not hardness:
        passes = -(-count // len(boxes))
        return rng.uniform(passes, len(boxes)).argsort(1).flatten()[:count]
    # Most pairs that track there and back are still background, which teaches little.
    changes = []
    for where, what in zip(places.split(512), boxes.split(512), strict=True):
        first, second = (frames[where[:, i]].crop(what[:, i, None], 32) for i in (0, 1))
        changes.append((first - second).abs().mean((1, 2, 3)))
    weights = torch.cat(changes).clamp(*_CHANGE_GREY_LEVELS) ** hardness
    return torch.multinomial(weights, count, replacement=True, generator=rng.generator)


def _optimiser(
    view: View, checkpoint: Checkpoint, settings: TrainingSettings, rate: Tensor
) -> torch.optim.Optimizer:
    """The optimiser as the checkpoint left it, reading its learning rate from `rate`."""
    parameters, decay = list(view.parameters()), settings.weight_decay
    optimiser: torch.optim.Optimizer
    if settings.optimiser == "sgd":
        optimiser = torch.optim.SGD(
            parameters, rate, settings.momentum, weight_decay=decay, fused=True
        )
    else:
        betas = settings.momentum, 0.99
        optimiser = torch.optim.AdamW(
            parameters, rate, betas, weight_decay=decay, fused=True, capturable=rate.is_cuda
        )
    for name, value in checkpoint.optimiser.items():
        index, slot = name.split("/")
        parameter = parameters[int(index)]
        # Fused optimisers take for granted that a slot is laid out like its parameter.
        like = parameter if value.shape == parameter.shape else rate
        optimiser.state[parameter][slot] = torch.empty_like(like).copy_(value)
    return optimiser


def _checkpoint(before: Checkpoint, view: View, optimiser: torch.optim.Optimizer) -> Checkpoint:
    slots = {
        f"{index}/{slot}": value.cpu()
        for index, state in optimiser.state_dict()["state"].items()
        for slot, value in state.items()
    }
    tensors = {name: value.cpu() for name, value in view.network.state_dict().items()}
    return Checkpoint(before.architecture, tensors, slots)


def _require_finite(losses: Tensor, view: View, round_index: int) -> None:
    if not torch.stack([value.isfinite().all() for value in (losses, *view.parameters())]).all():
        raise InputError(
            f"Training diverged in round {round_index + 1}: the loss or the weights became NaN. "
            "Earlier rounds are kept. Lower training.learning_rate."
        )
