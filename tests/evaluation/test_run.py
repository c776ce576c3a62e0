import csv
import shutil
from dataclasses import replace

import numpy as np
import pytest

from ultracker.evaluation import datasets, lockstep, run
from ultracker.evaluation.output import check_folder
from ultracker.evaluation.run import evaluate
from ultracker.evaluation.score import score
from ultracker.model import MultiTracker
from ultracker.model.errors import InputError


@pytest.fixture(scope="module")
def report(clips, weights):
    return evaluate(clips, weights, device="cpu")


@pytest.fixture
def jumping(tmp_path, write_frames):
    """Two VOT sequences. In one the target jumps away at frame 3, and is absent at frame 8."""
    for name, lefts in (("jump", [10] * 3 + [170] * 9), ("stay", [50] * 6)):
        write_frames(tmp_path / "vot" / name, lefts)
        rows = ["nan" if frame == 8 else f"{left},20,20,20" for frame, left in enumerate(lefts)]
        (tmp_path / "vot" / name / "groundtruth.txt").write_text("\n".join(rows))
    return tmp_path / "vot"


def assert_same_runs(runs, expected):
    for one, other in zip(runs, expected, strict=True):
        np.testing.assert_allclose(one.regions, other.regions, atol=0.01)
        np.testing.assert_array_equal(one.marks, other.marks)


def test_clips_are_tracked_and_timed(report):
    summary = report.summary()
    assert [row["frames"] for row in summary["sequences"]] == [8, 8, 12]
    assert summary["auc"] > 55
    seconds = np.concatenate([repeats[0].seconds for repeats in report.runs])
    assert summary["fps"] == pytest.approx((28 - 3) / seconds.sum())


def test_progress_counts_every_frame(clips, weights):
    calls = []
    evaluate(clips, weights, device="cpu", only=["clip01"], progress=lambda *a: calls.append(a))
    assert calls == [(done, 8) for done in range(1, 9)]


def test_workers_give_the_same_boxes(clips, weights, report, monkeypatch):
    monkeypatch.setattr(run, "cores", lambda: 1)
    alone = evaluate(clips, weights, device="cpu")
    assert_same_runs([r for (r,) in alone.runs], [r for (r,) in report.runs])


def test_a_batch_gives_the_same_boxes(weights, report):
    runs = lockstep.track(MultiTracker(weights, device="cpu"), report.targets, supervised=False)
    assert_same_runs(runs, [r for (r,) in report.runs])


def test_batches_are_bounded_by_count_and_by_pixels(report, monkeypatch):
    monkeypatch.setattr(run, "BATCH_TARGETS", 2)
    assert [len(batch) for batch in run._batches(report.targets)] == [2, 1]
    monkeypatch.setattr(run, "BATCH_PIXELS", 320 * 240)
    assert [len(batch) for batch in run._batches(report.targets)] == [1, 1, 1]


def test_a_failure_restarts_five_frames_on_or_when_the_target_is_back(jumping, weights):
    alone = evaluate(jumping, weights, protocol="vot", device="cpu")
    assert alone.runs[0][0].marks.tolist() == [1, 3, 3, 2, 0, 0, 0, 0, 0, 1, 3, 3]
    assert alone.overall["failures"] == 1
    batched = lockstep.track(MultiTracker(weights, device="cpu"), alone.targets, supervised=True)
    assert_same_runs(batched, [r for (r,) in alone.runs])


@pytest.mark.parametrize("protocol", ["otb", "vot", "long"])
def test_saved_results_score_the_same(jumping, clips, weights, tmp_path, protocol):
    for dataset in (jumping, clips):
        out, options = (
            tmp_path / "out" / dataset.name,
            {"protocol": protocol, "eao_lengths": (2, 5)},
        )
        report = evaluate(dataset, weights, device="cpu", **options)
        report.save(out)
        again = score(out, dataset, **options)
        assert again.overall.items() <= report.overall.items()
        assert again.scores.details() == report.scores.details()


def test_the_lost_flag_and_the_confidence_survive_saving(jumping, weights, tmp_path):
    doubtful = replace(weights, tracker=weights.tracker.override({"lost_below": 1.0}))
    report = evaluate(jumping, doubtful, device="cpu")
    report.save(tmp_path / "out")
    again = score(tmp_path / "out", jumping, protocol="long")
    assert again.overall["absent_flagged"] == 100
    np.testing.assert_array_equal(again.runs[0][0].lost, report.runs[0][0].lost)
    assert sum(each["frames"] for each in again.summary()["reliability"]["bins"]) == 11 + 5


def test_saving_replaces_results_only_by_force_and_the_truth_never(report, clips, tmp_path):
    report.save(tmp_path)
    assert (tmp_path / "success.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(InputError, match="--force"):
        check_folder(tmp_path, report.targets, "otb", force=False)
    report.save(tmp_path, force=True)
    with pytest.raises(InputError, match="also an input"):
        report.save(clips, force=True)
    assert not (clips / "summary.json").exists()


def test_results_may_be_saved_beside_the_labels(clips, weights, tmp_path):
    dataset = shutil.copytree(clips, tmp_path / "clips")
    report = evaluate(dataset, weights, protocol="vot", device="cpu", only=["clip01"])
    report.save(dataset)
    assert (dataset / "sequences.csv").exists()
    assert [target.name for target in datasets.load(dataset)] == ["clip01", "clip02", "longer"]


def test_no_result_is_saved_where_it_would_pass_for_a_frame_or_a_label(jumping, clips, tmp_path):
    with pytest.raises(InputError, match=r"eao\.png would be taken for part of the data set"):
        check_folder(jumping / "stay", datasets.load(jumping), "vot", force=True)
    shutil.copy(clips / "clip01.mp4", tmp_path)
    shutil.copy(clips / "clip01.txt", tmp_path / "clip01.csv")
    with pytest.raises(InputError, match=r"clip01\.txt would be taken"):
        check_folder(tmp_path, datasets.load(tmp_path), "otb", force=True)


def test_names_stay_text_in_tables_and_plots(clips, weights, tmp_path):
    for suffix in (".mp4", ".txt"):
        shutil.copy(clips / f"clip01{suffix}", tmp_path / f"=1+1{suffix}")
    report = evaluate(tmp_path, weights, device="cpu")
    report.name = r"$\broken{$"
    report.save(tmp_path / "out")
    (row,) = csv.DictReader((tmp_path / "out/sequences.csv").read_text().splitlines())
    assert row["name"] == "'=1+1"


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["50,50,30,30"] * 7, "has 7 rows for the 8 frames"),
        (["50,50,30,30"] * 9, "has 9 rows for the 8 frames"),
        (["900,50,30,30"] * 8, "starts badly.*320x240"),
    ],
)
def test_labels_must_fit_the_video(clips, weights, tmp_path, rows, message):
    shutil.copy(clips / "clip01.mp4", tmp_path)
    (tmp_path / "clip01.txt").write_text("\n".join(rows))
    with pytest.raises(InputError, match=f"clip01.txt {message}"):
        evaluate(tmp_path, weights, device="cpu")


def test_tracking_starts_at_the_first_label(clips, weights, tmp_path):
    shutil.copy(clips / "clip01.mp4", tmp_path)
    rows = (clips / "clip01.txt").read_text().splitlines()
    (tmp_path / "clip01.txt").write_text("\n".join(["NaN"] * 2 + rows[2:]))
    report = evaluate(tmp_path, weights, device="cpu")
    assert report.runs[0][0].marks.tolist() == [0, 0, 1, 3, 3, 3, 3, 3]
    assert report.overall["precision"] == 100


@pytest.mark.parametrize(
    ("layout", "protocol", "frames"),
    [
        ("otb", "otb", {"Crossing": 120, "Football1": 74, "Jogging.1": 30, "Jogging.2": 30}),
        ("vot", "vot", {"bag": 196, "book": 175}),
        ("got10k", "otb", {"football": 30}),
        ("lasot", "otb", {"airplane-1": 30}),
    ],
)
def test_real_layouts_evaluate(shared_data, weights, layout, protocol, frames):
    targets = datasets.load(shared_data / "layouts" / layout)
    report = evaluate(targets, weights, protocol=protocol, device="cpu")
    assert {row["name"]: row["frames"] for row in report.rows} == frames
    assert all(score > 0 for score in report.overall.values())
