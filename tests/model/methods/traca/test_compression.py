"""The backbone, the auto-encoders and the contexts."""

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from torch.nn import functional

from ultracker.model.core.network import randomised
from ultracker.model.errors import InputError
from ultracker.model.learning.rng import RoundRng
from ultracker.model.methods.traca.autoencoder import AutoEncoder, add_noise, fit
from ultracker.model.methods.traca.backbone import Backbone, read_backbone
from ultracker.model.methods.traca.contexts import ContextNet, cluster, fit_context
from ultracker.model.methods.traca.samples import best_proposals
from ultracker.model.methods.traca.settings import FitSettings, NoiseSettings


@pytest.fixture
def rng():
    return RoundRng(0, 0, torch.device("cpu"))


def plain_resnet(tensors, maps):
    """ResNet-18 written directly on its published tensors, giving each layer's output."""

    def unit(maps, conv, norm, stride=1):
        kernel = tensors[f"{conv}.weight"]
        maps = functional.conv2d(maps, kernel, stride=stride, padding=kernel.shape[-1] // 2)
        parts = ("running_mean", "running_var", "weight", "bias")
        return functional.batch_norm(maps, *(tensors[f"{norm}.{part}"] for part in parts))

    maps = functional.max_pool2d(unit(maps, "conv1", "bn1", 2).relu(), 3, 2, 1)
    yield maps
    for layer in range(1, 5):
        for block in range(2):
            at, halves = f"layer{layer}.{block}", layer > 1 and block == 0
            skip = unit(maps, f"{at}.downsample.0", f"{at}.downsample.1", 2) if halves else maps
            inner = unit(maps, f"{at}.conv1", f"{at}.bn1", 1 + halves).relu()
            maps = (unit(inner, f"{at}.conv2", f"{at}.bn2") + skip).relu()
        yield maps


def test_the_folded_backbone_equals_resnet_18(backbone_folder, rng):
    path, backbone = backbone_folder / "model.safetensors", Backbone()
    backbone.load_state_dict(read_backbone(path))
    crops = 255 * rng.uniform(2, 3, 64, 64)
    expected = list(plain_resnet(load_file(path), (crops - backbone.mean) / backbone.deviation))
    for layer in range(4):
        features = backbone(crops, layer)
        torch.testing.assert_close(features, expected[layer], atol=1e-3, rtol=1e-3)
        described = backbone.describe(features, layer)
        torch.testing.assert_close(described, expected[4].mean((2, 3)), atol=1e-3, rtol=1e-3)


def test_another_model_is_not_taken_for_the_backbone(tmp_path):
    path = tmp_path / "model.safetensors"
    save_file({"embedding": torch.ones(3)}, path)
    with pytest.raises(InputError, match="not a ResNet-18"):
        read_backbone(path)
    path.write_bytes(b"a pickle, perhaps")
    with pytest.raises(InputError, match="not safetensors"):
        read_backbone(path)


def test_noise_zeroes_whole_channels_and_swaps_whole_vectors(rng):
    clean = 1 + rng.uniform(4, 20, 10, 10)
    corrupted = add_noise(clean, NoiseSettings(corruption=0.1, exchange=0), rng)
    zeroed = (corrupted == 0).all((2, 3))
    assert zeroed.sum(1).tolist() == [2] * 4 and len(zeroed.unique(dim=0)) > 1
    assert corrupted[~zeroed].equal(clean[~zeroed])

    exchanged = add_noise(clean, NoiseSettings(corruption=0, exchange=0.1), rng)
    assert (exchanged != clean).all(1).sum((1, 2)).tolist() == [10] * 4
    torch.testing.assert_close(exchanged.prod(1).sum((1, 2)), clean.prod(1).sum((1, 2)))

    dropped = add_noise(clean, NoiseSettings(corruption=0, exchange=0, dropout=0.2), rng)
    assert (dropped == 0).float().mean() == pytest.approx(0.2, abs=0.02)


def test_training_lowers_the_error_and_a_nan_is_refused(rng):
    features = (rng.uniform(20, 6, 6, 4) @ rng.uniform(4, 64)).permute(0, 3, 1, 2)
    coder = randomised(lambda: AutoEncoder(64, 48, 32), 0)
    settings = FitSettings(epochs=20, learning_rate=2e-3)
    losses = fit(coder, features.half(), settings, NoiseSettings(), rng)
    assert len(losses) == 40 and losses[-1] < 0.2 * losses[0]
    with pytest.raises(InputError, match="NaN"):
        fit(coder, features * torch.nan, settings, NoiseSettings(), rng)


def test_centring_leaves_no_unit_dead(rng):
    features = 3 * rng.uniform(8, 64, 24, 24)
    coder = randomised(lambda: AutoEncoder(64, 48, 32), 0)
    assert (coder(features)[0] > 0).float().mean((0, 2, 3)).min() < 0.05
    coder.centre(features)
    assert all((codes > 0).float().mean((0, 2, 3)).min() > 0.2 for codes in coder(features))


def test_clusters_follow_the_crowds_not_the_outliers_and_the_network_learns_them(rng):
    truth = torch.arange(90) % 3
    crowds = rng.uniform(3, 512)[truth] + rng.within(0.01, 90, 512)
    points = torch.cat([crowds, 2 * rng.uniform(3, 512) - 0.5])
    found = cluster(points, 3, rng)
    assert len(found[:3].unique()) == 3 and found[:90].equal(found[truth])
    context = randomised(lambda: ContextNet(3), 0)
    assert fit_context(context, points, found, 30, rng) == 1
    with pytest.raises(InputError, match="93 samples, but 50 experts need 100"):
        cluster(points, 50, rng)


def test_samples_are_the_best_proposals_of_every_frame():
    ranked = np.arange(3.0)[:, None].repeat(4, 1)
    frames, boxes = best_proposals([(5, 9, ranked), (7, 9, ranked[:1]), (8, 9, ranked)], 5)
    assert frames.tolist() == [5, 5, 7, 8, 8] and boxes[:, 0].tolist() == [0, 1, 0, 0, 1]
