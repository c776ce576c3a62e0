"""Each kernel gives what its torch definition gives. With no GPU, Triton's interpreter runs it."""

from functools import cache

import pytest
import torch

from ultracker.model import Tracker, Weights
from ultracker.model.core import kernels
from ultracker.model.core.fourier import Transform
from ultracker.model.core.frames import Frames
from ultracker.model.core.network import randomised
from ultracker.model.methods.paper.architecture import DCFNetSettings

pytest.importorskip("triton")
pytestmark = pytest.mark.filterwarnings("error:A GPU kernel failed")

CPU = torch.device("cpu")
DEVICE = torch.device("cuda") if torch.cuda.is_available() else CPU
# The interpreter has no arithmetic in bfloat16.
LEARNING = torch.float32 if DEVICE == CPU else torch.bfloat16


def random(*shape, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


def error(found, expected):
    return float((found.cpu().float() - expected).detach().norm() / expected.detach().norm())


@pytest.mark.parametrize("turned", [False, True])
def test_crops(texture, turned):
    from ultracker.model.core.kernels.crop import crop

    frames = Frames.pack([texture(40, 60), texture(75, 31, seed=1)], CPU)[torch.tensor([1, 0, 1])]
    windows = 30 * random(3, 2, 4)  # some are mirrored, and most pass an edge
    windows[0, 0, 0], windows[1, 1, 1] = torch.nan, 1e30
    angles = random(3, 2) if turned else None
    inputs = frames.pixels, frames.offsets, frames.sizes, windows
    found = crop(*(each.to(DEVICE) for each in inputs), 19, angles.to(DEVICE) if turned else None)
    expected = frames.crop(windows, 19, angles).permute(0, 2, 3, 1)
    torch.testing.assert_close(found.cpu(), expected, atol=0.01, rtol=0)


def dcfnet(side, count):
    network = randomised(DCFNetSettings().build, 0)
    network.conv1.bias.data, network.conv2.bias.data = 20 * random(2, 32)
    return network, (128 + 100 * random(count, side, side, 3)).clamp(0, 255)


def fused(network, crops, dtype):
    from ultracker.model.core.kernels.dcfnet import Features

    inputs = (each.to(DEVICE) for each in (crops, network.mean, network.neighbours))
    parameters = (each.to(DEVICE) for each in network.parameters())
    return Features.apply(*inputs, dtype, *parameters).permute(0, 3, 1, 2)


@pytest.mark.parametrize(("side", "count"), [(27, 2), *[(125, 3), (150, 1)] * (DEVICE != CPU)])
def test_features_even_where_their_squares_overflow_float16(side, count):
    network, crops = dcfnet(side, count)
    network.requires_grad_(False).conv2.weight *= 3
    assert network.conv2(network.conv1(crops.permute(0, 3, 1, 2) - 128).relu()).max() > 256
    expected = network(crops.permute(0, 3, 1, 2))
    assert error(fused(network, crops, torch.float16), expected) < 2e-3


def test_gradients_of_features():
    network, crops = dcfnet(17, 2)
    weights = random(2, 32, 17, 17)
    found, expected = (
        torch.autograd.grad((features.cpu() * weights).sum(), list(network.parameters()))
        for features in (fused(network, crops, LEARNING), network(crops.permute(0, 3, 1, 2)))
    )
    assert max(map(error, found, expected, strict=True)) < (1e-4 if DEVICE == CPU else 0.1)


@pytest.mark.parametrize(("cells", "band", "channels"), [(21, 6, 32), (70, 34, 2)])
def test_spectra_and_their_gradients(cells, band, channels, monkeypatch):
    monkeypatch.setattr(kernels, "usable", lambda device: True)
    transform = Transform(cells, band, window=0.5)
    maps = (50 + 50 * random(2, channels, cells, cells)).requires_grad_()
    expected = transform(maps)
    found = transform.to(DEVICE)(maps.to(DEVICE).half()).cpu()
    assert error(found, expected) < 1e-3
    weights = random(*expected.shape)
    gradients = (torch.autograd.grad((each * weights).sum(), maps)[0] for each in (found, expected))
    assert error(*gradients) < 2e-3


def test_a_cpu_never_uses_them():
    assert not kernels.usable(CPU)


@pytest.mark.skipif(DEVICE == CPU, reason="no GPU")
def test_frames_that_would_crowd_a_gpu_are_cropped_from_the_host(texture, monkeypatch):
    images, windows = [texture(40, 60)], 30 * random(1, 4, 4).to(DEVICE)
    expected = Frames.pack(images, DEVICE).crop(windows, 16)
    monkeypatch.setattr("ultracker.model.core.frames.gpu_memory", lambda device: 1000)
    frames = Frames.pack(images, DEVICE)
    assert not frames.pixels.is_cuda
    assert torch.equal(frames.crop(windows, 16), expected)


def test_a_tracker_gives_the_same_boxes_with_all_of_them(pan, monkeypatch):
    weights = Weights.untrained("paper", {"tracker.view.pixels": 24, "tracker.view.band": 8})

    def track(device):
        tracker = Tracker(weights, device=device)
        tracker.init(pan[0], (60, 40, 16, 16))
        return torch.tensor([tracker.update(frame).box for frame in pan[1:5]])

    expected = track(CPU)
    monkeypatch.setattr(kernels, "usable", lambda device: True)
    monkeypatch.setattr("ultracker.model.core.frames.gpu_memory", lambda device: 1 << 30)
    torch.testing.assert_close(track(DEVICE), expected, atol=0.1, rtol=0)
    assert (expected[-1, :2] - torch.tensor([68, 44])).abs().max() < 2


@pytest.mark.parametrize("fault", [lambda *_: 1 / 0, lambda *_: torch.zeros(2, 19, 19, 3)])
def test_a_kernel_that_fails_its_trial_gives_way_to_torch_and_says_so_once(
    texture, monkeypatch, fault
):
    frames, windows = Frames.pack([texture(40, 60)], CPU), 30 * random(1, 2, 4)
    expected = frames.crop(windows, 19)
    monkeypatch.setattr(kernels, "usable", lambda device: True)
    monkeypatch.setattr(kernels, "_passes", cache(kernels._passes.__wrapped__))
    monkeypatch.setattr("ultracker.model.core.kernels.crop.crop", fault)
    with pytest.warns(UserWarning, match="failed its crop trial") as said:
        assert all(frames.crop(windows, 19).equal(expected) for _ in range(2))
    assert len(said) == 1
