import pytest

from ultracker.evaluation.report import Report
from ultracker.evaluation.score import score
from ultracker.model.errors import InputError

BOX, HALF = [0, 0, 10, 10], [0, 0, 10, 5]


def report(*pairs, lengths=None):
    return Report(*zip(*pairs, strict=True), protocol="vot", eao_lengths=lengths)


def test_accuracy_leaves_out_ten_frames_from_each_start(labelled):
    rows = [1, *[BOX] * 9, HALF, 2, 0, 0, 0, 0, 1, *[BOX] * 9, HALF, HALF]
    scores = report(labelled([BOX] * len(rows), rows)).overall
    assert scores == {"eao": None, "accuracy": 0.5, "failures": 1}


def test_eao_pads_failed_pieces_and_drops_short_unfailed_ones(labelled):
    failing = labelled([BOX] * 10, [1, BOX, BOX, 2, 0, 0, 0, 0, 1, HALF])
    steady = labelled([BOX] * 5, [1, *[HALF] * 4], "b")
    curve = [(1 + 0.5 + 0.5) / 3, (1 + 0.5) / 2, (2 / 3 + 0.5) / 2, (2 / 4 + 0.5) / 2]
    for low, high in ((1, 4), (2, 3), (3, 99)):
        expected = curve[low - 1 : high]
        eao = report(failing, steady, lengths=(low, high)).overall["eao"]
        assert eao == pytest.approx(sum(expected) / len(expected))


def test_repeats_are_averaged(labelled):
    target, once = labelled([BOX] * 3, [1, BOX, 2])
    _, never = labelled([BOX] * 3, [1, BOX, BOX])
    assert report((target, once + never)).overall["failures"] == 0.5


@pytest.mark.parametrize(
    ("name", "lengths"), [("bag", [108, 371]), ("ants1", [100, 356]), ("agility", [46, 291])]
)
def test_the_edition_decides_the_lengths(labelled, name, lengths):
    assert report(labelled([BOX], [1], name)).summary()["eao_lengths"] == lengths


def test_lengths_must_be_in_order(labelled):
    with pytest.raises(InputError, match="got 9, 3"):
        report(labelled([BOX], [1]), lengths=(9, 3))


def test_nanotrack_scores_as_in_vot_toolkit(published):
    """The figures are those of vot-toolkit 0.9.0's own analyses of the same files."""
    scores = score(
        published / "vot/results", published / "vot/VOT2018.json", protocol="vot"
    ).overall
    assert scores == pytest.approx(
        {"eao": 0.453479, "accuracy": 0.571442, "failures": 35}, abs=1e-5
    )
