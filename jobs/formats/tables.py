"""The formats with a line for each box, which are written as the boxes come."""

from pathlib import Path

from ultracker.evaluation.boxfile import TRACK_COLUMNS
from ultracker.jobs.cells import to_cell
from ultracker.jobs.formats.base import Job, TextWriter
from ultracker.jobs.rows import Step


class CsvWriter(TextWriter):
    """Our own table, which `--boxes` and `score` read. Everything counts from 0."""

    def __init__(self, job: Job, path: Path | None, *, spare: bool = False) -> None:
        super().__init__(job, path, spare=spare)
        labelled = any(job.labels.values())
        self._header = ",".join(TRACK_COLUMNS + ("label",) * labelled) + "\n"
        self._ids = {target: to_cell(target) for target in job.labels}
        self._labels = {t: f",{to_cell(label)}" * labelled for t, label in job.labels.items()}

    def write(self, step: Step) -> None:
        lines, self._header = [self._header], ""
        when, given = f"{step.index},{step.seconds:.3f}", self.job.prompts.rows.get(step.index, ())
        for target, (x, y, w, h), confidence, lost in step.rows:
            box = f"{x:.3f},{y:.3f},{w:.3f},{h:.3f}"
            if target in given:
                box = ",".join(map(_exactly, (x, y, w, h)))
            verdict = f"{confidence:.3f},{lost:d}"
            lines.append(f"{when},{self._ids[target]},{box},{verdict}{self._labels[target]}\n")
        self.file.write("".join(lines))
        self.file.flush()


class MotWriter(TextWriter):
    """MOTChallenge's results. Frames, ids and pixels count from 1; a lost target has no line."""

    def __init__(self, job: Job, path: Path | None) -> None:
        super().__init__(job, path)
        self.numbers = job.numbers(first=1)

    def write(self, step: Step) -> None:
        lines = (
            f"{step.index + 1},{self.numbers[target]},{x + 1:.3f},{y + 1:.3f},{w:.3f},{h:.3f},"
            f"{confidence:.3f},-1,-1,-1\n"
            for target, (x, y, w, h), confidence, lost in step.rows
            if not lost
        )
        self.file.write("".join(lines))
        self.file.flush()


def _exactly(number: float) -> str:
    return f"{number:.3f}" if round(number, 3) == number else repr(number)
