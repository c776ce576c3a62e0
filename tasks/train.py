"""`train`: one round's steps on its mined pairs, from the checkpoint before."""

from ultracker.model.core.architecture import Architecture
from ultracker.model.learning.pairs import Pairs
from ultracker.model.learning.training_settings import TrainingSettings
from ultracker.storage.artifacts import Artifact, Facts
from ultracker.storage.tables import read_table, write_table
from ultracker.tasks.files import CHECKPOINT, LOSSES, PAIRS
from ultracker.tasks.footage import Footage
from ultracker.tasks.stage import Job, stage


@stage("train")
def train_network(
    job: Job,
    *,
    network: Architecture,
    checkpoint: Artifact,
    pairs: Artifact,
    films: list[Artifact],
    settings: TrainingSettings,
    seed: int,
    round_index: int,
    round_count: int,
) -> Facts:
    from ultracker.model.learning.checkpoint import Checkpoint
    from ultracker.model.learning.training import train_round

    with job.on_device() as device:
        trained, losses = train_round(
            Checkpoint.load(checkpoint.folder / CHECKPOINT, network),
            Pairs(**read_table(pairs.folder / PAIRS)),
            Footage(films).read,
            settings,
            seed=seed,
            round_index=round_index,
            round_count=round_count,
            device=device,
            progress=job.progress,
        )
    trained.save(job.folder / CHECKPOINT)
    write_table(job.folder / LOSSES, {"loss": losses})
    return {"steps": len(losses), "loss": float(losses.mean()) if len(losses) else None}
