import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ultracker.model import InputError
from ultracker.model.methods.method import EFFORTS
from ultracker.model.methods.table import METHODS, recipe


@given(st.sampled_from(list(METHODS)), st.sampled_from(EFFORTS))
def test_flat_settings_round_trip(name, effort):
    settings = recipe(name, effort)
    assert settings.override(settings.flat()) == settings


@given(st.integers(1, 10_000))
def test_a_short_key_changes_one_setting_from_text(value):
    before = recipe("paper")
    after = before.override({"max_gap": str(value)})
    assert after.flat() == before.flat() | {"mining.max_gap": value}


def test_none_unsets_an_optional_setting():
    assert recipe("paper").override({"training.steps": "none"}).training.steps is None


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"mining.max_gaps": 3}, "Did you mean one of mining.max_gap"),
        ({"stpes": 3}, r"one of training.steps\?"),
        ({"mining.pyramid.scales": 100_000}, "less than or equal to 33"),
        ({"tracker.view.context": 1e30}, "less than or equal to 20"),
        ({"pixels": 64}, "ambiguous"),
        ({"max_gap": "0"}, "mining.max_gap=0"),
        ({"training.learning_rate": "nan"}, "finite"),
    ],
)
def test_bad_changes_name_the_cause(changes, message):
    with pytest.raises(InputError, match=message):
        recipe("paper").override(changes)


def test_full_effort_is_ten_epochs_of_400_shots_a_round():
    assert recipe("paper", "full").round_count(shots=1500) == 40


def test_an_unknown_recipe_lists_the_known_ones():
    with pytest.raises(InputError, match="paper, plus"):
        recipe("best")


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [("methods.plus.method", ["torch"]), ("tracker", ["prefect", "zarr", "av", "cv2"])],
)
def test_layers_import_only_what_they_may(module, unwanted):
    code = (
        f"import sys, ultracker.model.{module}; print([m for m in {unwanted} if m in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"
