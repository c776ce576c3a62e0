import shutil
from pathlib import Path

import pytest

from ultracker.evaluation.run import evaluate as evaluate_directly
from ultracker.flows.evaluate import evaluate
from ultracker.model import Weights

pytestmark = pytest.mark.usefixtures("no_quiet_wait")


def test_the_flow_scores_as_the_library_does_until_the_labels_change(trained, tiny_clips, tmp_path):
    weights, clips = trained.summary["weights"], shutil.copytree(tiny_clips, tmp_path / "clips")

    def run(**parameters):
        return evaluate(str(clips), weights, store=str(tmp_path / "store"), **parameters)

    first = run()
    assert first["auc"] == evaluate_directly(clips, Weights.load(weights)).summary()["auc"]
    assert first["auc"] == trained.summary["evaluation"]["auc"]
    assert (Path(first["folder"]) / "success.png").exists()
    assert run()["stages"] == {"evaluate": "cached"}
    assert run(rerun=True)["stages"] == {"evaluate": "computed"}
    assert "failures" in run(protocol="vot")

    rows = (clips / "clip01.txt").read_text().splitlines()
    (clips / "clip01.txt").write_text("\n".join([*rows[:-1], "1,1,5,5"]))
    assert run()["auc"] < first["auc"]
