"""Cancel, Pause, Delete and Retry, as the UI sends them."""

import json
import time
from contextlib import suppress

import pytest
from pipeline_fixtures import PATIENCE, TINY, TINY_WORDS, wait_until
from prefect.states import Cancelling, Scheduled, Suspended
from prefect_views import (
    cards_of,
    log_of,
    newest_run,
    rounds_of,
    subflows_of,
    tasks_of,
    unfinished_below,
)

from ultracker.cli.main import main
from ultracker.storage.layout import Store
from ultracker.storage.runs import RunRecord


@pytest.fixture
def train_until(api, trained_store, tiny_film, tmp_path, monkeypatch, capsys):
    """Runs the command, whose training gets half way, calls `act(run)` and never ends."""
    monkeypatch.setenv("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "INFO")  # which it changes

    def run(act):
        def stall(*_, progress, **__):
            progress(1, 2)
            act(newest_run(trained_store))
            time.sleep(PATIENCE)
            pytest.fail("The run was not stopped.")

        monkeypatch.setattr("ultracker.model.learning.training.train_round", stall)
        words = ["train", tiny_film, *TINY_WORDS, "--rerun", "train", "--own-prefect"]
        words += ["--store", trained_store, "--out", tmp_path / "weights"]
        assert main(list(map(str, words))) == 130
        assert not (tmp_path / "weights").exists()
        message = capsys.readouterr().err
        main(["status", "--store", str(trained_store), "--json"])
        states = {run["id"]: run["state"] for run in json.loads(capsys.readouterr().out)["runs"]}
        return message, states[newest_run(trained_store)]

    return run


def test_a_commands_run_shows_its_progress_and_stops_when_cancelled(
    train_until, trained_store, api
):
    def watch_and_cancel(run):
        wait_until(lambda: cards_of(api, run)[-1].description == "train 1: 50% done", "the card")
        share = cards_of(api, run)[-1].data
        assert 0 < share < 50 and isinstance(share, int)
        for each in (run, rounds_of(api, run)["round 1"].id):
            wait_until(lambda each=each: "train 1: " in log_of(api, each), "the log")
        api.set_flow_run_state(run, Cancelling())

    message, state = train_until(watch_and_cancel)
    assert "ultracker: The run was cancelled in Prefect" in message
    assert state == "cancelled"
    run = newest_run(trained_store)
    (this_round,) = subflows_of(api, run)
    assert api.read_flow_run(run).state.name == this_round.state.name == "Cancelled"
    assert tasks_of(api, this_round.id, "train 1")["train 1"].state.name == "Cancelled"
    assert cards_of(api, run)[-1].description == "Cancelled during train 1"
    wait_until(lambda: "Finished in state Cancelled('The run was" in log_of(api, run), "the log")


def test_a_commands_run_stops_when_deleted(train_until, api):
    rounds = []

    def delete(run):
        rounds.extend(subflows_of(api, run))
        api.delete_flow_run(run)

    message, state = train_until(delete)
    assert "ultracker: The run was deleted in Prefect" in message
    assert state == "deleted"
    assert api.read_flow_run(rounds[0].id).state.name == "Cancelled"


def test_a_run_stops_though_a_library_swallows_the_first_attempt(train_until, api, monkeypatch):
    monkeypatch.setattr("ultracker.flows.stopping.REPEAT_SECONDS", 2)

    def cancel_under_a_bare_except(run):
        with suppress(BaseException):
            api.set_flow_run_state(run, Cancelling())
            time.sleep(PATIENCE)

    assert train_until(cancel_under_a_bare_except)[1] == "cancelled"


@pytest.mark.slow
def test_a_served_run_is_paused_resumed_cancelled_and_retried(api, trained_store, tiny_film):
    usual = {"movie": str(tiny_film), "effort": "smoke", "store": str(trained_store)}
    usual |= {"until": "train", "device": "cpu"}
    endless = usual | {"set": TINY | {"training.steps": 100_000}}
    deployment = api.read_deployment_by_name("ul-train/movie").id
    run = api.create_flow_run_from_deployment(deployment, parameters=endless).id
    record = RunRecord(Store.open(trained_store), str(run))

    def stop_while_training(state):
        wait_until(
            lambda: any(card.description.startswith("train 1") for card in cards_of(api, run))
        )
        api.set_flow_run_state(run, state, force=True)
        wait_until(lambda: not record.store.is_held(record.id), "the run to stop")
        wait_until(lambda: not unfinished_below(api, run), "its round to end")
        wait_until(lambda: api.read_flow_run(run).state.name != "Cancelling")
        return record.facts()["state"], api.read_flow_run(run).state.name

    assert stop_while_training(Suspended()) == ("paused", "Suspended")
    api.resume_flow_run(run)
    assert stop_while_training(Cancelling()) == ("cancelled", "Cancelled")
    wait_until(lambda: "Finished in state Cancelled('The run was" in log_of(api, run), "the log")

    api.update_flow_run(run, parameters=usual | {"set": TINY, "rerun": "train:2"})
    api.set_flow_run_state(run, Scheduled(name="AwaitingRetry"), force=True)
    wait_until(lambda: api.read_flow_run(run).state.is_final(), "the retry")
    assert api.read_flow_run(run).state.is_completed()
    keys = [card.key for card in cards_of(api, run)]
    assert keys == ["summary", "files", "loss", "pairs", "proposals", "shots", "movie", "progress"]
    assert sorted((each.name, each.state.name) for each in subflows_of(api, run)) == [
        *[("round 1", "Cancelled")] * 2,
        ("round 2", "Completed"),
    ]
