import json

import pytest

from ultracker.cli.main import main

ON, OFF = "11,21,20,20\n", "111,121,20,20\n"


@pytest.fixture
def compared(tmp_path, monkeypatch, capsys):
    """Scores two trackers, given how many of its 20 frames each gets right on each target."""
    monkeypatch.chdir(tmp_path)

    def run(before, after, *words, first=ON):
        for name, hits in (("before", before), ("after", after), ("truth", [20] * len(before))):
            (tmp_path / name).mkdir(exist_ok=True)
            for index, count in enumerate(hits):
                rows = (ON if name == "truth" else first) + ON * (count - 1) + OFF * (20 - count)
                (tmp_path / name / f"t{index}.txt").write_text(rows)
        assert main(["score", "before", "after", "truth", *words]) == 0
        return capsys.readouterr().out

    return run


def test_a_steady_gain_shows_even_where_the_two_intervals_overlap(compared):
    before = json.loads(compared([2, 6, 10, 14, 18], [3, 7, 14, 15, 19], "--json"))
    (after,) = before["compared"]
    assert after["intervals"]["precision"][0] < before["intervals"]["precision"][1]
    difference = after["difference"]
    assert (difference["against"], difference["precision"]) == ("before", pytest.approx(8))
    assert difference["intervals"]["precision"] == pytest.approx([5, 14])
    assert difference["moved_most"][0] == {"name": "t2", "auc": pytest.approx(20 * 20 / 21)}


def test_the_table_ends_with_the_difference_and_the_targets_that_moved(compared):
    text = compared([10, 10, 10], [10, 12, 4], "--protocol", "long")
    assert "after minus before:\n  F -6.67, 95% interval -30.00 to +10.00\n" in text
    assert text.endswith("Moved most:\n  t2: F -30.00\n  t1: F +10.00\n")


def test_targets_too_short_for_eao_move_by_their_accuracy(compared):
    text = compared([20], [15], "--protocol", "vot", first="1\n")
    assert "EAO n/a\n" in text
    assert text.endswith("t0: accuracy -0.500\n")
