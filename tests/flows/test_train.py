import re
import shutil
from itertools import islice
from pathlib import Path

import pytest
from PIL import Image
from pipeline_fixtures import STAGES, computed, wait_until
from prefect_views import cards_of, log_of, newest_run, pages_of, rounds_of, tasks_of

from ultracker.cli import demo
from ultracker.flows.request import Request
from ultracker.flows.train import train
from ultracker.media.synthetic import render_film
from ultracker.media.video import read_frames
from ultracker.model import Weights
from ultracker.model.errors import InputError
from ultracker.model.methods.table import DEFAULT_RECIPE, find_method
from ultracker.storage import frames

pytestmark = pytest.mark.usefixtures("no_quiet_wait")


def test_a_film_becomes_weights_that_say_where_they_came_from(trained, api):
    assert computed(trained.summary) == list(STAGES)
    assert (trained.summary["frames"], trained.summary["shots"]) == (64, 4)
    assert trained.summary["evaluation"]["auc"] > 50
    provenance = Weights.load(trained.summary["weights"]).provenance
    assert provenance["movies"][0]["name"] == "film.mp4"
    assert provenance["settings"]["proposals.size"] == 96
    assert rounds_of(api, newest_run(trained.store)).keys() == {
        "round 1",
        "round 2",
        "head round 1",
    }


def test_a_second_run_computes_nothing_and_still_shows_everything(
    run_flow, trained, trained_store, tiny_clips, api
):
    again = run_flow(trained_store, eval=str(tiny_clips))
    assert again["stages"] == dict.fromkeys(STAGES, "cached")
    assert Path(again["weights"]).read_bytes() == trained.weights

    run = newest_run(trained_store)
    assert not rounds_of(api, run)
    pages = pages_of(api, run)
    for key in ("shots", "proposals", "pairs", "loss", "composed-pairs", "head-loss", "evaluation"):
        assert "](data:image/" in pages[key]
    assert "film.mp4" in pages["movie"]
    folders = trained_store / "artifacts"
    assert str(folders) in pages["files"]
    assert str(Path(again["weights"]).parent.relative_to(folders)) in pages["files"]
    assert again["weights"] in pages["summary"]
    assert pages["progress"] == 100

    first = pages_of(api, newest_run(trained.store))
    assert list(pages) == list(first)
    assert [pages[key] for key in ("pairs", "loss")] == [first[key] for key in ("pairs", "loss")]

    tasks = tasks_of(
        api, run, "decode", "mine 1", "train 1", "mine 2", "train 2", "head 1", "evaluate"
    )
    assert {task.state.name for task in tasks.values()} == {"Cached"}
    assert [edge.id for edge in tasks["train 2"].task_inputs["pairs"]] == [tasks["mine 2"].id]


def test_the_graph_has_an_edge_for_each_input(trained, api):
    run = newest_run(trained.store)
    tasks = tasks_of(api, run, "decode", "round 1", "round 2", "head round 1", "evaluate")
    names = {each.id: name for name, each in (*tasks.items(), *rounds_of(api, run).items())}
    edges = {
        name: {names[edge.id] for edges in task.task_inputs.values() for edge in edges}
        for name, task in tasks.items()
    }
    assert edges["proposals"] == {"decode", "shots"}
    assert edges["round 1"] == {"proposals", "initialise"}
    assert edges["round 2"] == {"proposals", "round 1"}
    assert edges["head round 1"] == {"proposals", "round 2", "tracks", "initialise 2"}
    assert edges["evaluate"] == {"export"}


def test_the_summary_comes_first_and_the_counts_add_up(trained, api):
    run = newest_run(trained.store)
    cards = cards_of(api, run)
    assert cards[0].key == "summary"
    assert all(card.description for card in cards)

    line = r"Round (.) of 2: of (\d+) pairs, (\d+) kept, (\d+) spare, (\d+) rejected"
    rows = wait_until(lambda: (rows := re.findall(line, log_of(api, run)))[1:] and rows)
    for number, tracked, *parts in rows:
        assert int(tracked) == sum(map(int, parts))
        assert " | ".join([number, tracked, *parts]) in pages_of(api, run)["pairs"]


@pytest.mark.parametrize(
    ("changes", "first"),
    [
        ({"decode.quality": 70}, "decode"),
        ({"shots.trim_start_seconds": 900}, "shots"),
        ({"proposals.limit": 5}, "proposals"),
        ({"mining.max_gap": 3}, "mine"),
        ({"head.tracks.longest": 5}, "tracks"),
        ({"head.fit.updates": 2}, "head"),
        ({"tracker.lost_below": 0.11}, "export"),
    ],
)
def test_a_setting_recomputes_exactly_what_depends_on_it(run_flow, trained_store, changes, first):
    assert computed(run_flow(trained_store, changes)) == list(STAGES[STAGES.index(first) : -1])


def test_a_training_setting_keeps_the_first_rounds_pairs(run_flow, trained_store):
    summary = run_flow(trained_store, {"schedule.rounds": 1, "training.steps": 2})
    assert computed(summary) == ["train", "tracks", "head", "export"]


def test_a_setting_that_changes_no_output_spares_what_follows(run_flow, trained_store):
    summary = run_flow(trained_store, {"shots.flat_below": 1.4})
    assert computed(summary) == ["shots", "export"]  # the weights record their settings


def test_another_seed_shares_the_proposals_and_gives_other_weights(
    run_flow, trained, trained_store
):
    summary = run_flow(trained_store, seed=1)
    assert computed(summary) == ["mine", "train", "tracks", "head", "export"]
    ours, theirs = (Weights.load(each["weights"]).tensors for each in (summary, trained.summary))
    assert any((ours[name] != theirs[name]).any() for name in ours)


@pytest.mark.parametrize("stage", [stage for stage in STAGES[:-1] if stage != "train"])
def test_rerunning_a_stage_gives_the_same_bytes_so_nothing_follows(run_flow, trained_store, stage):
    assert computed(run_flow(trained_store, rerun=stage)) == [stage]


def test_one_round_can_be_rerun(run_flow, trained_store, api):
    assert computed(run_flow(trained_store, rerun="train:2")) == ["train"]
    assert list(rounds_of(api, newest_run(trained_store))) == ["round 2"]
    with pytest.raises(InputError, match="rounds 1 to 2"):
        run_flow(trained_store, rerun="train:3")


@pytest.mark.parametrize("stage", STAGES[:-1])
def test_until_stops_after_its_stage(run_flow, trained_store, tiny_clips, stage, api):
    summary = run_flow(trained_store, until=stage, eval=str(tiny_clips))
    assert list(summary["stages"]) == list(STAGES[: STAGES.index(stage) + 1])
    assert (summary["weights"] is not None) == (stage == "export")
    run = newest_run(trained_store)
    assert f"until {stage}" in api.read_flow_run(run).name
    assert (f"Stopped after {stage}" in cards_of(api, run)[0].description) == (stage != "export")
    last_word = f"Weights: {summary['weights']}" if stage == "export" else f"Stopped after {stage}"
    wait_until(lambda: last_word in log_of(api, run), "the log")


def test_progress_moves_while_a_film_is_decoded(run_flow, tmp_path, monkeypatch, api):
    write, seen = frames.write_chunk, []

    def write_once_shown(*arguments):
        run, text = newest_run(tmp_path), f"decode: {25 * len(seen)}% done"
        wait_until(lambda: cards_of(api, run)[-1].description == text, "the card")
        wait_until(lambda: text in log_of(api, run), "the log")
        seen.append(cards_of(api, run)[-1].data)
        write(*arguments)

    monkeypatch.setattr(frames, "write_chunk", write_once_shown)
    monkeypatch.setattr("ultracker.tasks.decode.decoder_count", lambda *_: 1)
    monkeypatch.setattr("ultracker.flows.progress.LOG_SECONDS", 0)
    run_flow(tmp_path, until="decode")
    assert seen == [0, 25, 50, 75]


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


def test_training_goes_on_from_given_weights_and_keeps_their_settings(
    run_flow, trained, trained_store, tmp_path, monkeypatch, api
):
    monkeypatch.setenv("HOME", str(tmp_path))
    theirs = Weights.load(trained.summary["weights"]).with_settings({"lost_below": 0.55})
    theirs.save(tmp_path / "mine.safetensors")
    changes = {"schedule.rounds": 1, "training.steps": 0, "head.fit.updates": 0}
    summary = run_flow(trained_store, changes, init="~/mine.safetensors", out="~/new", check=True)
    ours = Weights.load(tmp_path / "new")
    assert all((ours.tensors[name] == theirs.tensors[name]).all() for name in ours.tensors)
    assert ours.tracker == theirs.tracker
    assert summary["rendered"] == dict.fromkeys(
        ["trained", "initial"], summary["rendered"]["trained"]
    )

    pages = pages_of(api, newest_run(trained_store))
    assert "AUC stayed at" in pages["summary"]
    assert f"--weights {tmp_path / 'new'}" in pages["summary"]
    assert pages["loss"] == pages["head-loss"] == "No training steps were taken."
    tasks_of(api, newest_run(trained_store), "score after training", "score before training")


def test_fine_tuning_applies_only_to_given_weights_and_yields_to_the_user(monkeypatch):
    tuning = {"training.steps": 7, "training.batch": 9}
    monkeypatch.setattr(type(find_method(DEFAULT_RECIPE)), "fine_tuning", tuning)
    settings = Request([], init="bundled", set={"training.batch": 5}).settings
    assert (settings.training.steps, settings.training.batch) == (7, 5)
    assert settings.tracker == Weights.load().tracker
    assert Request([]).settings.training.steps != 7
    with pytest.raises(InputError, match=f"pass --recipe {DEFAULT_RECIPE}"):
        Request([], "paper", init="bundled").check()


def test_a_name_that_the_user_gave_stays(served, api, trained_store, tiny_film):
    for name in ("first-try", None):
        flow = train.with_options(flow_run_name=name)
        flow(str(tiny_film), set="chunk_seconds=0.75", until="decode", store=str(trained_store))
        usual = "film.mp4, plus, standard, seed 0, until decode, chunk_seconds=0.75"
        assert api.read_flow_run(newest_run(trained_store)).name == (name or usual)


def test_a_folder_of_frames_is_a_movie(run_flow, tiny_film, tmp_path):
    (tmp_path / "frames").mkdir()
    for frame in islice(read_frames(tiny_film), 5):
        Image.fromarray(frame.image).save(tmp_path / "frames" / f"{frame.index}.png")
    assert (
        run_flow(tmp_path / "store", movie=str(tmp_path / "frames"), until="decode")["frames"] == 5
    )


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


@pytest.mark.slow
def test_training_beats_the_untrained_network_by_a_margin(run_flow, tmp_path):
    render_film(tmp_path / "film.mp4")
    sizes = demo.SETTINGS | {"proposals.size": 256, "decode.chunk_seconds": 30, "fit.updates": 300}
    summary = run_flow(
        tmp_path / "store", sizes, movie=str(tmp_path / "film.mp4"), effort="standard", check=True
    )
    assert summary["rendered"]["trained"] > summary["rendered"]["untrained"] + 10
