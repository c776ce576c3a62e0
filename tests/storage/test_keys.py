from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ultracker.media.settings import ShotSettings
from ultracker.storage import code
from ultracker.storage.artifacts import Artifact
from ultracker.storage.keys import make_key, references
from ultracker.storage.sources import Source

VALUES = st.recursive(
    st.none() | st.integers() | st.text() | st.floats(allow_nan=False),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=6,
)
INPUTS = st.dictionaries(st.text(), VALUES, max_size=4)


@given(INPUTS, INPUTS)
def test_keys_are_equal_exactly_when_inputs_are(first, second):
    assert (make_key("code", first) == make_key("code", second)) == (first == second)
    assert make_key("code", first) == make_key("code", dict(reversed(first.items())))
    assert make_key("code", first) != make_key("other code", first)


def test_files_count_by_content_and_not_by_place():
    movie = Source(Path("/a/film.mp4"), "digest", "stamps")
    inputs = {"movie": movie, "films": [Artifact(Path("/one/decode/abc"), {})]}
    moved = {
        "movie": Source(Path("/b/renamed.mkv"), "digest", "other stamps"),
        "films": [Artifact(Path("/two/decode/abc"), {})],
    }
    assert make_key("", inputs) == make_key("", moved)
    assert make_key("", inputs) != make_key("", inputs | {"movie": replace(movie, digest="new")})
    assert list(references(inputs)) == [movie, *inputs["films"]]


def test_a_setting_given_its_own_default_changes_nothing():
    same = ShotSettings().override({"trim_start_seconds": 120.0})
    assert make_key("", {"settings": same}) == make_key("", {"settings": ShotSettings()})


def test_arrays_count_by_shape_and_value():
    arrays = np.zeros((2, 4)), np.zeros((4, 2)), np.ones((2, 4))
    assert len({make_key("", {"boxes": array}) for array in arrays}) == 3


def test_what_has_no_stable_form_is_refused():
    with pytest.raises(TypeError):
        make_key("", {"path": Path("film.mp4")})


@pytest.mark.parametrize(
    ("module", "stages"),
    [
        ("model.loss", {"train"}),
        ("model.mining", {"mine"}),
        ("evaluation.otb", {"evaluate"}),
        ("model.networks", {"initial", "mine", "train", "export", "evaluate"}),
    ],
)
def test_a_module_is_in_the_keys_of_the_stages_that_run_it(module, stages):
    everything = "initial", "mine", "train", "export", "evaluate"
    runs = {name: code.modules_run_by(f"ultracker.tasks.{name}") for name in everything}
    assert {name for name in everything if f"ultracker.{module}" in runs[name]} == stages


def test_editing_the_loss_changes_the_key_but_a_comment_does_not(tmp_path, monkeypatch):
    real_path, loss = code._path, tmp_path / "loss.py"
    source = real_path("ultracker.model.loss").read_text()
    monkeypatch.setattr(code, "_path", lambda m: loss if m.endswith(".loss") else real_path(m))
    digests = []
    for addition in ("", "# a thought\n", "WEIGHT = 2\n"):
        loss.write_text(source + addition)
        code._read.cache_clear()
        digests.append(code.code_digest("ultracker.tasks.train"))
    code._read.cache_clear()
    assert digests[0] == digests[1] != digests[2]
