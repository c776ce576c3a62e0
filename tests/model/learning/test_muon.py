import pytest
import torch

from ultracker.model.learning.muon import Muon


@pytest.mark.parametrize("shape", [(8, 6, 3, 3), (16, 4, 1, 1)])
def test_it_moves_as_torchs_own_does(shape):
    generator = torch.Generator().manual_seed(0)
    first = torch.randn(shape, generator=generator)
    kernel = first.clone(memory_format=torch.channels_last)
    matrix = first.flatten(1).clone()
    ours = Muon([kernel], torch.tensor(0.01), decay=0.1)
    theirs = torch.optim.Muon([matrix], 0.01, 0.1, 0.9, adjust_lr_fn="match_rms_adamw")
    for _ in range(5):
        gradient = torch.randn(shape, generator=generator)
        kernel.grad = gradient.clone(memory_format=torch.channels_last)
        matrix.grad = gradient.flatten(1)
        ours.step()
        theirs.step()
    # Theirs rounds to bfloat16 throughout.
    assert (kernel.flatten(1) - matrix).norm() < 0.05 * (first.flatten(1) - matrix).norm()
