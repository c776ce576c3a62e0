import numpy as np
import pytest

from ultracker.evaluation.report import Report

BOX, HALF, FAR, ABSENT = [0, 0, 10, 10], [0, 0, 10, 5], [100, 100, 10, 10], [np.nan] * 4
ROW = "11,21,20,20\n"


def summary(*pairs):
    return Report(*zip(*pairs, strict=True), protocol="long").summary()


def scores(found):
    return [found[name] for name in ("precision", "recall", "f", "absent_flagged")]


def test_each_kind_of_frame_counts_as_defined(labelled):
    truth = [BOX, BOX, BOX, ABSENT, ABSENT, ABSENT, ABSENT]
    found = summary(labelled(truth, [FAR, HALF, *[BOX] * 5], lost=[1, 0, 1, 0, 0, 0, 1]))
    # The first frame has the truth as its output, so the overlaps of unflagged frames sum to 1.5.
    assert scores(found) == pytest.approx([150 / 5, 150 / 3, 37.5, 25])


def test_f_is_taken_after_averaging_and_absence_only_where_there_is_any(labelled):
    bold = labelled([BOX, ABSENT], [BOX, BOX], lost=[0, 0])
    shy = labelled([BOX] * 4, [BOX] * 4, "b", lost=[0, 0, 1, 1])
    found = summary(bold, shy)
    assert scores(found) == [75, 75, 75, 0]
    assert [row["absent_flagged"] for row in found["sequences"]] == [0, None]


def test_false_alarms_count_before_an_absence_and_finding_from_15_frames_after_it(labelled):
    truth = [BOX] * 5 + [ABSENT] * 2 + [BOX] * 19
    boxes = [BOX] * 7 + [FAR] * 15 + [BOX, BOX, HALF, FAR]  # an overlap of 0.5 is not enough
    lost = [0, 0, 0, 0, 1] + [1] * 17 + [0, 1, 0, 0]
    found = summary(labelled(truth, boxes, lost=lost), labelled([BOX] * 2, [BOX] * 2, "b"))
    rows = [[row["false_alarms"], row["found_again"]] for row in (*found["sequences"], found)]
    assert rows == [[20, 25], [0, None], [10, 25]]


def test_each_return_has_its_own_15_frames(labelled):
    truth = [BOX] + ([ABSENT] + [BOX] * 16) * 2
    assert summary(labelled(truth, [BOX] + ([FAR] * 16 + [BOX]) * 2))["found_again"] == 100


def test_frames_before_the_first_label_are_left_out(labelled):
    assert scores(summary(labelled([ABSENT, BOX], [FAR, BOX]))) == [100, 100, 100, None]


@pytest.mark.parametrize(
    "truth",
    [
        {"a.txt": ROW + "NaN,NaN,NaN,NaN\n" + ROW},
        {"a.txt": ROW + "0,0,0,0\n" + ROW},
        {"a/groundtruth.txt": ROW + "nan,nan,nan,nan\n" + ROW},
        {"a/groundtruth.txt": ROW + "0\n" + ROW},
        {"a/groundtruth.txt": ROW * 3, "a/absence.label": "0\n1\n0\n"},
        {"a/groundtruth.txt": ROW * 3, "a/out_of_view.txt": "0,1,0"},
        {"a/groundtruth.txt": ROW * 3, "a/full_occlusion.txt": "0,1,0"},
        {"anno/UAV123/a.txt": ROW + "NaN,NaN,NaN,NaN\n" + ROW},
    ],
)
def test_absence_is_read_from_each_benchmarks_files(scored, truth):
    found = scored(truth, {"a.txt": ROW * 3}, protocol="long").overall
    assert scores(found) == pytest.approx([200 / 3, 100, 80, 0])


@pytest.mark.parametrize(
    "results",
    [
        {"a.txt": ROW + "nan,nan,nan,nan\n" + ROW},
        {"a.txt": ROW + "0,0,0,0\n" + ROW},
        {"longterm/a/a_001.txt": "1\n0\n" + ROW},
        {"a.txt": ROW * 3, "a_lost.value": "0\n1\n0\n"},
        {
            "a.csv": "frame,seconds,target,x,y,w,h,confidence,lost\n"
            + "".join(f"{frame},0,0,10,20,20,20,0.5,{frame % 2}\n" for frame in range(3))
        },
    ],
)
def test_a_tracker_flags_a_frame_by_its_flag_or_by_giving_no_box(scored, results):
    found = scored({"a.txt": ROW + "NaN\n" + ROW}, results, protocol="long").overall
    assert scores(found) == [100] * 4


def test_reliability_sets_confidence_against_being_on_the_target(labelled):
    fifth = [0, 0, 10, 2]  # an overlap of exactly 0.2 is not enough
    truth, boxes = [BOX] * 5 + [ABSENT], [BOX, BOX, HALF, fifth, BOX, BOX]
    found = summary(labelled(truth, boxes, confidence=[1, 0.9, 1.0, 0.95, 0.3, 0.3]))["reliability"]
    assert found["bins"] == [
        pytest.approx({"from": 0.3, "to": 0.4, "frames": 2, "confidence": 0.3, "on_target": 1 / 2}),
        pytest.approx({"from": 0.9, "to": 1, "frames": 3, "confidence": 0.95, "on_target": 2 / 3}),
    ]
    assert found["calibration_error"] == pytest.approx((2 * 0.2 + 3 * (0.95 - 2 / 3)) / 5)
    assert "reliability" not in summary(labelled(truth, boxes))
