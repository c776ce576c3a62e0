"""Rendered clips with exact boxes, on which any run can show what training changed."""

from ultracker.media.synthetic import render_clips
from ultracker.storage.artifacts import Facts
from ultracker.tasks.stage import Job, stage


@stage("check")
def render_test_clips(job: Job, *, count: int, frames: int) -> Facts:
    render_clips(job.folder, count=count, frames=frames)
    return {}
