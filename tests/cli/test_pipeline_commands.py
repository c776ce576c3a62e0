import json
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pipeline_fixtures import TINY_WORDS, command, computed

from ultracker.cli.main import main
from ultracker.cli.options import assignment
from ultracker.media.video import read_frames


def modules_loaded_by(*words, **options):
    script = (
        "import atexit, sys; from ultracker.cli.main import main;"
        "atexit.register(lambda: print(*sys.modules, file=sys.stderr));"
        "sys.exit(main(sys.argv[1:]))"
    )
    finished = command("-c", script, *words, program=sys.executable, **options)
    assert finished.returncode == 0, finished.stderr
    return set(finished.stderr.split())


def test_help_loads_nothing_heavy():
    assert not modules_loaded_by("--help") & {"numpy", "prefect", "pydantic", "rich", "torch"}


def test_a_cached_run_loads_no_torch(served, trained_store, tiny_film):
    words = "train", tiny_film, *TINY_WORDS, "--until", "export", "--store", trained_store
    loaded = modules_loaded_by(*words, "--own-prefect", env=served.env)
    assert not loaded & {"matplotlib", "torch", "zarr"}


@given(
    st.from_regex(r"[a-z_.]+", fullmatch=True),
    st.none() | st.booleans() | st.integers() | st.text(),
)
def test_an_assignment_gives_back_its_json_value(key, value):
    assert assignment(f"{key}={json.dumps(value)}") == (key, value)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--recipe", "best"], "no recipe 'best'"),
        (["--effort", "some"], "no effort 'some'"),
        (["--set", "training.step=3"], "training.steps"),
        (["--set", "training.steps=-1"], "training.steps=-1"),
        (["--seed", "-1"], "seed is -1"),
        (["--until", "mining"], "'mining', but stages are decode"),
        (["--until", "evaluate"], "--eval"),
        (["--rerun", "shots:2"], "Only the stages between"),
        (["--rerun", "train:0"], "counted from 1"),
        (["--rerun", "train", "--until", "shots"], "stops before"),
        (["--until", "shots", "--out", "w"], "stops before"),
        (["--eval", "nowhere"], "no data set"),
        (["--init", "notes.txt"], "not an ultracker weights file"),
        (["--out", "notes.txt"], "--force"),
        (["--device", "abacus"], "no device 'abacus'"),
        (["missing.mp4"], "missing.mp4"),
        (["notes.txt"], "notes.txt"),
    ],
)
def test_a_mistake_is_named_before_anything_starts(
    words, cause, tiny_film, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    Path("notes.txt").write_text("mine")
    assert main(["train", str(tiny_film), *words]) == 2
    assert cause in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_out_never_replaces_the_movie(tiny_film, capsys):
    assert main(["train", str(tiny_film), "--out", str(tiny_film), "--force"]) == 2
    assert "also an input" in capsys.readouterr().err


def test_a_mistake_found_inside_a_flow_is_one_message(served, trained_store, tiny_film):
    words = "train", tiny_film, *TINY_WORDS, "--set", "shots.min_frames=1000"
    failed = command(*words, "--store", trained_store, "--own-prefect", "--json", env=served.env)
    assert (failed.returncode, failed.stdout) == (2, "")
    assert "too short" in failed.stderr.splitlines()[-1]
    assert "Traceback" not in failed.stderr


def test_status_lists_films_runs_and_sizes(trained, capsys):
    assert main(["status", "--store", str(trained.store), "--json"]) == 0
    status = json.loads(capsys.readouterr().out)
    (film,), (run,) = status["films"], status["runs"]
    assert (film["name"], film["frames"]) == ("film.mp4", 64)
    assert 0 < film["bytes"] < status["stages"]["decode"]["bytes"]
    assert (run["state"], run["stages"]) == ("completed", trained.summary["stages"])
    main(["status", "--store", str(trained.store)])
    assert trained.summary["weights"] in capsys.readouterr().out


def test_clean_shows_first_and_keeps_the_weights(run_flow, trained, trained_store, capsys):
    def stages():
        return {path.parent.name for path in trained_store.glob("artifacts/*/*")}

    clean, before = ["clean", "--store", str(trained_store)], stages()
    assert main(clean) == 0
    assert "decode" in capsys.readouterr().out
    assert main([*clean, "--stage", "export", "--yes"]) == 2
    assert stages() == before

    assert main([*clean, "--stage", "decode", "--yes"]) == 0
    assert stages() == before - {"decode"}
    assert computed(run_flow(trained_store)) == ["decode"]

    assert main([*clean, "--yes"]) == 0
    assert stages() == {"export"}
    (weights,) = trained_store.glob("artifacts/export/*/*.safetensors")
    assert weights.read_bytes() == trained.weights


def test_status_makes_no_store(tmp_path, capsys):
    assert main(["status", "--store", str(tmp_path / "none")]) == 2
    assert not (tmp_path / "none").exists()


@pytest.mark.slow
def test_the_demo_shows_both_scores_and_writes_a_video(tmp_path):
    sizes = "training.steps=5", "fit.updates=5", "start_frames=12"
    demo = command("demo", *(f"--set={each}" for each in sizes), cwd=tmp_path)
    assert demo.returncode == 0, demo.stderr
    assert "Estimated time" in demo.stderr
    assert " trained, " in demo.stdout
    assert " untrained" in demo.stdout
    assert sum(1 for _ in read_frames(tmp_path / "ultracker-demo.mp4")) == 120
