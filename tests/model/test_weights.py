import pickle
from dataclasses import replace
from math import isfinite

import pytest
import torch

from ultracker.model import InputError, Tracker, Weights
from ultracker.model.core import tensor_files
from ultracker.model.core.tensor_files import write_tensors
from ultracker.model.methods.table import recipe


def untrained(name):
    return replace(Weights.untrained(name), provenance={"film": "a 'b'"})


@pytest.mark.parametrize("name", ["paper", "plus"])
def test_a_file_carries_everything(name, tmp_path):
    weights = untrained(name)
    weights.save(tmp_path / "w")
    loaded = Weights.load(tmp_path / "w")
    assert (loaded.architecture, loaded.tracker) == (weights.architecture, weights.tracker)
    assert loaded.provenance == {"film": "a 'b'"}
    torch.testing.assert_close(loaded.tensors, weights.tensors, check_stride=False)


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(
    ("name", "network", "rule"), [("paper", "dcfnet", "plain"), ("plus", "compact", "regularised")]
)
def test_older_formats_open_whole(version, name, network, rule, pan, tmp_path, monkeypatch):
    headless = {"head_channels": None} if name == "plus" else {}
    weights = Weights.untrained(name, headless).with_settings({"lost_below": 0.11})
    newer = {"shape", "course", "recovery"}
    tracker = {key: value for key, value in weights.tracker.tree().items() if key not in newer}
    tracker["filter"]["kind"] = rule
    if version == 1:
        tracker["pyramid"] = {"scales": 3, "step": 1.04, "penalty": 0.975}
    header = {
        "architecture": weights.architecture.features().tree() | {"kind": network},
        "tracker": tracker,
    }
    with monkeypatch.context() as patch:
        patch.setattr(tensor_files, "FORMAT_VERSION", version)
        write_tensors(
            tmp_path / "w", "weights", header | {"provenance": {"seed": 4}}, weights.tensors
        )
    loaded = Weights.load(tmp_path / "w")
    assert (loaded.method.name, loaded.tracker.lost_below, loaded.provenance) == (
        name,
        0.11,
        {"seed": 4},
    )
    assert loaded.tracker.pyramid.one_crop == (name == "plus")
    tracker = Tracker(loaded)
    tracker.init(pan[0], (40, 30, 30, 24))
    assert tracker.update(pan[1]).box == pytest.approx((42, 31, 30, 24), abs=1)


def test_a_head_whose_header_names_no_masker_opens_whole(pan, tmp_path):
    weights = Weights.untrained("plus", {"masks_template": False})
    architecture = weights.architecture.model_dump(exclude={"masks_template"})
    header = {"method": "plus", "architecture": architecture, "tracker": weights.tracker.tree()}
    write_tensors(tmp_path / "w", "weights", header | {"provenance": {}}, weights.tensors)
    loaded = Weights.load(tmp_path / "w")
    assert loaded.identity() == weights.identity()
    tracker = Tracker(loaded, eager=True)
    tracker.init(pan[0], (40, 30, 30, 24))
    assert all(map(isfinite, tracker.update(pan[1]).box))


@pytest.mark.parametrize(("channels", "message"), [(6000, "less than or equal"), (500, "not fit")])
def test_a_header_that_asks_for_more_than_the_file_holds_is_refused(channels, message, tmp_path):
    weights = untrained("paper")
    replace(
        weights, architecture=weights.architecture.model_copy(update={"channels": channels})
    ).save(tmp_path / "w")
    with pytest.raises(InputError, match=message):
        Weights.load(tmp_path / "w")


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
        untrained("paper").tensors_for(recipe("plus").network)


def test_dcfnet_layout_round_trips_and_reads_bgr():
    weights = untrained("paper")
    theirs = weights.to_dcfnet()
    assert torch.equal(theirs["feature.0.weight"][:, 0], weights.tensors["conv1.weight"][:, 2])
    torch.testing.assert_close(Weights.from_dcfnet(theirs).tensors, dict(weights.tensors))
