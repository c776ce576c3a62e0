"""`tracks`: the film's objects, followed for many frames by the trained features."""

import numpy as np

from ultracker.model.core.architecture import Architecture
from ultracker.model.errors import InputError
from ultracker.model.learning.head_settings import TrackSettings
from ultracker.model.learning.mining_settings import MiningSettings
from ultracker.storage.artifacts import Artifact, Facts
from ultracker.storage.tables import write_table
from ultracker.tasks.files import CHECKPOINT, PAIRS
from ultracker.tasks.footage import Footage
from ultracker.tasks.material import Material
from ultracker.tasks.stage import Job, stage


@stage("tracks")
def find_tracks(
    job: Job,
    *,
    network: Architecture,
    checkpoint: Artifact,
    material: Material,
    mining: MiningSettings,
    settings: TrackSettings,
    seed: int,
) -> Facts:
    from ultracker.model.learning.checkpoint import Checkpoint
    from ultracker.model.learning.mining import Start, mining_loop
    from ultracker.model.learning.tracks import long_tracks

    with job.on_device() as device:
        tracks = long_tracks(
            mining_loop(Checkpoint.load(checkpoint.folder / CHECKPOINT, network), mining, device),
            [Start(*start) for start in material.starts()],
            Footage(material.films).read,
            settings,
            random=np.random.default_rng([seed, 2]),
            device=device,
            progress=job.progress,
        )
    if not tracks.kept.any():
        raise InputError(
            f"None of {len(tracks.kept)} long tracks came back to its start. "
            "Lower head.tracks.least_overlap or head.tracks.longest."
        )
    write_table(job.folder / PAIRS, vars(tracks))
    return tracks.summary(settings.least_overlap)
