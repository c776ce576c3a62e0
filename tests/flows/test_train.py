import shutil
from pathlib import Path

import pytest
from pipeline_fixtures import STAGES, computed, wait_until
from prefect.client.schemas.filters import ArtifactFilter, FlowRunFilter

from ultracker.media.synthetic import render_film
from ultracker.model import Weights
from ultracker.model.errors import InputError
from ultracker.storage.layout import Store
from ultracker.storage.runs import all_runs

pytestmark = pytest.mark.usefixtures("no_quiet_wait")


def newest_run(store):
    return max(all_runs(Store.open(store)), key=lambda run: run.path.stat().st_mtime_ns).id


def rounds_of(api, run):
    wanted = FlowRunFilter(parent_flow_run_id={"any_": [run]})
    return sorted(found.name for found in api.read_flow_runs(flow_run_filter=wanted))


def pages_of(api, run):
    wanted = ArtifactFilter(flow_run_id={"any_": [run]})
    return {page.key: page.data for page in api.read_artifacts(artifact_filter=wanted)}


def test_a_film_becomes_weights_that_say_where_they_came_from(trained, api):
    assert computed(trained.summary) == list(STAGES)
    assert (trained.summary["frames"], trained.summary["shots"]) == (64, 4)
    assert trained.summary["evaluation"]["auc"] > 50
    provenance = Weights.load(trained.summary["weights"]).provenance
    assert provenance["movies"][0]["name"] == "film.mp4"
    assert provenance["settings"]["proposals.size"] == 96
    assert rounds_of(api, newest_run(trained.store)) == ["round 1", "round 2"]


def test_a_second_run_computes_nothing_and_still_shows_everything(
    run_flow, trained, trained_store, tiny_clips, api
):
    again = run_flow(trained_store, eval=str(tiny_clips))
    assert again["stages"] == dict.fromkeys(STAGES, "cached")
    assert Path(again["weights"]).read_bytes() == trained.weights

    run = newest_run(trained_store)
    assert rounds_of(api, run) == []
    pages = pages_of(api, run)
    for key in ("shots", "proposals", "pairs", "loss", "evaluation"):
        assert "](data:image/" in pages[key]
    assert "film.mp4" in pages["movie"]
    folders = trained_store / "artifacts"
    assert str(folders) in pages["files"]
    assert str(Path(again["weights"]).parent.relative_to(folders)) in pages["files"]
    assert again["weights"] in pages["summary"]
    assert pages["progress"] == 100

    def states():
        tasks = api.read_task_runs(flow_run_filter=FlowRunFilter(id={"any_": [run]}))
        return {t.name: t.state.name for t in tasks if t.state and t.state.is_final()}

    wait_until(
        lambda: {"decode", "mine 1", "train 1", "mine 2", "train 2", "evaluate"} <= set(states())
    )
    assert set(states().values()) == {"Cached"}


@pytest.mark.parametrize(
    ("changes", "first"),
    [
        ({"decode.quality": 70}, "decode"),
        ({"shots.trim_start_seconds": 900}, "shots"),
        ({"proposals.limit": 5}, "proposals"),
        ({"mining.max_gap": 3}, "mine"),
        ({"tracker.lost_below": 0.11}, "export"),
    ],
)
def test_a_setting_recomputes_exactly_what_depends_on_it(run_flow, trained_store, changes, first):
    assert computed(run_flow(trained_store, changes)) == list(STAGES[STAGES.index(first) : -1])


def test_a_training_setting_keeps_the_first_rounds_pairs(run_flow, trained_store):
    summary = run_flow(trained_store, {"schedule.rounds": 1, "training.steps": 2})
    assert computed(summary) == ["train", "export"]


def test_a_setting_that_changes_no_output_spares_what_follows(run_flow, trained_store):
    summary = run_flow(trained_store, {"shots.flat_below": 1.4})
    assert computed(summary) == ["shots", "export"]  # the weights record their settings


def test_another_seed_shares_the_proposals_and_gives_other_weights(
    run_flow, trained, trained_store
):
    summary = run_flow(trained_store, seed=1)
    assert computed(summary) == ["mine", "train", "export"]
    ours, theirs = (Weights.load(each["weights"]).tensors for each in (summary, trained.summary))
    assert any((ours[name] != theirs[name]).any() for name in ours)


@pytest.mark.parametrize("stage", ["decode", "shots", "proposals", "mine", "export"])
def test_rerunning_a_stage_gives_the_same_bytes_so_nothing_follows(run_flow, trained_store, stage):
    assert computed(run_flow(trained_store, rerun=stage)) == [stage]


def test_one_round_can_be_rerun(run_flow, trained_store, api):
    assert computed(run_flow(trained_store, rerun="train:2")) == ["train"]
    assert rounds_of(api, newest_run(trained_store)) == ["round 2"]
    with pytest.raises(InputError, match="rounds 1 to 2"):
        run_flow(trained_store, rerun="train:3")


@pytest.mark.parametrize("stage", STAGES[:-1])
def test_until_stops_after_its_stage(run_flow, trained_store, tiny_clips, stage):
    summary = run_flow(trained_store, until=stage, eval=str(tiny_clips))
    assert list(summary["stages"]) == list(STAGES[: STAGES.index(stage) + 1])
    assert (summary["weights"] is not None) == (stage == "export")


def test_a_folder_of_clips_with_odd_names_trains_as_one(
    run_flow, trained_store, tiny_film, tmp_path, api
):
    folder = tmp_path / "my 'clips'"
    folder.mkdir()
    shutil.copy(tiny_film, folder / '映画 "1" {x}.mp4')
    render_film(folder / "![x](y) <b>|`.mp4", shots=1, frames=20, seed=1)
    summary = run_flow(trained_store, {"schedule.rounds": 1}, movie=str(folder))
    assert (summary["frames"], summary["shots"]) == (84, 5)
    assert len(Weights.load(summary["weights"]).provenance["movies"]) == 2
    assert "`` ![x](y) <b>¦`.mp4 ``" in pages_of(api, newest_run(trained_store))["movie"]


def test_training_can_start_from_given_weights(run_flow, trained, trained_store):
    changes = {"schedule.rounds": 1, "training.steps": 0}
    summary = run_flow(trained_store, changes, init=trained.summary["weights"])
    ours, theirs = (Weights.load(each["weights"]).tensors for each in (summary, trained.summary))
    assert all((ours[name] == theirs[name]).all() for name in ours)


def test_out_can_be_repeated_but_other_weights_replace_it_only_by_force(
    run_flow, trained, trained_store, tmp_path
):
    out = tmp_path / "tracker.safetensors"
    for _ in range(2):
        assert run_flow(trained_store, out=str(out))["weights"] == str(out)
    other = {"tracker.lost_below": 0.11}
    with pytest.raises(InputError, match="Pass `force=true`"):
        run_flow(trained_store, other, out=str(out))
    assert out.read_bytes() == trained.weights
    run_flow(trained_store, other, out=str(out), force=True)
    assert Weights.load(out).tracker.lost_below == 0.11


def test_a_film_too_short_to_learn_from_decodes_and_then_says_so(run_flow, tmp_path):
    render_film(tmp_path / "short.mp4", shots=1, frames=3)
    film = str(tmp_path / "short.mp4")
    assert run_flow(tmp_path / "store", movie=film, until="decode")["frames"] == 3
    with pytest.raises(InputError, match="too short"):
        run_flow(tmp_path / "store", movie=film)


def test_a_round_that_keeps_no_pair_fails_with_the_reason(run_flow, trained_store):
    with pytest.raises(InputError, match="kept none"):
        run_flow(trained_store, {"mining.min_score": 1})
