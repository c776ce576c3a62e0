"""`mine`: one round's training pairs, found by tracking proposals forward and back."""

from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

from ultracker.model.core.architecture import Architecture
from ultracker.model.learning.mining_settings import MiningSettings
from ultracker.model.learning.pairs import Pairs
from ultracker.storage.artifacts import Artifact, Facts
from ultracker.storage.tables import read_table, write_table
from ultracker.tasks.files import CHECKPOINT, PAIRS
from ultracker.tasks.footage import Footage
from ultracker.tasks.material import Material
from ultracker.tasks.stage import Job, stage

if TYPE_CHECKING:
    from ultracker.model.learning.mining import FramePair

SHARDS = 8  # the same on one machine and on many, so that both give the same pairs


@stage("mine")
def mine_pairs(
    job: Job,
    *,
    network: Architecture,
    checkpoint: Artifact,
    material: Material,
    settings: MiningSettings,
    seed: int,
    round_index: int,
    rounds_per_epoch: int | None,
) -> Facts:
    from ultracker.model.learning.mining import Start, draw_frame_pairs

    starts = [Start(*start) for start in material.starts()]
    drawn = draw_frame_pairs(
        starts, settings, seed=seed, round_index=round_index, rounds_per_epoch=rounds_per_epoch
    )
    bounds = sorted({len(drawn) * shard // SHARDS for shard in range(SHARDS + 1)})
    common = {
        "network": network,
        "checkpoint": checkpoint,
        "films": material.films,
        "settings": settings,
    }
    pieces = [common | {"frame_pairs": drawn[first:stop]} for first, stop in pairwise(bounds)]
    shards = job.gather(mine_shard, pieces)
    pairs = Pairs.concatenate([Pairs(**read_table(shard.folder / PAIRS)) for shard in shards])
    pairs.require_some()
    write_table(job.folder / PAIRS, vars(pairs))
    return pairs.summary(settings.min_score if settings.forward_backward else None)


@stage("mine")
def mine_shard(
    job: Job,
    *,
    network: Architecture,
    checkpoint: Artifact,
    films: list[Artifact],
    frame_pairs: Sequence[FramePair],
    settings: MiningSettings,
) -> Facts:
    from ultracker.model.learning.checkpoint import Checkpoint
    from ultracker.model.learning.mining import mine

    with job.on_device() as device:
        pairs = mine(
            Checkpoint.load(checkpoint.folder / CHECKPOINT, network),
            frame_pairs,
            Footage(films).read,
            settings,
            device=device,
            progress=job.progress,
        )
    write_table(job.folder / PAIRS, vars(pairs))
    return {}
