import tarfile
from pathlib import Path

import cv2
import numpy as np
import pytest

from ultracker.evaluation.runs import Mark, Run
from ultracker.evaluation.score import score
from ultracker.evaluation.targets import Target
from ultracker.media.synthetic import render_clips
from ultracker.model import Weights


@pytest.fixture(scope="session")
def weights():
    """Untrained, and at a small crop: enough to follow a rendered object for a few frames."""
    return Weights.untrained("paper", {"tracker.view.pixels": 64})


@pytest.fixture(scope="session")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    render_clips(folder, count=2, frames=8)
    longer, _ = render_clips(tmp_path_factory.mktemp("longer"), count=2, frames=12, seed=1)
    for suffix in (".mp4", ".txt"):
        longer.with_suffix(suffix).rename(folder / f"longer{suffix}")
    return folder


@pytest.fixture(scope="session")
def published(shared_data, tmp_path_factory):
    """UDT's boxes on OTB-2015 and NanoTrack's runs on VOT-2018, each with the truth."""
    folder = tmp_path_factory.mktemp("published")
    for name, archive in (("otb", "otb100_udt"), ("vot", "vot2018_nanotrack")):
        with tarfile.open(shared_data / "scoring" / f"{archive}.tar.xz") as files:
            files.extractall(folder / name, filter="data")
    return folder


@pytest.fixture
def write_frames():
    """Writes frames of a textured 20x20 square at the given left edges, 20 pixels down."""

    def write(folder, lefts, *, first=1, digits=4):
        folder.mkdir(parents=True)
        square = np.random.default_rng(0).integers(0, 255, (5, 5, 3), np.uint8)
        for number, left in enumerate(lefts, first):
            image = np.full((64, 200, 3), 120, np.uint8)
            image[20:40, left : left + 20] = square.repeat(4, 0).repeat(4, 1)
            cv2.imwrite(str(folder / f"{number:0{digits}}.jpg"), image)

    return write


@pytest.fixture
def scored(tmp_path):
    """Writes two folders of files, `truth` and `results`, and scores the one against the other."""

    def write_and_score(truth, results, **options):
        for folder, files in (("truth", truth), ("results", results)):
            for name, text in files.items():
                (tmp_path / folder / name).parent.mkdir(parents=True, exist_ok=True)
                (tmp_path / folder / name).write_text(text)
        return score(tmp_path / "results", tmp_path / "truth", **options)

    return write_and_score


@pytest.fixture
def labelled():
    """Makes a target and its one run from rows, where a bare number is a VOT mark."""

    def make(truth, rows, name="a", lost=None, confidence=None):
        marks = [row if isinstance(row, int) else Mark.TRACKED for row in rows]
        regions = [[np.nan] * 4 if isinstance(row, int) else row for row in rows]
        run = Run(
            np.array(regions, float),
            np.array(marks),
            lost and np.array(lost, bool),
            confidence and np.array(confidence),
        )
        return Target(name, "plain", np.array(truth, float), Path(f"{name}.txt")), [run]

    return make
