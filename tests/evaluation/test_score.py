import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ultracker.evaluation.score import score
from ultracker.model.errors import InputError

ROW, FAR = "11,21,20,20\n", "111,121,20,20\n"


def test_results_are_found_under_any_toolkits_name(scored):
    truth = dict.fromkeys(("Jogging-1.txt", "Human4-2.txt", "cat.txt"), ROW * 2)
    results = {"Jogging.1.txt": ROW * 2, "OTB2015/Human4.txt": ROW + FAR}
    results |= {"cat/cat_001.txt": ROW * 2, "cat/cat_002.txt": ROW + FAR, "cat/cat_time.txt": "1"}
    precision = {row["name"]: row["precision"] for row in scored(truth, results).rows}
    assert precision == {"Jogging-1": 100, "Human4-2": 50, "cat": 75}


def test_a_track_file_is_zero_based_and_may_start_late(scored):
    rows = "".join(f"{frame},0,0,10,20,20,20,1,0\n" for frame in (1, 2))
    results = {"a.csv": "frame,seconds,target,x,y,w,h,confidence,lost\n" + rows}
    (row,) = scored({"a.txt": FAR + ROW * 2}, results).rows
    assert (row["frames"], row["auc"]) == (2, pytest.approx(100 * 20 / 21))


@pytest.mark.parametrize("rows", [349, 354])
def test_tiger1_may_start_at_either_toolkits_frame(scored, rows):
    truth = FAR * 5 + ROW * 349
    results = "".join(truth.splitlines(keepends=True)[-rows:])
    (row,) = scored({"Tiger1.txt": truth}, {"Tiger1.txt": results}).rows
    assert (row["frames"], row["precision"]) == (rows, 100)


@pytest.mark.parametrize(
    ("results", "protocol", "message"),
    [
        ({"a.txt": ROW * 2}, "otb", "results/a.txt has 2 rows for the 3 rows of .*truth/a.txt"),
        ({"a.txt": ROW * 4}, "otb", "has 4 rows for the 3"),
        ({"b.txt": ROW * 3}, "otb", "no result for a"),
        ({"x/a.txt": ROW * 3, "y/a.txt": ROW * 3}, "otb", "several results for a"),
        ({"a/a_001.bin": ""}, "vot", "VOT_RESULTS_BINARY"),
        ({"a.txt": "1\n2\n0\n"}, "otb", "--protocol vot"),
        ({"a.txt": "1\n2\n0\n"}, "long", "--protocol vot"),
        ({"a.txt": ROW * 3, "a_lost.value": "0\n1\n"}, "long", "a_lost.value has 2 rows"),
        ({"a.txt": ROW * 3, "a_lost.value": "0\n1\nyes"}, "long", "one number a row"),
        ({"a.txt": ROW * 3}, "vot", "--protocol otb"),
        ({"a.txt": ROW * 3}, "lasot", "otb, vot, long"),
    ],
)
def test_results_that_do_not_fit_are_refused(scored, results, protocol, message):
    with pytest.raises(InputError, match=message):
        scored({"a.txt": ROW * 3}, results, protocol=protocol)


@pytest.mark.parametrize(
    ("other", "file", "missing"),
    [
        ("take_001", "take_001.txt", "take"),
        ("take_001", "take_001/take_001_001.txt", "take"),
        ("take", "take/take_001.txt", "take_001"),
        ("take-1", "take-1.txt", "take_1"),
        ("take-1", "take-1_001.txt", "take.1"),
    ],
)
def test_a_missing_result_is_never_scored_with_anothers(scored, tmp_path, other, file, missing):
    with pytest.raises(InputError, match=f"no result for {missing}\\. "):
        scored({f"{other}.txt": ROW, f"{missing}.txt": ROW}, {file: ROW})
    with pytest.raises(InputError, match=f"no result for {missing}\\. "):
        score(tmp_path / "results", tmp_path / "truth" / f"{missing}.txt")
    assert score(tmp_path / "results", tmp_path / "truth" / f"{other}.txt").overall["auc"] > 95


def test_a_target_that_is_left_out_keeps_its_result(scored):
    truth = {"take/groundtruth.txt": ROW, "take_001/groundtruth.txt": ROW}
    with pytest.raises(InputError, match="no result for take"):
        scored(truth, {"take_001.txt": ROW}, only=["take"])


@pytest.mark.parametrize(
    ("row", "convention"),
    [
        ("100,80,140,110", "xyxy"),
        ("99,79,139,109", "xyxy"),
        ("80,100,110,140", "yxyx"),
        ("100,140,80,110", "xxyy"),
        ("120,95,40,30", "cxcywh"),
        ("95,120,30,40", "cycxhw"),
        ("80,100,30,40", "yxhw"),
    ],
)
def test_another_convention_is_named_with_a_header_that_mends_it(scored, row, convention):
    truth = {"a.txt": "100,80,40,30"}
    with pytest.raises(InputError, match=f"results/a.txt starts .*{convention}") as refusal:
        scored(truth, {"a.txt": row})
    header = str(refusal.value).partition("the header ")[2].split()[0]
    mended = scored(truth, {"a.txt": f"{header}\n{row}"})
    assert mended.runs[0][0].regions[0] == pytest.approx([99, 79, 40, 30], abs=1)
    with pytest.raises(InputError, match=convention):
        scored({"a.txt": row}, truth)


@pytest.mark.parametrize("fractions", ["0.31,0.33,0.12,0.12", "0.31,0.33,1.04,0.46"])
def test_normalised_boxes_are_named_in_either_file(scored, fractions):
    with pytest.raises(InputError, match=r"results/a\.txt has normalised"):
        scored({"a.txt": ROW}, {"a.txt": fractions})
    with pytest.raises(InputError, match=r"truth/a\.txt has normalised"):
        scored({"a.txt": fractions}, {"a.txt": ROW})


@given(st.tuples(*[st.integers(0, 9)] * 2, *[st.integers(2, 9)] * 2), st.integers(-1, 1))
def test_a_result_that_starts_on_the_truth_is_never_refused(tmp_path_factory, box, origin):
    (x, y, w, h), folder = box, tmp_path_factory.mktemp("boxes")
    (folder / "truth.txt").write_text(f"{x},{y},{w},{h}")
    (folder / "result.txt").write_text(f"{x + origin},{y + origin},{w},{h}")
    assert score(folder / "result.txt", folder / "truth.txt").overall["precision"] == 100


def test_scoring_and_loading_need_no_torch(tmp_path, clips):
    script = "import sys; sys.modules['torch'] = None; import ultracker.cli.main as m; m.main()"
    words = "score", clips, clips, clips, "--out", tmp_path
    assert b"95.24" in subprocess.check_output([sys.executable, "-c", script, *words])
