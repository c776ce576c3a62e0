import re
import subprocess
import sys
from pathlib import Path

from ultracker.cli import train
from ultracker.cli.main import main


def test_the_readmes_example_runs_after_the_demo(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # The demo's training has a test of its own.
    monkeypatch.setattr(train, "train", lambda request: {"weights": None})
    monkeypatch.setattr(train, "describe", str)
    assert main(["demo"]) == 0
    readme = (Path(__file__).parents[2] / "README.md").read_text()
    example = re.search(r"```python\n(.*?)```", readme, re.S)[1]
    subprocess.run([sys.executable, "-c", example], check=True)
