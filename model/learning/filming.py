"""What a camera does to a composed scene."""

import torch
from torch import Tensor

from ultracker.model.core.devices import is_fast_in_bfloat16
from ultracker.model.learning.rng import RoundRng
from ultracker.model.tracking.head import PIXELS


def as_filmed(crops: Tensor, rng: RoundRng) -> Tensor:
    """Crops from 0 to 1 as a camera gives them: blurred, exposed, grainy, at times grey."""
    count = len(crops)
    # A small target is blurred in both crops, and a fast one in one crop and one direction.
    small = 1.9 * rng.uniform(count, 1, 2).sqrt() * rng.uniform(count, 1, 1) ** 2
    fast = 2.5 * rng.uniform(count, 2, 2) * rng.coin(0.1, count, 2, 2)
    index = torch.arange(PIXELS, device=rng.device)
    distance = ((index[:, None] - index) / (small + fast + 0.01)[..., None, None]).square()
    kernels = (-distance / 2).clamp(min=-20).softmax(-1)
    with torch.autocast(rng.device.type, torch.bfloat16, enabled=is_fast_in_bfloat16(rng.device)):
        crops = (kernels[:, :, :1] @ crops @ kernels[:, :, 1:].mT).float()

    drift = rng.uniform(count, 1, 1, 1, 1) ** 2
    gain = (rng.normal(0.3, count, 2, 1, 1, 1) + rng.normal(0.06, count, 2, 3, 1, 1)) * drift
    crops.mul_(255 * gain.exp())
    grey = rng.some(0.2, count)
    grain = rng.bytes_like(crops.flatten(0, 1)[:, :1]).float().sub_(127.5).unflatten(0, (-1, 2))
    crops.addcmul_(grain, 0.12 * rng.uniform(count, 1, 1, 1, 1) ** 2)
    crops[grey] = crops[grey].mean(2, keepdim=True)
    return crops.clamp_(0, 255)
