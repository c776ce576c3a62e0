"""`shots`: which shot each frame of one film belongs to, or why it is dropped."""

from ultracker.media.settings import ShotSettings
from ultracker.media.shots import Timeline, analyse
from ultracker.storage.artifacts import Artifact, Facts
from ultracker.storage.frames import StoredFilm
from ultracker.storage.tables import read_table, write_table
from ultracker.tasks.files import SHOTS
from ultracker.tasks.stage import Job, stage


@stage("shots", version=1)
def find_shots(job: Job, *, film: Artifact, settings: ShotSettings) -> Facts:
    stored = StoredFilm(film)
    timeline = analyse(stored.thumbnails(), stored.seconds, settings)
    write_table(job.folder / SHOTS, vars(timeline))
    return timeline.summary()


def read_timeline(shots: Artifact) -> Timeline:
    return Timeline(**read_table(shots.folder / SHOTS))
