import pytest

from ultracker.evaluation.score import score
from ultracker.model.errors import InputError

ROW, FAR = "11,21,20,20\n", "111,121,20,20\n"


@pytest.fixture
def scored(tmp_path):
    def write_and_score(truth, results, **options):
        for folder, files in (("truth", truth), ("results", results)):
            for name, text in files.items():
                (tmp_path / folder / name).parent.mkdir(parents=True, exist_ok=True)
                (tmp_path / folder / name).write_text(text)
        return score(tmp_path / "results", tmp_path / "truth", **options)

    return write_and_score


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
        ({"a.txt": ROW * 3}, "vot", "--protocol otb"),
        ({"a.txt": ROW * 3}, "lasot", "otb or vot"),
    ],
)
def test_results_that_do_not_fit_are_refused(scored, results, protocol, message):
    with pytest.raises(InputError, match=message):
        scored({"a.txt": ROW * 3}, results, protocol=protocol)
