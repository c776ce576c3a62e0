"""`evaluate`: scores on the user's data set, or on clips that ultracker renders."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ultracker.model.methods.method import Method
from ultracker.storage.artifacts import Artifact, Facts
from ultracker.storage.sources import Source
from ultracker.storage.tables import write_table
from ultracker.tasks.files import SCORES, WEIGHTS
from ultracker.tasks.stage import Job, stage


@stage("evaluate")
def evaluate_weights(
    job: Job, *, method: Method, weights: Artifact | Source, dataset: Source, protocol: str = "otb"
) -> Facts:
    """The weights' `method` is given so that the code of its tracker enters the key."""
    return _score(job, weights_file(weights), dataset.path, protocol)


@stage("check")
def score_after_training(job: Job, *, method: Method, weights: Artifact, clips: Artifact) -> Facts:
    """So few frames are tracked sooner than a graph is built."""
    return _score(job, weights.folder / WEIGHTS, clips.folder, "otb", eager=True)


@stage("check")
def score_before_training(job: Job, *, method: Method, weights: Artifact, clips: Artifact) -> Facts:
    return score_after_training.body(job, method=method, weights=weights, clips=clips)


def weights_file(weights: Artifact | Source) -> Path:
    return weights.path if isinstance(weights, Source) else weights.folder / WEIGHTS


def _score(
    job: Job, weights: Path, dataset: Path, protocol: str, *, eager: bool = False
) -> dict[str, Any]:
    from ultracker.evaluation.run import evaluate
    from ultracker.model import MultiTracker

    with job.on_device() as device:
        new_tracker = partial(MultiTracker.load, weights, device=device, eager=eager)
        report = evaluate(
            dataset, new_tracker, protocol=protocol, device=device, progress=job.progress
        )
    report.save(job.folder)
    columns = {name: np.array([row[name] for row in report.rows]) for name in report.rows[0]}
    write_table(job.folder / SCORES, columns)
    summary = report.summary()
    del summary["sequences"]
    return summary | {"headline": report.headline()}
