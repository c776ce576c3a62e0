import numpy as np
import pytest

from ultracker.evaluation.report import Report
from ultracker.evaluation.score import score

BOX, FAR, ABSENT = [0, 0, 10, 10], [100, 100, 10, 10], [np.nan] * 4


def overall(*pairs):
    return Report(*zip(*pairs, strict=True)).summary()


def test_a_perfect_tracker_misses_only_the_last_threshold(labelled):
    summary = overall(labelled([BOX] * 3, [BOX] * 3))
    assert (summary["auc"], summary["precision"]) == pytest.approx((100 * 20 / 21, 100))


def test_overlap_must_exceed_its_threshold_and_distance_may_equal_it(labelled):
    half, twenty_away, further = [0, 0, 10, 5], [12, 16, 10, 10], [12, 16.1, 10, 10]
    summary = overall(labelled([BOX] * 4, [FAR, half, twenty_away, further]))
    # The first frame counts, with the truth as its output.
    assert summary["auc"] == pytest.approx(100 * (20 + 10) / 21 / 4)
    assert summary["precision"] == 75


def test_an_absent_target_is_left_out_but_a_missing_result_is_a_miss(labelled):
    assert overall(labelled([BOX, ABSENT, BOX], [BOX, FAR, ABSENT]))["precision"] == 50


def test_targets_weigh_alike_whatever_their_length(labelled):
    short, long = labelled([BOX] * 2, [BOX, FAR]), labelled([BOX] * 50, [BOX] * 50, "b")
    summary = overall(short, long)
    assert summary["precision"] == 75
    assert summary["intervals"]["precision"] == [50, 100]


def test_the_lost_flag_is_measured_against_frames_without_overlap(labelled):
    truth, boxes = [BOX] * 5 + [ABSENT], [BOX, BOX, FAR, FAR, FAR, BOX]
    lost = overall(labelled(truth, boxes, lost=[0, 1, 1, 0, 0, 1]))["lost"]
    assert (lost["precision"], lost["recall"]) == pytest.approx((200 / 3, 50))


def test_udt_scores_as_published_and_as_in_got10k(published):
    report = score(published / "otb/results", published / "otb/truth")
    assert report.overall == pytest.approx({"auc": 58.71, "precision": 75.99}, abs=0.005)
    assert list(report.subsets()) == ["otb2013", "otb2015", "tuning", "held_out"]

    metrics = pytest.importorskip("got10k.utils.metrics")
    for row in report.rows:
        truth, boxes = (
            np.loadtxt(path.read_text().replace(",", " ").splitlines())
            for path in (
                published / f"otb/{kind}/{row['name']}.txt" for kind in ("truth", "results")
            )
        )
        boxes[0] = truth[0]
        success = metrics.rect_iou(boxes, truth)[:, None] > np.linspace(0, 1, 21)
        near = metrics.center_error(boxes, truth) <= 20
        assert (row["auc"], row["precision"]) == pytest.approx(
            (100 * success.mean(), 100 * near.mean())
        )
