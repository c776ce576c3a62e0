"""How a command ends when its reader leaves, or it is told to stop."""

import json
import os
import signal
import subprocess
import sys
from importlib.metadata import version

import pytest
from pipeline_fixtures import BIN, PATIENCE, command

from ultracker.cli.main import main

# A command whose one worker would never finish.
WAITING = """
import os, signal, sys, time
from ultracker.cli import main, score
from ultracker.media.workers import process_pool

def run(args):
    with process_pool(1) as pool:
        job = pool.submit(time.sleep, 10**6)
        try:
            os.kill(os.getpid(), signal.SIGTERM)
            job.result()
        except KeyboardInterrupt:
            print("cleaned up")
            raise

score.run = run
sys.exit(main.main(["score", "a", "b"]))
"""


def test_the_version_is_shown():
    assert command("--version").stdout == f"ultracker {version('ultracker')}\n"


def test_score_loads_neither_torch_nor_prefect(tmp_path):
    (boxes := tmp_path / "a.txt").write_text("11,21,20,20\n")
    done = command("score", boxes, boxes, boxes, env={"PYTHONPROFILEIMPORTTIME": "1"})
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0
    assert loaded & {"matplotlib", "numpy", "prefect", "torch"} == {"numpy"}


@pytest.mark.parametrize("unbuffered", ["1", ""])
def test_evaluate_saves_its_results_though_nobody_reads_them(clips, weights, tmp_path, unbuffered):
    weights.save(tmp_path / "w.safetensors")
    words = "evaluate", clips / "clip01.mp4", "--weights", "w.safetensors", "--out", "out"
    reader, writer = os.pipe()
    os.close(reader)
    env = os.environ | {"PYTHONUNBUFFERED": unbuffered}
    status = subprocess.call([BIN / "ultracker", *words], stdout=writer, cwd=tmp_path, env=env)
    os.close(writer)
    assert status == 141
    assert json.loads((tmp_path / "out/summary.json").read_text())["frames"] == 8


def test_sigterm_is_ctrl_c_and_stops_the_workers_too():
    done = subprocess.run([sys.executable, "-c", WAITING], capture_output=True, timeout=PATIENCE)
    assert (done.returncode, done.stdout, done.stderr) == (130, b"cleaned up\n", b"")


def test_a_caller_gets_its_own_handler_back(tmp_path):
    before = signal.getsignal(signal.SIGTERM)
    assert main(["score", str(tmp_path), str(tmp_path)]) == 2
    assert signal.getsignal(signal.SIGTERM) == before
