"""The checkpoint that the first round starts from."""

from ultracker.model.config import NetworkSettings
from ultracker.storage.artifacts import Facts
from ultracker.storage.sources import Source
from ultracker.tasks.files import CHECKPOINT
from ultracker.tasks.stage import Job, stage


@stage("initial")
def initialise(job: Job, *, network: NetworkSettings, seed: int, init: Source | None) -> Facts:
    from ultracker.model.checkpoint import Checkpoint
    from ultracker.model.weights import Weights

    weights = Weights.load(init.path) if init else None
    Checkpoint.initial(network, seed, weights).save(job.folder / CHECKPOINT)
    return {}
