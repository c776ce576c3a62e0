"""`export`: a checkpoint becomes the one file that a tracker needs."""

from typing import Any

from ultracker.model.config import TrackerSettings
from ultracker.storage.artifacts import Artifact, Facts
from ultracker.tasks.files import CHECKPOINT, WEIGHTS
from ultracker.tasks.stage import Job, stage


@stage("export")
def export_weights(
    job: Job, *, checkpoint: Artifact, tracker: TrackerSettings, provenance: dict[str, Any]
) -> Facts:
    from ultracker.model.checkpoint import Checkpoint

    weights = Checkpoint.load(checkpoint.folder / CHECKPOINT).export(tracker, provenance)
    weights.network()  # refuses weights that could not track
    weights.save(job.folder / WEIGHTS)
    return {}


@stage("check")
def untrained_weights(job: Job, *, checkpoint: Artifact, tracker: TrackerSettings) -> Facts:
    """For comparison only, so not among the exports, which `clean` keeps for good."""
    return export_weights.body(job, checkpoint=checkpoint, tracker=tracker, provenance={})
