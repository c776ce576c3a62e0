"""`ul-round` on its own, given the parameters that a full run gave it."""

import shutil
from pathlib import Path

import pytest
from pipeline_fixtures import computed, wait_until
from prefect_views import newest_run, pages_of, rounds_of

from ultracker.flows.round import one_round
from ultracker.model.errors import InputError


@pytest.fixture
def parameters(trained, trained_store, api):
    rounds = rounds_of(api, newest_run(trained.store))
    return {name: run.parameters | {"store": str(trained_store)} for name, run in rounds.items()}


def test_rounds_run_alone_are_found_by_the_next_full_run(
    parameters, run_flow, trained, trained_store, api
):
    for stage in ("initial", "mine", "train"):
        shutil.rmtree(trained_store / "artifacts" / stage)
    _, checkpoint = one_round(**parameters["round 1"] | {"checkpoint": None})
    assert checkpoint.name in pages_of(api, newest_run(trained_store))["files"]

    deployment = api.read_deployment_by_name("ul-round/round").id
    second = parameters["round 2"] | {"checkpoint": checkpoint.name}
    run = api.create_flow_run_from_deployment(deployment, parameters=second).id
    wait_until(lambda: api.read_flow_run(run).state.is_final(), "the round")
    assert api.read_flow_run(run).state.is_completed()

    summary = run_flow(trained_store)
    assert not {"mine", "train"} & set(computed(summary))
    assert Path(summary["weights"]).read_bytes() == trained.weights


def test_a_round_of_the_head_runs_alone(parameters, run_flow, trained_store):
    shutil.rmtree(trained_store / "artifacts" / "head")
    one_round(**parameters["head round 1"] | {"checkpoint": None})
    assert computed(run_flow(trained_store)) == []


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"checkpoint": None}, "needs `checkpoint`"),
        ({"number": 3}, "from 1 to `count`"),
        ({"proposals": "../keys"}, "`proposals` got '../keys'"),
        ({"films": ["decode/0123"]}, "`films` got 'decode/0123'"),
        ({"kind": "tarin"}, "Its kinds are: train, head"),
        ({"kind": "head"}, "needs `given`"),
    ],
)
def test_a_mistake_names_its_parameter(parameters, changes, cause):
    with pytest.raises(InputError, match=cause):
        one_round(**parameters["round 2"] | changes)
