"""Parameters as people type them into Prefect's form."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from prefect.exceptions import PrefectHTTPStatusError
from prefect.utilities.names import generate_slug

from ultracker.flows.assignments import as_changes
from ultracker.flows.evaluate import evaluate
from ultracker.flows.films import find_copy
from ultracker.flows.naming import is_made_up
from ultracker.flows.summary import verdict
from ultracker.model.errors import InputError


@given(
    st.dictionaries(
        st.from_regex(r"[a-z_]+(\.[a-z_]+)?", fullmatch=True),
        st.none() | st.booleans() | st.integers() | st.lists(st.integers(), max_size=3),
    ),
    st.sampled_from([" ", "\n", ", ", ",", "\r\n"]),
    st.sampled_from(["=", " = "]),
)
def test_settings_are_the_same_as_text_as_a_list_and_as_a_dict(changes, between, equals):
    words = [f"{key}{equals}{json.dumps(value)}" for key, value in changes.items()]
    assert as_changes(between.join(words)) == as_changes(words) == as_changes(changes) == changes


@pytest.mark.parametrize(
    "wrong", [{"effort": "Smoke"}, {"recipe": "best"}, {"until": "mining"}, {"rerun": "mining"}]
)
def test_the_server_refuses_what_is_not_among_the_choices(api, wrong):
    deployment = api.read_deployment_by_name("ul-train/movie").id
    with pytest.raises(PrefectHTTPStatusError, match=next(iter(wrong))):
        api.create_flow_run_from_deployment(deployment, parameters=wrong)


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"until": "evaluate"}, "`until` evaluate needs a data set: add `eval`"),
        ({"changes": {"stpes": 3}}, "Did you mean one of .{,80}training.steps.{,80}$"),
        ({"movie": "missing.mp4"}, "HERE/missing.mp4"),
        ({"eval": "~/missing"}, "HERE/home/missing"),
        ({"init": "~/missing"}, "HERE/home/missing"),
    ],
)
def test_a_failure_names_the_parameter_or_the_place(
    run_flow, parameters, cause, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    with pytest.raises(InputError, match=cause.replace("HERE", str(tmp_path))):
        run_flow(tmp_path / "store", **parameters)


def test_evaluate_finds_the_home_folder(trained, trained_store, tiny_clips, monkeypatch):
    home = tiny_clips.parent
    monkeypatch.setenv("HOME", str(home))
    weights = trained.summary["weights"].replace(str(home), "~")
    scores = evaluate(f"~/{tiny_clips.name}", weights, store=str(trained_store))
    assert scores["auc"] == trained.summary["evaluation"]["auc"]


@pytest.mark.parametrize("name", ["Film 1.5", "film 1.5", "Film 1.5.mp4", "FILM 1.5.MP4"])
def test_a_film_is_found_in_any_case_with_or_without_its_suffix(name, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    with pytest.raises(InputError, match=r"(?i)copy at .*/film 1\.5\.mp4[ ,]"):
        find_copy(f"~/{name}")
    (tmp_path / "Film 1.5.mp4").touch()
    assert find_copy(f"~/{name}").samefile(tmp_path / "Film 1.5.mp4")


def test_prefects_own_names_are_told_from_a_users():
    assert all(is_made_up(generate_slug(2)) for _ in range(100))
    assert not any(map(is_made_up, ["first-try", "my run", "baseline", "lr-sweep"]))


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ([3, 1, 2, 5, 1, 2], "Training helped. On 6 rendered clips, AUC rose"),
        ([-3, -1, -2, -5, -1, -2], "Training did harm. On 6 rendered clips, AUC fell"),
        ([-6, 4, 2, -5, 1, 1], "Training made no clear difference. On 6 rendered clips, AUC fell"),
        ([9, 9], "Too few clips"),
    ],
)
def test_the_verdict_rests_on_each_clips_change(changes, words):
    before = np.linspace(20, 90, len(changes))
    assert verdict(before, before + changes).startswith(words)
