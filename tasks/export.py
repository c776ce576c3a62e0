"""`export`: a checkpoint becomes the one file that a tracker needs."""

from typing import Any

from ultracker.model.core.architecture import Architecture
from ultracker.model.methods.method import Method
from ultracker.model.tracking.settings import TrackerSettings
from ultracker.storage.artifacts import Artifact, Facts
from ultracker.tasks.files import CHECKPOINT, WEIGHTS
from ultracker.tasks.stage import Job, stage


@stage("export")
def export_weights(
    job: Job,
    *,
    method: Method,
    network: Architecture,
    checkpoint: Artifact,
    tracker: TrackerSettings,
    provenance: dict[str, Any],
) -> Facts:
    from ultracker.model.learning.checkpoint import Checkpoint
    from ultracker.model.weights import Weights

    tensors = Checkpoint.load(checkpoint.folder / CHECKPOINT, network).tensors
    weights = Weights(method, network, tracker, tensors, provenance)
    weights.network()  # refuses weights that could not track
    weights.save(job.folder / WEIGHTS)
    return {}


@stage("check")
def export_initial(
    job: Job,
    *,
    method: Method,
    network: Architecture,
    checkpoint: Artifact,
    tracker: TrackerSettings,
) -> Facts:
    """For comparison only, so not among the exports, which `clean` keeps for good."""
    return export_weights.body(
        job, method=method, network=network, checkpoint=checkpoint, tracker=tracker, provenance={}
    )
