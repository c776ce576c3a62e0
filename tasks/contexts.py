"""What TRACA's contexts hold: a picture of each, and how often a set of targets falls in each."""

from collections.abc import Iterable
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from ultracker.media.images import resize
from ultracker.storage.artifacts import Artifact, Facts
from ultracker.storage.sources import Source
from ultracker.storage.tables import read_table
from ultracker.tasks.files import CLUSTERS, SAMPLES
from ultracker.tasks.footage import Footage
from ultracker.tasks.material import Material
from ultracker.tasks.sheets import Cell, save_sheet, spread_over
from ultracker.tasks.stage import Job, stage

if TYPE_CHECKING:
    from ultracker.model.methods.traca.samples import Samples

SHOWN, PATCH = 5, 170
FILM_SAMPLES = 1000
FRAMES_PER_TARGET = 10


@stage("pictures")
def draw_clusters(
    job: Job, *, films: list[Artifact], features: Artifact, clusters: Artifact
) -> Facts:
    """One sheet for each cluster that has members, in a folder named by its index."""
    footage, samples = Footage(films), read_table(features.folder / SAMPLES)
    members = read_table(clusters.folder / CLUSTERS)["cluster"]
    for index in np.unique(members):
        cells = []
        for row in spread_over(np.flatnonzero(members == index), SHOWN):
            frame, (x, y, w, h) = samples["frame"][row], samples["box"][row].astype(int)
            patch = resize(footage.frame(frame)[y:, x:][:h, :w], (PATCH, PATCH))
            cells.append(Cell(patch, f"frame {frame}"))
        (job.folder / str(index)).mkdir()
        save_sheet(job.folder / str(index) / "cluster.jpg", cells, columns=SHOWN)
    return {}


@stage("histogram")
def film_histogram(job: Job, *, weights: Source, material: Material) -> Facts:
    """How many of a film's best proposals each expert is chosen for."""
    from ultracker.model.methods.traca.samples import best_proposals

    samples = best_proposals(material.starts(), FILM_SAMPLES)
    return _histogram(job, weights, [(*samples, Footage(material.films).read)])


@stage("histogram")
def dataset_histogram(job: Job, *, weights: Source, dataset: Source) -> Facts:
    """The same for a data set's targets, each at a few frames spread over its sequence."""
    from ultracker.evaluation import datasets
    from ultracker.evaluation.regions import as_boxes
    from ultracker.evaluation.targets import Target

    def samples(target: Target) -> Samples:
        frames = spread_over(np.flatnonzero(target.startable), FRAMES_PER_TARGET)
        numbered = enumerate(islice(target.frames(), frames[-1] + 1))
        images = {number: image for number, image in numbered if number in frames}
        boxes = as_boxes(target.truth)[frames]
        return np.array(frames), boxes, lambda numbers: [images[number] for number in numbers]

    return _histogram(job, weights, map(samples, datasets.load(dataset.path)))


def _histogram(job: Job, weights: Source, sets: Iterable[Samples]) -> Facts:
    from ultracker.model.methods.traca.samples import expert_counts
    from ultracker.model.weights import Weights

    loaded = Weights.load(weights.path)
    with job.on_device() as device:
        return {"counts": expert_counts(loaded.network(), loaded.tracker.view, sets, device)}
