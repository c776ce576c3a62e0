"""Small pictures to track in, and the devices to do it on."""

import numpy as np
import pytest
import torch
from torch.nn import functional


@pytest.fixture(scope="session")
def texture():
    """Makes a smooth random RGB picture."""

    def make(height, width, seed=0):
        generator = torch.Generator().manual_seed(seed)
        coarse = torch.rand(1, 3, height // 6 + 2, width // 6 + 2, generator=generator)
        picture = functional.interpolate(coarse, (height, width), mode="bilinear")
        return (255 * picture[0].permute(1, 2, 0)).byte().contiguous().numpy()

    return make


@pytest.fixture(scope="session")
def pan(texture):
    """Twelve 160x120 frames whose content moves 2 pixels right and 1 down at each."""
    scene = texture(120, 160)
    return [np.roll(scene, (index, 2 * index), (0, 1)) for index in range(12)]


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("no GPU")
    return torch.device(request.param)
