"""CVAT for video 1.1: one XML file with a track for each target."""

import sqlite3
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from xml.sax.saxutils import escape, quoteattr

from ultracker.jobs.cells import tidy
from ultracker.jobs.formats.base import Job, Publish, TextWriter
from ultracker.jobs.rows import Step
from ultracker.runtime.inputs import Box


class CvatWriter(TextWriter):
    """Frames and pixels count from 0. A track is `outside` from where its target is lost."""

    def __init__(self, job: Job, path: Path | None) -> None:
        super().__init__(job, path)
        self.numbers = job.numbers(first=0)
        # Boxes come by frame and go out by track, so they wait in a temporary database.
        self._boxes = sqlite3.connect("")
        self._boxes.execute("CREATE TABLE boxes (track, target, element)")
        self._inside: dict[str, Box] = {}
        self._last = 0

    def write(self, step: Step) -> None:
        self._add(step.index, {row.target: box for row, box in self.job.visible(step)})
        self._last = step.index

    def finish(self, publish: Publish, *, more: bool) -> None:
        if more:  # CVAT would carry each box on to the clip's end
            self._add(self._last + 1, {})
        job = self.job
        frames = max(self._last + 1, (job.facts.frames or 0) * more)
        labels = "".join(f"<label><name>{escape(name)}</name></label>" for name in job.classes)
        self.file.write(
            '<?xml version="1.0" encoding="utf-8"?>\n<annotations>\n  <version>1.1</version>\n'
            f"  <meta>\n    <task>\n      <name>{escape(tidy(job.name))}</name>\n"
            f"      <size>{frames}</size>\n      <mode>interpolation</mode>\n"
            f"      <start_frame>0</start_frame>\n      <stop_frame>{frames - 1}</stop_frame>\n"
            f"      <labels>{labels}</labels>\n      <original_size>"
            f"<width>{job.facts.width}</width><height>{job.facts.height}</height>"
            "</original_size>\n    </task>\n  </meta>\n"
        )
        found = self._boxes.execute("SELECT target, element FROM boxes ORDER BY track, rowid")
        for target, boxes in groupby(found, itemgetter(0)):
            label = quoteattr(job.classes[job.class_of[target]])
            self.file.write(f'  <track id="{self.numbers[target]}" label={label} source="auto">\n')
            self.file.writelines(element for _, element in boxes)
            self.file.write("  </track>\n")
        self.file.write("</annotations>\n")
        super().finish(publish, more=more)

    def close(self) -> None:
        self._boxes.close()
        super().close()

    def _add(self, index: int, inside: dict[str, Box]) -> None:
        elements = (
            (
                self.numbers[target],
                target,
                f'    <box frame="{index}" keyframe="1" outside="{target not in inside:d}"'
                f' occluded="0" xtl="{x:.3f}" ytl="{y:.3f}" xbr="{x + w:.3f}" ybr="{y + h:.3f}"'
                ' z_order="0"/>\n',
            )
            for target, (x, y, w, h) in (self._inside | inside).items()
        )
        self._boxes.executemany("INSERT INTO boxes VALUES (?, ?, ?)", elements)
        self._inside = inside
