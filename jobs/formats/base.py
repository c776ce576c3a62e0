"""What every format is told, and what it must do."""

import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path

from ultracker.jobs.prompts import Prompts, is_number
from ultracker.jobs.rows import Row, Step
from ultracker.media.facts import Facts
from ultracker.media.files import Draft, check_output, check_output_folder
from ultracker.runtime.inputs import Box

UNLABELLED = "object"

Publish = Callable[[Draft], Path]


@dataclass(frozen=True)
class Job:
    """The clip and the targets that outputs are about, and the rules for their files."""

    name: str
    facts: Facts
    prompts: Prompts
    force: bool = False
    inputs: tuple[Path, ...] = ()
    drafts: list[Draft] = field(default_factory=list)  # all that have been begun

    def draft(
        self, path: Path, holds: re.Pattern[str] | None = None, *, checked: bool = True
    ) -> Draft:
        """Begin a file or, given the paths that it `holds`, a folder."""
        check = partial(check_output_folder, ours=holds) if holds else check_output
        refuse = partial(check, force=self.force, inputs=self.inputs)
        self.drafts.append(Draft(path, refuse if checked else lambda _: None))
        return self.drafts[-1]

    @property
    def labels(self) -> dict[str, str]:
        """Every target in order, with its label or an empty one."""
        return self.prompts.labels

    @cached_property
    def classes(self) -> list[str]:
        """The different labels, in the order of the alphabet so that clips agree on it."""
        return sorted({label or UNLABELLED for label in self.labels.values()})

    @cached_property
    def class_of(self) -> dict[str, int]:
        """Each target's place in `classes`."""
        return {t: self.classes.index(label or UNLABELLED) for t, label in self.labels.items()}

    def numbers(self, first: int) -> dict[str, int]:
        """A number from `first` up for each target: its own id, if every id can be kept."""
        ids = [int(target) for target in self.labels if is_number(target)]
        if len(set(ids)) < len(self.labels):
            return {target: number for number, target in enumerate(self.labels, first)}
        shift = max(0, first - min(ids))
        return {target: int(target) + shift for target in self.labels}

    def visible(self, step: Step) -> Iterator[tuple[Row, Box]]:
        """The rows that can label the frame, each with the part of its box that is inside."""
        width, height = self.facts.size
        for row in step.rows:
            x, y, w, h = row.box
            left, top, right, bottom = max(x, 0), max(y, 0), min(x + w, width), min(y + h, height)
            if not row.lost and left < right and top < bottom:
                yield row, (left, top, right - left, bottom - top)


class Writer:
    """One output. It takes the steps in order, and is then finished."""

    needs_pictures = False
    numbers: dict[str, int] = {}  # noqa: RUF012
    """What the targets are called in it, if not by their ids."""

    def write(self, step: Step) -> None:
        """Add a frame."""
        raise NotImplementedError

    def finish(self, publish: Publish, *, more: bool) -> None:
        """Complete the files, and `publish` them. `more` is whether the clip has later frames."""
        raise NotImplementedError

    def close(self) -> None:
        """Let go of files and threads, whether it was finished or not."""


class TextWriter(Writer):
    """An output that is one text file, or else standard output.

    A `spare` one is only ever published under a partial name, so its own name need not be free.
    """

    def __init__(self, job: Job, path: Path | None, *, spare: bool = False) -> None:
        self.job = job
        self._draft = job.draft(path, checked=not spare) if path else None
        self.file = self._draft.aside.open("w", encoding="utf-8") if self._draft else sys.stdout

    def finish(self, publish: Publish, *, more: bool) -> None:
        self.file.flush()
        if self._draft:
            publish(self._draft)

    def close(self) -> None:
        if self._draft:
            self.file.close()
