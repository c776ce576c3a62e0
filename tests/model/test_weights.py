import pickle

import pytest
import torch

from ultracker.model import InputError, Tracker, Weights, tensor_files
from ultracker.model.checkpoint import Checkpoint
from ultracker.model.recipes import recipe
from ultracker.model.tensor_files import write_tensors


def untrained(name):
    settings = recipe(name)
    return Checkpoint.initial(settings.network, 3).export(settings.tracker, {"film": "a 'b'"})


@pytest.mark.parametrize("name", ["paper", "plus"])
def test_a_file_carries_everything(name, tmp_path):
    weights = untrained(name)
    weights.save(tmp_path / "w")
    loaded = Weights.load(tmp_path / "w")
    assert (loaded.architecture, loaded.tracker) == (weights.architecture, weights.tracker)
    assert loaded.provenance == {"film": "a 'b'"}
    torch.testing.assert_close(loaded.tensors, weights.tensors, check_stride=False)


@pytest.mark.parametrize("name", ["paper", "plus"])
def test_format_1_opens_with_the_scale_search_that_it_had(name, pan, tmp_path, monkeypatch):
    weights = untrained(name)
    tracker = weights.tracker.model_dump(mode="json")
    tracker["pyramid"] = {"scales": 3, "step": 1.04, "penalty": 0.975}
    header = {"architecture": weights.architecture.model_dump(), "tracker": tracker}
    with monkeypatch.context() as patch:
        patch.setattr(tensor_files, "FORMAT_VERSION", 1)
        write_tensors(tmp_path / "w", "weights", header | {"provenance": {}}, weights.tensors)
    pyramid = Weights.load(tmp_path / "w").tracker.pyramid
    assert not pyramid.one_crop and not pyramid.glide
    loaded = Tracker.load(tmp_path / "w")
    loaded.init(pan[0], (40, 30, 30, 24))
    assert loaded.update(pan[1]).box == pytest.approx((42, 31, 30, 24), abs=1)


def test_a_newer_format_is_refused(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(tensor_files, "FORMAT_VERSION", 99)
        untrained("paper").save(tmp_path / "w")
    with pytest.raises(InputError, match="version 99"):
        Tracker.load(tmp_path / "w")


@pytest.mark.parametrize("content", [b"", b"text", pickle.dumps({"a": 1})])
def test_other_files_are_refused(content, tmp_path):
    (tmp_path / "w").write_bytes(content)
    with pytest.raises(InputError, match="not an ultracker weights file"):
        Tracker.load(tmp_path / "w")


def test_initial_weights_must_fit_the_recipe():
    with pytest.raises(InputError, match="the recipe trains"):
        Checkpoint.initial(recipe("plus").network, 0, untrained("paper"))


def test_dcfnet_layout_round_trips_and_reads_bgr():
    weights = untrained("paper")
    theirs = weights.to_dcfnet()
    assert torch.equal(theirs["feature.0.weight"][:, 0], weights.tensors["conv1.weight"][:, 2])
    torch.testing.assert_close(Weights.from_dcfnet(theirs).tensors, dict(weights.tensors))
