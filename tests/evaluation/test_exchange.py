import numpy as np
import onnxruntime
import pytest
import torch
from torch import nn

from ultracker.evaluation.exchange import read_dcfnet, write_dcfnet, write_onnx
from ultracker.model import Weights
from ultracker.model.errors import InputError
from ultracker.model.methods.table import METHODS


def crops(*shape):
    return torch.rand(shape, generator=torch.Generator().manual_seed(0)) * 255


@pytest.mark.parametrize("name", METHODS)
def test_onnxruntime_gives_the_same_features_at_any_size(tmp_path, name):
    weights = Weights.untrained(name)
    write_onnx(weights, tmp_path / "net.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "net.onnx")
    for batch in (crops(1, 3, 125, 125), crops(3, 3, 48, 64)):
        (features,) = session.run(["features"], {"crops": batch.numpy()})
        np.testing.assert_allclose(features, weights.network()(batch), rtol=1e-4, atol=1e-3)


def test_a_dcfnet_loads_the_export_and_gives_the_same_features(tmp_path, weights):
    write_dcfnet(weights, tmp_path / "param.pth")
    theirs = nn.Module()
    theirs.feature = nn.Sequential(
        nn.Conv2d(3, 32, 3, padding=1),
        nn.ReLU(),
        nn.Conv2d(32, 32, 3, padding=1),
        nn.LocalResponseNorm(5, 1e-4, 0.75, 1),
    )
    # As the old torch that DCFNet needs reads it: `weights_only` refuses that torch's format.
    theirs.load_state_dict(torch.load(tmp_path / "param.pth", weights_only=False))
    rgb = crops(2, 3, 32, 32)
    bgr = rgb.flip(1) - torch.tensor([104, 117, 123])[:, None, None]
    torch.testing.assert_close(theirs.feature(bgr), weights.network()(rgb), rtol=1e-4, atol=1e-3)

    np.savez(tmp_path / "param.npz", **theirs.state_dict())
    torch.testing.assert_close(
        dict(read_dcfnet(tmp_path / "param.npz").tensors), dict(weights.tensors)
    )


@pytest.mark.parametrize(
    "arrays",
    [
        None,
        {"other": np.zeros(3)},
        {"conv1_weight": np.array([{}])},
        {f"conv{n}_{part}": np.zeros(3) for n in "12" for part in ("weight", "bias")},
    ],
)
def test_other_files_are_refused(tmp_path, arrays):
    path = tmp_path / "net.npz"
    np.savez(path, **arrays) if arrays else path.write_text("text")
    with pytest.raises(InputError, match=r"net\.npz"):
        read_dcfnet(path)
