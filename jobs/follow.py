"""The passes over a clip: forwards from the user's boxes and, if asked, backwards from them."""

import tempfile
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from typing import TYPE_CHECKING, Protocol

import numpy as np

from ultracker.jobs.prompts import Prompts
from ultracker.jobs.rows import Row, Step
from ultracker.media.facts import Facts, Frame
from ultracker.media.moments import Moment, is_after
from ultracker.media.video import Video
from ultracker.media.workers import read_ahead

if TYPE_CHECKING:
    from ultracker.media.sound import Sound
    from ultracker.runtime.targets import ManyTargets

_FRAMES_AHEAD = 3  # pictures that are made while the tracker works


class Source(Protocol):
    """A `Video` or a `Stream`."""

    name: str
    facts: Facts
    live: bool

    def sound(self) -> Sound | None: ...

    def frames(self, start: Moment, end: Moment | None) -> Generator[Frame]: ...

    def frame_at(self, moment: Moment) -> Frame: ...


def follow(
    tracker: ManyTargets, source: Source, prompts: Prompts, start: int, end: Moment | None = None
) -> Generator[Step]:
    """Each frame from `start` to `end`, with the targets that have been started by then."""
    frames = source.frames(prompts.run_up(start), end)
    targets = _Targets(tracker)
    # A live frame that was made ahead would only be older when its turn came.
    with closing(frames if source.live else read_ahead(frames, _FRAMES_AHEAD)) as frames:
        for index, seconds, image in frames:
            targets.stop(prompts.stops(index))
            tracked = targets.update(image)
            targets.start(image, prompts.starts(index))
            if index >= start:
                yield Step(index, seconds, image, prompts.merged(index, tracked))


def follow_both_ways(
    tracker: ManyTargets,
    video: Video,
    prompts: Prompts,
    start: int,
    end: Moment | None = None,
    *,
    pictures: bool,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Generator[Step]:
    """As `follow`, with each target also tracked from its first box back to `start`.

    A row without a box ends a target in this direction too.

    Args:
        tracker, video, prompts, start, end: As for `follow`.
        pictures: Whether every step needs its image. If not, fewer frames are decoded twice.
        progress: Told how many frames of how many have been tracked backwards.
    """
    firsts = prompts.firsts(after=start)
    last = max(firsts, default=start - 1)
    with closing(_Spool(list(prompts.labels), start)) as spool:

        def stored(indices: range) -> Iterator[Step]:
            for index in indices:
                seconds, rows = spool.read(index)
                if is_after(index, seconds, end):
                    return
                yield Step(index, seconds, None, prompts.merged(index, rows))

        reached, targets = last + 1, _Targets(tracker)
        try:
            with closing(read_ahead(video.frames_backwards(last, start), _FRAMES_AHEAD)) as frames:
                for index, seconds, image in frames:
                    targets.stop(prompts.stops(index))
                    spool.write(index, seconds, targets.update(image))
                    targets.start(image, firsts.get(index, []))
                    reached = index
                    progress(last + 1 - index, last + 1 - start)
        except KeyboardInterrupt:
            yield from stored(range(reached, last + 1))
            raise

        forwards = start if pictures else max(start, min(prompts.rows))
        yield from stored(range(start, forwards))
        for step in follow(tracker, video, prompts, forwards, end):
            if step.index <= last:
                rows = spool.read(step.index)[1] | {row.target: row for row in step.rows}
                step = step._replace(rows=prompts.merged(step.index, rows))
            yield step


class _Targets:
    """A tracker whose targets go by the user's ids. It starts with none."""

    def __init__(self, tracker: ManyTargets) -> None:
        self._tracker = tracker
        self._ids: dict[str, int] = {}  # in the tracker's own order
        for id in tracker.ids:
            tracker.remove(id)

    def start(self, image: np.ndarray, rows: Sequence[Row]) -> None:
        for row in rows:
            self._ids[row.target] = self._tracker.add(image, row.box)

    def stop(self, targets: Iterable[str]) -> None:
        for target in targets:
            if target in self._ids:
                self._tracker.remove(self._ids.pop(target))

    def update(self, image: np.ndarray) -> dict[str, Row]:
        found = zip(self._ids, self._tracker.update(image), strict=True)
        return {target: Row(target, each.box, each.confidence, each.lost) for target, each in found}


class _Spool:
    """The rows of the backward pass, on disk until their turn: a record for each frame."""

    def __init__(self, targets: list[str], start: int) -> None:
        self._places = {target: place for place, target in enumerate(targets)}
        self._start, self._file = start, tempfile.TemporaryFile()  # noqa: SIM115
        self._type = np.dtype([("seconds", "f8"), ("rows", "f8", (len(targets), 6))])

    def write(self, index: int, seconds: float, rows: dict[str, Row]) -> None:
        record = np.array((seconds, np.nan), self._type)
        for row in rows.values():
            record["rows"][self._places[row.target]] = (*row.box, row.confidence, row.lost)
        self._seek(index)
        self._file.write(record.tobytes())

    def read(self, index: int) -> tuple[float, dict[str, Row]]:
        self._seek(index)
        (record,) = np.frombuffer(self._file.read(self._type.itemsize), self._type)
        rows = (
            Row(target, (x, y, w, h), confidence, lost > 0)
            for target, (x, y, w, h, confidence, lost) in zip(
                self._places, record["rows"].tolist(), strict=True
            )
        )
        return float(record["seconds"]), {row.target: row for row in rows if not row.gone}

    def close(self) -> None:
        self._file.close()

    def _seek(self, index: int) -> None:
        self._file.seek((index - self._start) * self._type.itemsize)
