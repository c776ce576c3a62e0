"""All the outputs of a run: under their names if it ends well, and under partial ones if not."""

import signal
import threading
from collections.abc import Generator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

from ultracker.jobs.formats.base import Job, Writer
from ultracker.jobs.formats.tables import CsvWriter, MotWriter
from ultracker.jobs.rows import Step
from ultracker.media.files import Draft
from ultracker.model.errors import InputError

if TYPE_CHECKING:
    from ultracker.media.sound import Sound


class Outputs:
    """Use it in a `with` block. If an error or Ctrl-C ends that, what has been written is kept.

    Args:
        job: The clip and its targets.
        to_the_end: Whether a run that ends well has reached the clip's last frame.
    """

    def __init__(self, job: Job, *, to_the_end: bool = True) -> None:
        self.span: tuple[int, int] | None = None
        """The first and the last frame that have been written."""
        self.whole = False
        """Whether the run ended well."""
        self.published: list[Path] = []
        self.rows: Path | None = None
        """Which of those is in our own CSV format, which another run can go on from."""
        self._job, self._to_the_end = job, to_the_end
        self._files: list[Writer] = []
        self._printed: Writer | None = None
        self._spare: Writer | None = None  # kept only if the run is cut short
        self._begun: set[Writer] = set()
        self._refusal: InputError | None = None
        self._cleanup = ExitStack()
        self._cleanup.callback(self._discard)

    @property
    def needs_pictures(self) -> bool:
        """Whether any output needs the frames themselves."""
        return any(writer.needs_pictures for writer in self._files)

    def add_tracks(self, format: str, path: Path | None) -> Writer:
        """Write the boxes in that format: to `path`, or else to standard output."""
        writer = _tracks_writer(format, self._job, path)
        self._cleanup.callback(writer.close)
        if path is None:
            self._printed = writer
            return writer
        self._files.append(writer)
        if format != "csv":
            self._spare = CsvWriter(
                self._job, (path if path.name else path.resolve()).with_suffix(".csv"), spare=True
            )
            self._cleanup.callback(self._spare.close)
            self._files.append(self._spare)
        return writer

    def add_render(self, path: Path, sound: Sound | None) -> None:
        """Write the clip with its boxes drawn on it."""
        from ultracker.jobs.formats.render import RenderWriter

        self._files.append(writer := RenderWriter(self._job, path, sound))
        self._cleanup.callback(writer.close)

    def write(self, step: Step) -> None:
        """Add a frame to every output."""
        with _uninterrupted():
            for writer in self._files:
                if step.image is not None or not writer.needs_pictures:
                    writer.write(step)
                    self._begun.add(writer)
            self.span = (self.span or [step.index])[0], step.index
        if self._printed:  # which can wait for its reader, so Ctrl-C must be heard
            self._begun.add(self._printed)
            self._printed.write(step)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        self.whole = whole = error is None
        last = self.span[1] if self.span else 0
        more = not (whole and self._to_the_end) and last + 1 < (self._job.facts.frames or 0)
        with _uninterrupted(), self._cleanup, ExitStack() as each:  # one may fail, but all try
            for writer in [self._printed, *reversed(self._files)]:
                if writer in self._begun and not (whole and writer is self._spare):
                    each.callback(writer.finish, partial(self._publish, writer), more=more)
        if self._refusal:
            raise self._refusal

    def _discard(self) -> None:
        for draft in self._job.drafts:
            draft.discard()

    def _publish(self, writer: Writer, draft: Draft) -> Path:
        try:
            path = draft.publish() if self.whole else draft.publish_partial()
        except InputError as error:  # another file has taken the name meanwhile
            path, self._refusal = draft.publish_partial(), error
        self.published.append(path)
        self.rows = path if isinstance(writer, CsvWriter) else self.rows
        return path


def _tracks_writer(format: str, job: Job, path: Path | None) -> Writer:
    if format in ("csv", "mot"):
        return CsvWriter(job, path) if format == "csv" else MotWriter(job, path)
    if format == "cvat":
        from ultracker.jobs.formats.cvat import CvatWriter

        return CvatWriter(job, path)
    if path is None:
        where = "NAME.json" if format == "coco" else "FOLDER"
        raise InputError(f"--format {format} also saves the frames, so it needs --out {where}.")
    from ultracker.jobs.formats.datasets import CocoWriter, YoloWriter

    return CocoWriter(job, path) if format == "coco" else YoloWriter(job, path)


@contextmanager
def _uninterrupted() -> Generator[None]:
    """Put Ctrl-C and SIGTERM off until the block ends, so that no file is left half written."""
    caught: list[int] = []
    on_main = threading.current_thread() is threading.main_thread()  # no other gets signals
    usual = {
        number: signal.signal(number, lambda number, _: caught.append(number))
        for number in (signal.SIGINT, signal.SIGTERM) * on_main
    }
    try:
        yield
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)
        if caught:
            signal.raise_signal(caught[0])
