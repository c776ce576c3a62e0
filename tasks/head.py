"""`head`: one round of the box head's training, on pairs composed from the film's long tracks."""

from dataclasses import replace

from ultracker.model.core.architecture import Architecture
from ultracker.model.learning.head_settings import HeadTrainingSettings
from ultracker.model.learning.pairs import Pairs
from ultracker.storage.artifacts import Artifact, Facts
from ultracker.storage.tables import read_table, write_table
from ultracker.tasks.files import CHECKPOINT, COMPOSED, LOSSES, PAIRS
from ultracker.tasks.footage import Footage
from ultracker.tasks.stage import Job, stage

SHOWN = 12
FIRST_STREAM = 1 << 20  # of the seed; those below belong to the rounds of `train`


@stage("head")
def train_box_head(
    job: Job,
    *,
    network: Architecture,
    checkpoint: Artifact,
    features: Artifact,
    tracks: Artifact,
    films: list[Artifact],
    settings: HeadTrainingSettings,
    seed: int,
    round_index: int,
    round_count: int,
) -> Facts:
    """The new checkpoint has the trained `features`, and `checkpoint`'s head after this round."""
    from ultracker.model.learning.checkpoint import Checkpoint
    from ultracker.model.learning.compose import compose
    from ultracker.model.learning.cutouts import cut_patches, outline
    from ultracker.model.learning.head_training import train_head
    from ultracker.model.learning.rng import RoundRng
    from ultracker.model.learning.sprites import random_discs
    from ultracker.model.methods.plus.with_head import PlusNet

    before = Checkpoint.load(checkpoint.folder / CHECKPOINT, network)
    whole = before.network()
    assert isinstance(whole, PlusNet)
    whole.load_state_dict(
        Checkpoint.load(features.folder / CHECKPOINT, network.features()).tensors, strict=False
    )
    with job.on_device() as device:
        rng, head = RoundRng(seed, FIRST_STREAM + round_index, device), whole.head.to(device)
        patches = cut_patches(
            Pairs(**read_table(tracks.folder / PAIRS)), Footage(films).read, device
        )
        outlines = outline(head, patches) if round_index and settings.compose.film else None
        if not settings.compose.film:
            patches = random_discs(len(patches), rng)
        errors = train_head(
            head,
            patches,
            outlines,
            settings,
            rng=rng,
            round_index=round_index,
            round_count=round_count,
            progress=job.progress,
        )
        pairs = compose(patches, outlines, SHOWN, settings.compose, rng)
        drawn = head(head.remember(pairs.crops[:, 0]), pairs.crops[:, 1])
    shown = {
        "pixels": pairs.crops.permute(0, 1, 3, 4, 2).flatten(1).byte(),
        "edges": pairs.edges,
        "present": pairs.present,
        "drawn": drawn.edges,
        "presence": drawn.presence.sigmoid(),
    }
    write_table(job.folder / COMPOSED, {name: each.cpu().numpy() for name, each in shown.items()})
    write_table(job.folder / LOSSES, {"loss": errors})
    replace(before, tensors=whole.state_dict()).save(job.folder / CHECKPOINT)
    loss = float(errors.mean()) if len(errors) else None
    return {"steps": len(errors), "loss": loss, "outlines": len(outlines.rows) if outlines else 0}
