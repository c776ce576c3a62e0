from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ultracker.media.settings import ShotSettings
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
