"""The checkpoint that the first round starts from."""

from ultracker.model.core.architecture import Architecture
from ultracker.storage.artifacts import Facts
from ultracker.storage.sources import Source
from ultracker.tasks.files import CHECKPOINT
from ultracker.tasks.stage import Job, stage


@stage("initial")
def initialise(job: Job, *, network: Architecture, seed: int, init: Source | None) -> Facts:
    from ultracker.model.learning.checkpoint import Checkpoint
    from ultracker.model.weights import Weights

    if init:
        checkpoint = Checkpoint(network, Weights.load(init.path).tensors_for(network))
    else:
        checkpoint = Checkpoint.initial(network, seed)
    checkpoint.save(job.folder / CHECKPOINT)
    return {}
