"""`proposals`: regions worth tracking, on the pool of frames that mining starts from."""

from collections.abc import Sequence

import numpy as np

from ultracker.media.pool import StartFrame, draw_start_frames
from ultracker.media.proposals import propose
from ultracker.media.settings import ProposalSettings
from ultracker.media.workers import thread_map
from ultracker.model.errors import InputError
from ultracker.storage.artifacts import Artifact, Facts
from ultracker.storage.tables import read_table, write_table
from ultracker.tasks.files import PROPOSALS
from ultracker.tasks.footage import Footage
from ultracker.tasks.shots import read_timeline
from ultracker.tasks.stage import Job, stage

VERSION = 1
FRAMES_PER_CHUNK = 96


@stage("proposals", version=VERSION)
def find_proposals(
    job: Job,
    *,
    films: list[Artifact],
    shots: list[Artifact],
    count: int,
    settings: ProposalSettings,
    library: str,
) -> Facts:
    starts = draw_start_frames([read_timeline(each) for each in shots], count)
    common = {"films": films, "settings": settings, "library": library}
    firsts = range(0, len(starts), FRAMES_PER_CHUNK)
    pieces = [common | {"starts": starts[first : first + FRAMES_PER_CHUNK]} for first in firsts]
    tables = [read_table(chunk.folder / PROPOSALS) for chunk in job.gather(propose_chunk, pieces)]
    table = {name: np.concatenate([each[name] for each in tables]) for name in tables[0]}
    if not len(table["frame"]):
        raise InputError(
            f"Found no region to track in any of {len(starts)} frames: the film is too dark or"
            " too plain to learn from."
        )
    write_table(job.folder / PROPOSALS, table)
    return {"frames": len(np.unique(table["frame"])), "proposals": len(table["frame"])}


@stage("proposals", version=VERSION)
def propose_chunk(
    job: Job,
    *,
    films: list[Artifact],
    starts: Sequence[StartFrame],
    settings: ProposalSettings,
    library: str,
) -> Facts:
    footage = Footage(films)
    found = []
    for each in thread_map(lambda s: propose(footage.frame(s.frame), settings, s.picture), starts):
        found.append(each)
        job.progress(len(found), len(starts))
    boxes, scores = zip(*found, strict=True)
    counts = [len(each) for each in boxes]
    table = {
        "frame": np.repeat([start.frame for start in starts], counts),
        "last": np.repeat([start.last for start in starts], counts),
        "box": np.concatenate(boxes),
        "objectness": np.concatenate(scores),
    }
    write_table(job.folder / PROPOSALS, table)
    return {}
