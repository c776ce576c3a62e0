"""The fast paths give the answers of the plain implementation, on a CPU and on any GPU."""

import numpy as np
import pytest
import torch

from benchmarks import plain
from benchmarks.scene import Scene
from ultracker.model import MultiTracker, Weights
from ultracker.model.core.frames import Frames
from ultracker.model.core.view import View
from ultracker.model.learning.checkpoint import Checkpoint
from ultracker.model.learning.loss import pair_losses, ridge_response
from ultracker.model.learning.mining import FramePair, mine
from ultracker.model.learning.rng import RoundRng
from ultracker.model.methods.paper import network
from ultracker.model.methods.table import recipe

PAPER = recipe("paper", "full")
CHECKPOINT = Checkpoint.initial(PAPER.network, 0)
SCENE = Scene()


@pytest.fixture(params=["cpu", "cpu in bfloat16", *["cuda"] * torch.cuda.is_available()])
def device(request, monkeypatch):
    monkeypatch.setattr(network, "has_bfloat16", lambda: "bfloat16" in request.param)
    return torch.device(request.param.split()[0])


@pytest.fixture
def reference():
    return plain.Network(CHECKPOINT.tensors)


def frame(number):
    return plain.as_frame(SCENE.frame(number))


def assert_alike(fast, expected, device, *, cpu, half=2e-2):
    """Within a share of the largest value. Half precision has eight to eleven bits."""
    share = cpu if device.type == "cpu" and not network.has_bfloat16() else half
    atol = share * float(expected.detach().abs().max())
    torch.testing.assert_close(fast.cpu(), expected, rtol=0, atol=atol)


def test_crops(device):
    boxes = torch.tensor([[100.3, 80.7, 50, 70], [-20, 330, 60, 45], [0, 0, 640, 360]])
    windows = torch.cat([boxes[:, :2] - boxes[:, 2:], 3 * boxes[:, 2:]], 1)[None].to(device)
    crops = Frames.pack([SCENE.frame(0)], device).crop(windows, plain.SIDE)
    assert_alike(crops, plain.crop(frame(0), boxes), device, cpu=1e-4)


def test_features(device, reference):
    crops = plain.crop(frame(0), torch.tensor(SCENE.boxes(2)))
    features = CHECKPOINT.network().to(device).forward_half(crops.to(device))
    assert_alike(features.float(), reference(crops), device, cpu=1e-5)


def test_responses(device, reference):
    boxes = torch.tensor(SCENE.boxes(2))
    view = View(CHECKPOINT.network(), PAPER.tracker.view).to(device)
    crops = (plain.crop(frame(number), boxes).to(device) for number in (0, 3))
    template, search = (view.windowed(view.network.forward_half(each)) for each in crops)
    response = view.fourier.inverse(ridge_response(template, search, view.label(), 1e-4))
    expected = plain.Tracker(reference, frame(0), boxes).response(frame(3))
    assert_alike(response[:, 0], expected, device, cpu=1e-3)


def test_loss_and_gradients(device, reference):
    boxes = torch.tensor(SCENE.boxes(2))
    crops = torch.stack([plain.crop(frame(number), boxes) for number in (0, 3)], 1)
    expected = plain.loss(reference, *crops.unbind(1), dropout=0)
    expected.backward()

    settings = PAPER.training.override({"dropout": 0})
    view = View(CHECKPOINT.network(), settings.view).to(device).train().requires_grad_()
    shift = torch.zeros(2, 2, device=device)
    loss = pair_losses(view, crops.to(device), shift, settings, RoundRng(0, 0, device)).mean()
    loss.backward()
    assert_alike(loss, expected, device, cpu=1e-3)
    for name, parameter in reference.named_parameters():
        found = view.network.get_parameter(name).grad
        assert_alike(found, parameter.grad, device, cpu=5e-3, half=3e-2)


def test_mined_boxes(device, reference):
    boxes = SCENE.boxes(6)
    pairs = mine(CHECKPOINT, [FramePair(0, 3, boxes)], SCENE.read, PAPER.mining, device=device)
    forward, back, kept = plain.mine(reference, frame(0), frame(3), torch.tensor(boxes))
    np.testing.assert_allclose(pairs.box_b, forward, atol=0.2)
    np.testing.assert_allclose(pairs.box_back, back, atol=0.3)
    np.testing.assert_allclose(pairs.box_b - boxes, [[6, 3, 0, 0]] * 6, atol=1)
    assert np.flatnonzero(pairs.kept).tolist() == sorted(kept)


def test_tracks(device, reference):
    boxes = SCENE.boxes(2)
    tracker = MultiTracker(Weights.untrained("paper"), device=device)
    tracker.init(SCENE.frame(0), boxes)
    expected = plain.Tracker(reference, frame(0), torch.tensor(boxes))
    for number in range(1, 11):
        found = [result.box for result in tracker.update(SCENE.frame(number))]
        np.testing.assert_allclose(found, expected.update(frame(number)), atol=0.2)
