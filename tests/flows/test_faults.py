"""Whatever goes wrong, nothing wrong is served and nothing finished is lost."""

import json
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from pipeline_fixtures import BIN, STAGES, TINY_WORDS, command, computed, summary_of, wait_until
from prefect_views import unfinished_below

from ultracker.media.synthetic import render_film
from ultracker.model.errors import InputError
from ultracker.storage import usage
from ultracker.storage.layout import Store
from ultracker.storage.runs import all_runs

pytestmark = pytest.mark.usefixtures("no_quiet_wait")

# The real command, which kill -9 strikes when it has written a stage's Nth artifact but has not
# yet committed it.
DOOMED = """
import itertools, os, signal, sys
from ultracker.cli.main import main
from ultracker.storage.artifacts import Draft
from ultracker.tasks import decode

# A second decoder could be struck between counting its chunk and committing it.
decode.decoder_count = lambda *_: 1
seal, count = Draft.seal, itertools.count(1)
def seal_or_die(draft, stage, *rest):
    if stage == sys.argv[1] and next(count) == int(sys.argv[2]):
        os.kill(os.getpid(), signal.SIGKILL)
    return seal(draft, stage, *rest)
Draft.seal = seal_or_die
main(sys.argv[3:])
"""


def times_computed(store, stage):
    logs = [run.log.read_text().splitlines() for run in all_runs(Store.open(store))]
    return sum(log.count(f"computed {stage}") for log in logs)


def assert_nothing_was_done_twice(store, unbroken):
    for stage in STAGES[:-1]:
        assert times_computed(store, stage) == times_computed(unbroken, stage), stage


def test_a_run_killed_in_every_stage_in_turn_ends_with_the_same_weights(
    served, api, trained, run_flow, tiny_film, tiny_clips, tmp_path
):
    store = tmp_path / "store"
    words = ["train", tiny_film, *TINY_WORDS, "--device", "cpu", "--eval", tiny_clips]
    words += ["--store", store, "--own-prefect"]
    moments = dict.fromkeys(STAGES, 1) | {"decode": 3, "proposals": 2, "mine": 3, "train": 2}
    for stage, count in moments.items():
        killed = command("-c", DOOMED, stage, count, *words, program="python", env=served.env)
        assert killed.returncode == -signal.SIGKILL, killed.stderr
        assert list((store / "partial").iterdir())

    summary = run_flow(store, eval=str(tiny_clips))
    assert Path(summary["weights"]).read_bytes() == trained.weights
    assert_nothing_was_done_twice(store, trained.store)
    assert not list((store / "partial").iterdir())
    states = sorted(api.read_flow_run(run.id).state.name for run in all_runs(Store.open(store)))
    assert states == ["Completed"] + ["Crashed"] * len(STAGES)
    for run in all_runs(Store.open(store)):
        wait_until(lambda run=run: not unfinished_below(api, run.id), "every task to end")


@pytest.mark.slow
def test_two_runs_at_once_share_the_work_and_a_new_history(trained, tiny_film, tmp_path):
    words = ["train", tiny_film, *TINY_WORDS, "--device", "cpu", "--store", tmp_path, "--json"]
    with ThreadPoolExecutor() as pool:
        summaries = list(pool.map(lambda _: summary_of(command(*words)), range(2)))
    assert [Path(each["weights"]).read_bytes() for each in summaries] == [trained.weights] * 2
    assert_nothing_was_done_twice(tmp_path, trained.store)


def flip_a_byte(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 0xFF
    path.write_bytes(data)


@pytest.mark.parametrize("damage", [flip_a_byte, Path.unlink])
@pytest.mark.parametrize(
    ("stage", "pattern"),
    [("decode", "*/frames.zarr/jpeg/c/0"), ("train", "*/*.safetensors"), ("export", "*/*.s*s")],
)
def test_a_damaged_artifact_alone_is_made_again(
    run_flow, trained, trained_store, stage, pattern, damage
):
    damage(min((trained_store / "artifacts" / stage).glob(pattern)))
    summary = run_flow(trained_store)
    assert computed(summary) == [stage]
    assert Path(summary["weights"]).read_bytes() == trained.weights
    redone = times_computed(trained_store, stage) - times_computed(trained.store, stage)
    assert redone == (2 if stage == "decode" else 1)  # one chunk, and the index


def test_what_was_computed_from_frames_damaged_meanwhile_is_not_kept(
    run_flow, trained_store, monkeypatch
):
    from ultracker.model.learning import training

    def train_on_damage(*args, real=training.train_round, **options):
        flip_a_byte(min(trained_store.glob("artifacts/decode/*/frames.zarr/jpeg/c/0")))
        return real(*args, **options)

    monkeypatch.setattr(training, "train_round", train_on_damage)
    before = set(trained_store.glob("artifacts/train/*"))
    with pytest.raises(InputError, match="damaged or deleted during the run"):
        run_flow(trained_store, {"training.steps": 1})
    assert set(trained_store.glob("artifacts/train/*")) == before


def test_a_movie_replaced_under_the_same_name_is_decoded_again(run_flow, tiny_film, tmp_path):
    movie = str(shutil.copy(tiny_film, tmp_path))
    assert run_flow(tmp_path / "store", movie=movie, until="decode")["frames"] == 64
    render_film(Path(movie), shots=1, frames=15)
    assert run_flow(tmp_path / "store", movie=movie, until="decode")["frames"] == 15


def test_a_movie_that_grows_while_it_is_decoded_is_refused(
    run_flow, tiny_film, tmp_path, monkeypatch
):
    from ultracker.media import decode

    def decode_while_copying(path, *args, real=decode.decode_chunks, **options):
        with path.open("ab") as file:
            file.write(bytes(8))
        return real(path, *args, **options)

    monkeypatch.setattr(decode, "decode_chunks", decode_while_copying)
    with pytest.raises(InputError, match="still being copied"):
        run_flow(tmp_path / "store", movie=str(shutil.copy(tiny_film, tmp_path)))
    assert usage.all_artifacts(Store.open(tmp_path / "store")) == []


def test_a_loss_that_turns_nan_is_never_stored_or_exported(run_flow, trained_store):
    before = set(trained_store.glob("artifacts/[te]*/*"))
    with pytest.raises(InputError, match="NaN"):
        run_flow(trained_store, {"training.learning_rate": 1e30})
    assert set(trained_store.glob("artifacts/[te]*/*")) == before


def test_a_device_out_of_memory_is_explained_and_keeps_the_mining(
    run_flow, trained_store, monkeypatch
):
    def exhaust(*args, **options):
        raise torch.OutOfMemoryError("CUDA out of memory.")

    changes = {"mining.max_gap": 2, "schedule.rounds": 1}
    with monkeypatch.context() as patch, pytest.raises(InputError, match="out of memory in train"):
        patch.setattr("ultracker.model.learning.training.train_round", exhaust)
        run_flow(trained_store, changes)
    assert computed(run_flow(trained_store, changes)) == ["train", "tracks", "head", "export"]


def test_too_little_disk_is_found_before_decoding(run_flow, tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
    with pytest.raises(InputError, match=r"need about .* MB free"):
        run_flow(tmp_path / "store")
    assert usage.all_artifacts(Store.open(tmp_path / "store")) == []


@pytest.mark.slow
def test_a_disk_that_really_fills_up_is_explained_and_the_run_resumes(
    served, trained, tiny_film, tmp_path
):
    """On a small RAM disk that only this test's own processes see."""
    private = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    mount = 'mount -t tmpfs -o size=2m tmpfs "$0"'
    disk = tmp_path / "disk"
    disk.mkdir()
    if not shutil.which("unshare") or subprocess.run([*private, mount, disk]).returncode:
        pytest.skip("this system lets no process mount a file system of its own")
    script = f"""{mount}
        "$@" 2> "$0/../first.err"; echo $? > "$0/../first.status"
        mount -o remount,size=64m "$0" && "$@" > "$0/../second.json" && cp -r "$0" "$0/../copy"
    """
    words = [BIN / "ultracker", "train", tiny_film, *TINY_WORDS, "--device", "cpu", "--json"]
    words += ["--store", disk, "--own-prefect"]
    finished = command(
        *private[1:], script, disk, *words, program=shutil.which("unshare"), env=served.env
    )
    assert finished.returncode == 0, finished.stderr

    message = (tmp_path / "first.err").read_text()
    assert (tmp_path / "first.status").read_text() == "2\n"
    assert "is full" in message
    assert "Traceback" not in message
    assert json.loads((tmp_path / "second.json").read_text())["stages"]["decode"] == "cached"
    (weights,) = tmp_path.glob("copy/artifacts/export/*/*.safetensors")
    assert weights.read_bytes() == trained.weights
