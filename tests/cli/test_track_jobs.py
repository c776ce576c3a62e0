"""`track` on whole jobs, as typed: stretches, corrections, formats, streams and interruptions."""

import csv
import json
import os
import pty
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import threading
import urllib.request
from pathlib import Path

import cv2
import numpy as np
import pytest

from ultracker.cli.main import main
from ultracker.jobs.outputs import Outputs
from ultracker.media.synthetic import render_clips
from ultracker.media.video import read_frames
from ultracker.model import Weights

ULTRACKER = [sys.executable, "-m", "ultracker.cli.main"]
# Every row is given, so that each format's reader can be held to exact numbers. Target 7 reaches
# past the frame, is lost in frame 2, and leaves in frame 4.
LABELLED = """frame,target,x,y,w,h,label,lost
1,7,-10,20,40,30,"a <b> & ""c"" é",0
2,7,50,50,40,30,,1
3,7,60,70.5,40,30,,0
4,7,,,,,,
3,12,200,100,20,50,=ball,0
4,12,201,101,20,50,,0
"""
NAMES = {7: 'a <b> & "c" é', 12: "=ball"}
CORNERS = {
    (1, 7): [0, 20, 30, 50],
    (3, 7): [60, 70.5, 100, 100.5],
    (3, 12): [200, 100, 220, 150],
    (4, 12): [201, 101, 221, 151],
}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    (clip,) = render_clips(folder, count=1, frames=24)
    clip.rename(folder / "clip.mp4")
    (folder / "labelled.csv").write_text(LABELLED)
    return folder


@pytest.fixture
def track(inputs, tmp_path, monkeypatch, capsys):
    """Runs `track` in a copy of the inputs. Gives what it printed, as `out` and `err`."""
    monkeypatch.chdir(shutil.copytree(inputs, tmp_path, dirs_exist_ok=True))

    def run(words, status=0):
        code = main(["track", *shlex.split(words)])
        printed = capsys.readouterr()
        assert code == status, printed.err
        return printed

    return run


@pytest.fixture
def truth(inputs):
    return np.loadtxt(inputs / "clip01.txt", delimiter=",") - [1, 1, 0, 0]


def spelt(box):
    return ",".join(f"{side:.2f}" for side in box)


def rows_of(text):
    return list(csv.DictReader(text.splitlines()))


def boxes_of(text):
    return np.array([[row[side] for side in "xywh"] for row in rows_of(text)], float)


def files():
    return sorted(str(path) for path in Path().rglob("*") if path.is_file())


def test_a_stretch_is_given_in_frames_or_in_times(track, truth):
    by_frames = track(f"clip.mp4 --box {spelt(truth[12])} --start 12 --end 18").out
    assert [int(row["frame"]) for row in rows_of(by_frames)] == list(range(12, 19))
    assert track(f"clip.mp4 --box {spelt(truth[12])} --start 0.5s --end 0:00.76").out == by_frames


def test_backward_follows_the_target_to_the_first_frame(track, truth):
    found = boxes_of(track(f"clip.mp4 --box {spelt(truth[15])} --start 15 --backward").out)
    centres = (found[:, :2] + found[:, 2:] / 2) - (truth[:, :2] + truth[:, 2:] / 2)
    assert np.abs(centres).max() < 12 < np.abs(truth[0] - truth[15]).max()


def test_an_edited_output_corrects_its_target_exactly(track, truth):
    lines = track("clip.mp4 --box 5,5,30,30 --label '=cat, grey'").out.splitlines()
    assert lines[1].endswith(',"\'=cat, grey"')
    x, y, w, h = given = (truth[10] + 0.00012).tolist()
    Path("edited.csv").write_text("\n".join([*lines[:5], f"10,,0,{x},{y},{w},{h},,,"]))
    again = track("clip.mp4 --boxes edited.csv").out
    assert again.splitlines()[:5] == lines[:5]
    assert boxes_of(again)[10].tolist() == given
    assert np.abs(boxes_of(again)[10:] - truth[10:]).max() < 15
    Path("again.csv").write_text(again)
    assert track("clip.mp4 --boxes again.csv").out == again


def test_evaluate_reads_a_thermal_stack_as_track_does(track, truth, inputs, capsys):
    Path("set/warm").mkdir(parents=True)
    pages = [frame.image.sum(2, np.uint16) + 7700 for frame in read_frames("clip.mp4")]
    cv2.imwritemulti("set/warm/stack.tif", pages)
    labels = shutil.copy(inputs / "clip01.txt", "set/warm/groundtruth_rect.txt")
    track(f"set/warm --box {spelt(truth[0])} --out t.csv")
    assert main(["score", "t.csv", labels, "--json"]) == main(["evaluate", "set", "--json"]) == 0
    scored, evaluated = (json.loads(line)["auc"] for line in capsys.readouterr().out.splitlines())
    assert scored == pytest.approx(evaluated, abs=0.5) and scored > 50


def test_motmetrics_reads_mot(track):
    import motmetrics

    track("clip.mp4 --boxes labelled.csv --end 4 --format mot --out t.txt")
    table = motmetrics.io.loadtxt("t.txt", fmt="mot15-2D")  # which makes pixels count from 0
    assert list(table.index) == [(frame + 1, id) for frame, id in CORNERS]
    assert table.loc[2, 7][["X", "Y", "Width", "Height"]].tolist() == [-10, 20, 40, 30]
    printed = track("clip.mp4 --box 9,9,30,30 --end 0 --format mot")
    assert printed.out.startswith("1,1,10.000,10.000,") and "target 0 is 1" in printed.err


def test_pycocotools_reads_coco(track):
    from pycocotools.coco import COCO

    track("clip.mp4 --boxes labelled.csv --end 4 --format coco --out set/t.json")
    coco, found = COCO("set/t.json"), {}
    for each in coco.loadAnns(coco.getAnnIds(areaRng=[1, 1e5], iscrowd=False)):
        x, y, w, h = each["bbox"]
        found[coco.imgs[each["image_id"]]["frame_id"], each["track_id"]] = [x, y, x + w, y + h]
        assert coco.cats[each["category_id"]]["name"] == NAMES[each["track_id"]]
    assert found == CORNERS
    named = [f"set/{image['file_name']}" for image in coco.imgs.values()]
    assert [name for name in files() if name.startswith("set/")] == ["set/t.json", *named]
    assert len(named) == 4


def test_supervision_reads_yolo(track):
    import supervision

    track("clip.mp4 --boxes labelled.csv --end 4 --format yolo --out set")
    data = supervision.DetectionDataset.from_yolo("set/images", "set/labels", "set/data.yaml")
    frames, found = list(read_frames("clip.mp4")), {}
    for path, image, detections in data:
        index = int(Path(path).stem.removeprefix("clip_"))
        errors = [np.abs(image[..., ::-1] - frame.image.astype(int)).mean() for frame in frames]
        assert np.argmin(errors) == index and min(errors) < 3
        for corners, kind in zip(detections.xyxy, detections.class_id, strict=True):
            found[index, data.classes[kind]] = corners.astype(float).round(2).tolist()
    assert found == {(index, NAMES[id]): box for (index, id), box in CORNERS.items()}
    assert len(data) == 4


def test_datumaro_reads_cvat(track):
    import datumaro

    track("clip.mp4 --boxes labelled.csv --end 4 --format cvat --out t.xml")
    data, inside, outside = datumaro.Dataset.import_from("t.xml", "cvat"), {}, set()
    labels = data.categories()[datumaro.AnnotationType.label]
    for item in data:
        for box in item.annotations:
            key = int(item.attributes["frame"]), int(box.attributes["track_id"])
            assert labels[box.label].name == NAMES[key[1]]
            if box.attributes["outside"]:
                outside.add(key)
            else:
                inside[key] = list(box.points)
    assert inside == CORNERS and outside == {(2, 7), (4, 7), (5, 12)}


def test_force_replaces_a_folder_only_if_it_is_ours(track):
    command = "clip.mp4 --box 9,9,30,30 --format yolo --out set"
    track(f"{command} --end 3")
    assert "--force" in track(f"{command} --end 1", status=2).err
    track(f"{command} --end 1 --force")
    assert len(list(Path("set/images").iterdir())) == 2
    Path("set/images/holiday.jpg").touch()
    assert "holiday.jpg" in track(f"{command} --force", status=2).err


def test_the_render_shows_labels(track):
    track("clip.mp4 --box 100,80,40,40 --end 0 --render plain.mp4")
    track("clip.mp4 --box 100,80,40,40 --end 0 --label goalkeeper --render named.mp4")
    plain, named = (
        next(read_frames(f"{name}.mp4")).image.astype(int) for name in ("plain", "named")
    )
    change = np.abs(plain - named)
    assert change[66:80, 112:150].mean() > 5 * change[150:].mean() + 5


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("clip.mp4", "--box X,Y,W,H"),
        ("--box 9,9,9,9", "SOURCE"),
        ("clip.mp4 --box 9,9,9,9 --start 5 --end 4 --out t.csv", "before the start"),
        ("clip.mp4 --box 9,9,9,9 --start 0:30 --out t.csv", "does not reach 30 s"),
        ("clip.mp4 --box 9,9,9,9 --start 99 --backward", "frames 0 to 23"),
        ("clip.mp4 --box 9,9,9,9 --label a --label b", "2 labels for 1"),
        ("clip.mp4 --box 9,9,9,9 --format yolo", "--out FOLDER"),
        ("clip.mp4 --box 9,9,9,9 --format yolo --out . --force", "folder of its own"),
        ("clip.mp4 --boxes labelled.csv --out labelled.csv --force", "also an input"),
        ("clip.mp4 --boxes missing.csv", "missing.csv"),
        ("clip.mp4 --boxes far.csv --out t.csv", "Target a in frame 20"),
        ("clip.mp4 --boxes late.csv --out t.csv", "frames 0 to 23"),
        ("clip.mp4 --boxes labelled.csv --start 24", "frames 0 to 23"),
        ("- --box 9,9,9,9 --backward", "read only once"),
        ("gopher://127.0.0.1/a.mp4 --box 9,9,9,9", "only http"),
    ],
)
def test_a_mistake_is_named_before_anything_is_written(track, words, message):
    for name, row in {"far": "20,a,900,9,9,9", "late": "24,a,9,9,9,9"}.items():
        Path(f"{name}.csv").write_text(f"frame,target,x,y,w,h\n0,a,9,9,9,9\n{row}")
    before, printed = files(), track(words, status=2)
    assert message in printed.err and not printed.out and files() == before


@pytest.mark.parametrize("outputs", ["--out t.csv", "--format mot --out t.txt"])
def test_an_interrupted_run_keeps_its_work_and_says_how_to_go_on(track, monkeypatch, outputs):
    def write(self, step):
        usual(self, step)
        if step.index == 9:
            raise KeyboardInterrupt

    usual, before = Outputs.write, files()
    with monkeypatch.context() as patch:
        patch.setattr(Outputs, "write", write)
        said = track(f"clip.mp4 --box 99,80,40,40 --start 2 {outputs} --render t.mp4", 130).err
    final = Path(outputs.split()[-1])
    kept = {"t.partial.csv", "t.partial.mp4", f"t.partial{final.suffix}"}
    assert set(files()) - set(before) == kept and all(name in said for name in kept)
    so_far = Path(f"t.partial{final.suffix}").read_text()
    assert len(rows_of(Path("t.partial.csv").read_text())) == 8
    assert len(list(read_frames("t.partial.mp4"))) == 8
    track(said.partition("ultracker track ")[2])
    assert final.read_text().startswith(so_far) and len(list(read_frames("t.mp4"))) == 22
    assert final.read_text().count("\n") == so_far.count("\n") + 14


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_rows_from_a_pipe_come_at_once_and_a_signal_keeps_the_video(track, number):
    expected = track("clip.mp4 --box 99,80,40,40 --end 5").out.encode()
    command = [*ULTRACKER, "track", "-", "--box", "99,80,40,40", "--render", "t.mp4"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, **pipes) as process:
        process.stdin.write(as_mpegts("clip.mp4"))
        process.stdin.flush()  # and it stays open, so the command waits for more
        assert process.stdout.read(len(expected)) == expected
        process.send_signal(number)
        assert process.wait(60) == 130
        assert b"t.partial.mp4" in process.stderr.read()
    assert len(list(read_frames("t.partial.mp4"))) >= 6
    assert not list(Path().glob(".partial*"))


def as_mpegts(path):
    import av

    with av.open(path) as source, av.open("copy.ts", "w") as copy:
        stream = copy.add_stream_from_template(source.streams.video[0])
        for packet in source.demux():
            if packet.size:
                packet.stream = stream
                copy.mux(packet)
    return Path("copy.ts").read_bytes()


def test_a_live_stream_says_how_many_frames_it_dropped(track, monkeypatch):
    monkeypatch.setattr("ultracker.media.backlog.LATE_SECONDS", -1000)  # so every frame is late
    data = as_mpegts("clip.mp4")
    with socket.create_server(("127.0.0.1", 0)) as server:

        def send():
            with server.accept()[0] as connection:
                connection.sendall(data)

        threading.Thread(target=send, daemon=True).start()
        printed = track(f"tcp://127.0.0.1:{server.getsockname()[1]}" + " --box 99,80,40,40" * 8)
    frames = sorted({int(row["frame"]) for row in rows_of(printed.out)})
    assert (frames[0], frames[-1]) == (0, 23)
    assert f"\n{24 - len(frames)} frames were dropped" in printed.err and "ended" in printed.err


def test_a_stream_that_breaks_off_keeps_its_rows(track):
    data = Path("clip.mp4").read_bytes()
    command = [*ULTRACKER, "track", "-", "--box", "99,80,40,40", "--out", "t.csv"]
    done = subprocess.run(command, input=data[: len(data) // 2], capture_output=True)
    assert done.returncode == 2 and b"broke off" in done.stderr and b"t.partial.csv" in done.stderr
    assert 3 < len(rows_of(Path("t.partial.csv").read_text())) < 20


def test_a_person_at_a_terminal_is_asked_to_draw(track):
    screen, terminal = pty.openpty()
    command = [*ULTRACKER, "track", "clip.mp4", "--start", "20", "--out", "t.csv"]
    with subprocess.Popen(command, stdin=terminal, stderr=terminal) as process:
        os.close(terminal)
        said = b""
        while not (address := re.search(rb"(http://127\.0\.0\.1:\S+)\s", said)):
            said += os.read(screen, 1000)
        answer = json.dumps([{"box": [99, 80, 40, 40], "label": "cat"}]).encode()
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        direct.open(address[1].decode() + "boxes", answer).close()
        assert process.wait(60) == 0
    said = os.read(screen, 5000).decode()
    os.close(screen)
    same = track("clip.mp4 --start 20 " + re.search("Drawn: (.*)", said)[1]).out
    assert Path("t.csv").read_text() == same and same.endswith(",cat\n")


def test_every_setting_is_shown(track):
    shown = track("--show-settings --set lost_below=0.45").out
    assert "lost_below=0.45\n" in shown
    assert re.findall(r"^(\S+?)=", shown, re.M) == list(Weights.load().tracker.flat())


def test_labels_are_printed_as_utf8_in_any_locale(track, monkeypatch):
    Path("b.csv").write_text("frame,target,x,y,w,h,label\n0,1,99,80,40,40,Zoë\n", "utf-8")
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    command = [*ULTRACKER, "track", "clip.mp4", "--boxes", "b.csv", "--end", "1"]
    assert subprocess.check_output(command).decode().count("Zoë") == 2
