import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def benchmark(tmp_path, *arguments, without=()):
    for name in without:
        (tmp_path / f"{name}.py").write_text(f"raise ImportError('no {name} here')")
    done = subprocess.run(
        [sys.executable, "-m", "benchmarks", *arguments, "--quick", "--work", tmp_path / "work"],
        cwd=ROOT,
        env=os.environ | {"PYTHONPATH": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout, json.loads((tmp_path / "work/results.json").read_text())["rows"]


def test_model_cases_need_no_pipeline_and_others_say_what_they_lack(tmp_path):
    cases = "update-paper", "shots", "--targets", "1"
    table, rows = benchmark(tmp_path, *cases, without=("prefect", "zarr", "av", "cv2"))
    baseline, ours, *skipped = rows
    assert ours["speedup"] == ours["value"] / baseline["value"]
    assert ours["peak_mb"] > 50
    assert all("here" in row["skipped"] and "value" not in row for row in skipped)
    assert table.count("not measured") == len(skipped) == 2


@pytest.mark.slow
def test_a_case_of_each_kind_runs(tmp_path):
    cases = "round", "endurance", "decode", "track", "evaluate"
    _, rows = benchmark(tmp_path, *cases, "--targets", "2", "--no-baselines")
    assert {row["case"] for row in rows} == set(cases)
    assert all("skipped" in row or row["value"] > 0 for row in rows)


@pytest.mark.slow
def test_the_peers_are_scored_and_timed_beside_us(tmp_path, shared_data):
    _, rows = benchmark(
        tmp_path, "accuracy", "update-peers", "--targets", "2", "--peers", shared_data / "peers"
    )
    scores = {row["method"]: row["value"] for row in rows if row["case"] == "accuracy"}
    assert scores.keys() == {"plus", "nano", "vit", "csrt"} and min(scores.values()) > 40
    assert [row["value"] > 0 for row in rows if row["case"] == "update-peers"] == [True] * 3
