"""The adapters and result files, tried with the real tools on local files."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from ultracker.evaluation.run import evaluate
from ultracker.evaluation.score import score

# `make test-slow` gives vot-toolkit an environment of its own, as its OpenCV would replace ours.
VOT_PYTHON = Path(sys.prefix, "vot", "bin", "python")
VOT_OFFLINE = "import vot.utilities.cli as c; c.check_updates = lambda: (False, None); c.main()"

STACK = """
title: local
experiments:
  baseline:
    type: supervised
    repetitions: 1
    skip_initialize: 5
    analyses:
      - {type: supervised_average_ar, sensitivity: 30}
      - {type: supervised_eao_score, low: 2, high: 12}
  unsupervised:
    type: unsupervised
    repetitions: 1
"""


def test_got10k_runs_the_tracker_and_reads_our_results(
    tmp_path, weights, write_frames, monkeypatch
):
    got10k = pytest.importorskip("got10k.experiments.otb")
    from ultracker.evaluation.got10k_adapter import Got10kTracker

    lefts = range(10, 22, 2)
    write_frames(tmp_path / "otb/Jogging/img", lefts)
    for number, size in ((1, 20), (2, 16)):
        rows = "".join(f"{left + 1}\t21\t{size}\t{size}\n" for left in lefts)
        (tmp_path / f"otb/Jogging/groundtruth_rect.{number}.txt").write_text(rows)
    monkeypatch.setattr(got10k.OTB, "_download", lambda *_: None)
    # Its plots call a matplotlib that is long gone.
    monkeypatch.setattr(got10k.ExperimentOTB, "plot_curves", lambda *_: None)
    experiment = got10k.ExperimentOTB(tmp_path / "otb", 2015, tmp_path, tmp_path / "reports")

    tracker = Got10kTracker(weights, device="cpu")
    experiment.run(tracker)
    report = evaluate(tmp_path / "otb", weights, device="cpu")
    report.save(tmp_path / "OTB2015/saved")
    for performance in experiment.report([tracker.name, "saved"]).values():
        assert 100 * performance["overall"]["success_score"] == pytest.approx(report.overall["auc"])

    changed = replace(weights, tracker=weights.tracker.override({"view.pixels": 32}))
    assert Got10kTracker(changed).name != tracker.name


@pytest.mark.slow
@pytest.mark.skipif(not VOT_PYTHON.exists(), reason="vot-toolkit is not installed")
def test_vot_toolkit_runs_the_tracker_and_reads_our_results(
    tmp_path, weights, write_frames, monkeypatch
):
    monkeypatch.setenv("VOT_RESULTS_BINARY", "false")
    lefts, sequence = [10] * 4 + list(range(150, 170)), tmp_path / "sequences/jump"
    write_frames(sequence / "color", lefts, digits=8)
    corners = [[x, 21, x + 18, 20, x + 19, 38, x + 1, 39] for x in lefts]
    np.savetxt(sequence / "groundtruth.txt", corners, "%d", ",")
    weights.save(tmp_path / "weights.safetensors")
    command = f"{sys.executable} -m ultracker.evaluation.vot_adapter {tmp_path}/weights.safetensors"
    files = {
        "sequences/jump/sequence": "channels.color=color/%08d.jpg\nformat=default\nfps=30\n",
        "sequences/list.txt": "jump\n",
        "stack.yaml": STACK,
        "config.yaml": "stack: stack.yaml\nregistry: [trackers.ini]\n",
        "trackers.ini": "".join(
            f"[{name}]\nprotocol = trax\ncommand = {command}\ntimeout = 120\n"
            for name in ("live", "saved")
        ),
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)

    options = {"protocol": "vot", "eao_lengths": (2, 12)}
    report = evaluate(tmp_path / "sequences", weights, device="cpu", **options)
    report.save(tmp_path / "results/saved")
    for arguments in ("evaluate live", "analysis live saved --format json --name both"):
        words = [VOT_PYTHON, "-c", VOT_OFFLINE, *arguments.split(), "--workspace", tmp_path]
        subprocess.run(words, check=True)

    ours = [report.overall[name] for name in ("accuracy", "failures", "eao")]
    analysis = json.loads((tmp_path / "analysis/both.json").read_text())
    for accuracy, eao in zip(*analysis["results"]["baseline"]["results"], strict=True):
        assert [*accuracy[:2], *eao] == pytest.approx(ours, abs=0.005)
    one_pass = evaluate(tmp_path / "sequences", weights, device="cpu").overall["auc"]
    through_trax = score(tmp_path / "results/live/unsupervised", tmp_path / "sequences")
    assert through_trax.overall["auc"] == pytest.approx(one_pass, abs=0.5)
