"""`track`, `evaluate`, `score` and `export`, as typed."""

import csv
import json
import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest

from ultracker.cli.main import main
from ultracker.media import video
from ultracker.media.synthetic import render_clips
from ultracker.model import Weights

TRACK = "track clips/clip01.mp4 --weights w.safetensors"


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    render_clips(folder / "clips", count=2, frames=6)
    Weights.untrained("paper", {"tracker.view.pixels": 64}).save(folder / "w.safetensors")
    return folder


@pytest.fixture
def typed(inputs, tmp_path, monkeypatch, capsys):
    """Runs a command in a copy of the inputs. Gives its stdout, or its stderr if it must fail."""
    monkeypatch.chdir(shutil.copytree(inputs, tmp_path, dirs_exist_ok=True))

    def run(command, status=0):
        try:
            code = main(command.split())
        except SystemExit as stop:
            code = stop.code
        out, err = capsys.readouterr()
        assert code == status, err
        return err if status else out

    return run


@pytest.fixture
def box(inputs):
    first = np.loadtxt(inputs / "clips/clip01.txt", delimiter=",")[0] - [1, 1, 0, 0]
    return ",".join(map(str, first))


def test_track_writes_a_row_for_each_frame_and_target(typed):
    text = typed(f"{TRACK} --box 100,80,40,40 --box -5,10,30,30 --start 3")
    assert text.startswith(
        "frame,seconds,target,x,y,w,h,confidence,lost\n"
        "3,0.125,0,100.000,80.000,40.000,40.000,1.000,0\n3,0.125,1,-5.000,"
    )
    rows = [row["frame"] + row["target"] for row in csv.DictReader(text.splitlines())]
    assert rows == ["30", "31", "40", "41", "50", "51"]


def test_track_then_score_equals_evaluate(typed, box):
    typed(f"{TRACK} --box 9,9,30,30 --box {box} --out t.csv")
    scored = json.loads(typed("score t.csv clips/clip01.txt --target 1 --json"))
    evaluated = json.loads(typed("evaluate clips --weights w.safetensors --json"))
    assert scored["auc"] == pytest.approx(evaluated["sequences"][0]["auc"])
    assert scored["auc"] > 55


def test_a_folder_of_frames_tracks_like_its_video(typed, box, tmp_path):
    (tmp_path / "frames").mkdir()
    (tmp_path / "frames/._7.png").write_text("hidden")
    for frame in video.read_frames(tmp_path / "clips/clip01.mp4"):
        cv2.imwrite(f"frames/{frame.index + 7}.png", frame.image[..., ::-1])
    from_folder, from_video = (
        [row.split(",")[2:] for row in typed(f"{command} --box {box}").splitlines()]
        for command in ("track frames --weights w.safetensors", TRACK)
    )
    assert from_folder == from_video


def test_render_draws_the_box(typed, tmp_path):
    typed(f"{TRACK} --box 100,80,40,40 --render out/t.mp4")
    drawn = list(video.read_frames(tmp_path / "out/t.mp4"))
    plain = next(video.read_frames(tmp_path / "clips/clip01.mp4"))
    change = np.abs(drawn[0].image.astype(int) - plain.image)
    assert len(drawn) == 6
    assert change[80, 100:140].mean() > 5 * change[180].mean()


def test_track_imports_no_pipeline(typed):
    script = (
        "import sys; from ultracker.cli.main import main; assert main(sys.argv[1:]) == 0;"
        "assert not {'prefect', 'zarr', 'pyarrow', 'matplotlib', 'cv2', 'rich'} & set(sys.modules)"
    )
    command = [sys.executable, "-c", script, *TRACK.split(), "--box", "9,9,30,30"]
    assert subprocess.check_output(command).count(b"\n") == 7


def test_score_compares_trackers(typed, tmp_path):
    typed("evaluate clips --weights w.safetensors --set view.pixels=32 --out small")
    text = typed("score small clips clips --out both")
    assert "95% interval" in text
    summary = json.loads((tmp_path / "both/summary.json").read_text())
    assert summary["auc"] < summary["compared"][0]["auc"]
    assert cv2.imread("both/precision.png") is not None


def test_export_carries_changed_settings_and_takes_a_dcfnet(typed):
    np.savez("dcfnet.npz", **Weights.load("w.safetensors").to_dcfnet())
    typed("export in.safetensors --weights dcfnet.npz --set lost_below=0.5")
    assert Weights.load("in.safetensors").tracker.lost_below == 0.5


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (f"{TRACK} --box 1,2,3", "four numbers"),
        (f"{TRACK} --box 1,2,0,4 --out t.csv --render t.mp4", "at least 1 pixel"),
        (f"{TRACK} --box 9,9,9,9 --start 6 --out t.csv", "frames 0 to 5"),
        (f"{TRACK} --box 9,9,9,9 --set colour_of_box=1", "no setting"),
        (f"{TRACK} --box 9,9,9,9 --out clips/clip01.txt", "--force"),
        (f"{TRACK} --box 9,9,9,9 --render clips/clip01.mp4 --force", "also an input"),
        (f"{TRACK} --box 9,9,9,9 --render t.gif", ".mp4"),
        (f"{TRACK} --box 9,9,9,9 --render t.mp4 --out t.mp4", "its own file"),
        ("track missing.mp4 --box 9,9,9,9", "missing.mp4"),
        ("evaluate clips --weights clips/clip01.txt", "clip01.txt"),
        ("evaluate clips --weights w.safetensors --out clips --force", "also an input"),
        ("score clips/clip01.txt clips", "--only"),
        ("export net.tflite --weights w.safetensors", ".onnx"),
        ("export w.safetensors --weights w.safetensors --force", "also an input"),
    ],
)
def test_a_mistake_is_named_and_changes_no_file(typed, tmp_path, command, message):
    def files():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    before = files()
    assert message in typed(command, status=2)
    assert files() == before
