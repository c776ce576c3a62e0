"""Adaptation, the per-channel filters, and the tracker that they make."""

import cv2
import numpy as np
import pytest
import torch

from ultracker.model import MultiTracker, Tracker, Weights
from ultracker.model.core.fourier import Fourier
from ultracker.model.core.network import randomised
from ultracker.model.core.view import View
from ultracker.model.methods.table import find_method, recipe
from ultracker.model.methods.traca.adaptation import (
    adapt,
    orthogonality_loss,
    seven_samples,
    target_channels,
)
from ultracker.model.methods.traca.filters import TracaFilter, channel_filters, mean_energy

SETTINGS = recipe("traca", "smoke").override({"view.pixels": 64, "adaptation.steps": 2})


@pytest.fixture(scope="module")
def network():
    return randomised(SETTINGS.network.build, 0).requires_grad_(False)


@pytest.fixture
def weights(network):
    def make(**changes):
        return Weights(
            find_method("traca"),
            SETTINGS.network,
            SETTINGS.tracker.override(changes),
            network.state_dict(),
        )

    return make


def scene(*corners):
    """A dull backdrop, with a textured 24-pixel square at each (x, y)."""
    rng = np.random.default_rng(0)
    image = cv2.resize(rng.integers(110, 125, (12, 20, 3), np.uint8), (200, 120))
    for x, y in corners:
        image[y : y + 24, x : x + 24] = cv2.resize(
            rng.integers(256, size=(5, 5, 3), dtype="u1"), (24, 24)
        )
    return image


def random_codes(*shape):
    return torch.rand(shape, dtype=torch.float64, generator=torch.Generator().manual_seed(0))


def test_the_orthogonality_loss_passes_gradcheck():
    fourier = Fourier(5, 2, torch.float64)
    label = fourier.label(torch.tensor([0.1], dtype=torch.float64))
    codes = random_codes(2, 3, 5, 5).requires_grad_()
    assert torch.autograd.gradcheck(
        lambda c: orthogonality_loss(fourier(c), fourier, label, 0.1), codes
    )


def test_the_orthogonality_loss_is_the_squared_cosine_of_the_filters_in_space():
    fourier, codes = Fourier(9, 4, torch.float64), random_codes(1, 2, 9, 9)
    label = fourier.label(torch.tensor([0.1], dtype=torch.float64))
    spectrum = fourier(codes)
    filters = fourier.inverse(channel_filters(spectrum, label, mean_energy(fourier, spectrum)))
    cosine = torch.cosine_similarity(*filters[0].flatten(1), dim=0)
    torch.testing.assert_close(orthogonality_loss(spectrum, fourier, label, 1), cosine**2)


def test_adaptation_makes_the_filters_less_alike(network):
    view, expert = View(network, SETTINGS.tracker.view), network.experts[0]
    crop = torch.tensor(scene((20, 20))[:64, :64]).permute(2, 0, 1).float()
    features, before = network(seven_samples(crop)), expert.encode1.weight.clone()

    def likeness(**changes):
        settings = recipe("traca").tracker.filter.override(changes)
        spectrum = view.windowed(adapt(expert, features, view, settings)(features)[1])
        return orthogonality_loss(spectrum, view.fourier, view.label(), settings.regulariser)

    assert likeness() < 0.8 * likeness(steps=0)
    assert likeness() < likeness(orthogonality=0)
    assert expert.encode1.weight.equal(before)


def test_channels_of_the_background_are_removed():
    codes = torch.zeros(4, 10, 10)  # the first is dead
    codes[1, 0], codes[2], codes[3, 4:6, 1:9] = 1, 1, 1
    assert target_channels(codes, torch.tensor([0.8, 0.2]), 2).tolist() == [3, 2]


def test_fusion_discounts_a_channel_that_sees_only_noise(network):
    view = View(network, SETTINGS.tracker.view)
    first, noise = random_codes(2, 1, 2, 16, 16).float() - 0.5
    second = torch.stack([first[:, 0].roll(3, 2), 5 * noise[:, 1]], 1)
    ratios = []
    for fusion in (0, 1000):
        rule = TracaFilter(SETTINGS.tracker.filter.override({"fusion": fusion}), view)
        state = rule.start(view.fourier(first))
        spectrum = rule.respond(state, view.fourier(second)[:, None])
        response = view.fourier.inverse(spectrum[0])[0, 0]
        ratios.append(response[0, 3] / response.norm())
    assert ratios[1] > 2 * ratios[0] and response.argmax() == 3


@pytest.mark.parametrize("compress", [True, False])
def test_targets_are_followed_alone_and_in_a_batch(weights, compress, tmp_path):
    frames = [scene((30 + 3 * step, 30), (140, 70 - 2 * step)) for step in range(8)]
    weights(compress=compress).save(tmp_path / "traca.safetensors")
    both, one = (kind.load(tmp_path / "traca.safetensors") for kind in (MultiTracker, Tracker))
    both.init(frames[0], [(30, 30, 24, 24), (140, 70, 24, 24)])
    one.init(frames[0], (140, 70, 24, 24))
    for frame in frames[1:]:
        results, alone = both.update(frame), one.update(frame)
    np.testing.assert_allclose([r.box[:2] for r in results], [(51, 30), (140, 56)], atol=3)
    np.testing.assert_allclose(alone.box, results[1].box, atol=0.1)


@pytest.mark.parametrize(("fall", "recovers"), [(0.7, True), (0, False)])
def test_a_target_is_found_again_where_it_was_hidden(weights, fall, recovers):
    tracker = Tracker(weights(fall=fall, after_frames=2))
    tracker.init(scene((40, 50)), (40, 50, 24, 24))
    for _ in range(4):
        tracker.update(scene((40, 50)))
    for step in range(1, 16):  # a faint likeness leads the tracker away
        decoy = scene((40 + 5 * step, 50))
        tracker.update(cv2.addWeighted(decoy, 0.25, scene(), 0.75, 0))
    found = tracker.update(scene((40, 50))).box
    assert (abs(found[0] - 40) < 3) == recovers
