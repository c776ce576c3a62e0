"""The frames of a stream that have arrived, and wait for their reader."""

import threading
import time
from collections import deque
from collections.abc import Container, Iterator

from ultracker.media.facts import Numbered

LATE_SECONDS = 0.25


class Backlog:
    """A queue between two threads. If the stream is live, frames that are late drop out of it.

    A frame is late by the stream's own clock, and not merely because a newer one has come. So
    nothing is dropped for a reader that keeps pace, though frames arrive in bursts.

    Args:
        room: How many frames may wait.
        live: If false, the stream waits for room, and nothing is dropped.
        keep: The numbers of frames that are never dropped.
    """

    def __init__(self, room: int, *, live: bool, keep: Container[int] = ()) -> None:
        self._room, self._live, self._keep = room, live, keep
        self._frames: deque[Numbered] = deque()
        self._changed = threading.Condition()
        self._began: float | None = None
        self._ended = False
        self._error: BaseException | None = None

    def put(self, frame: Numbered) -> bool:
        """Add a frame, when there is room. False if the reader has gone."""
        with self._changed:
            self._began = self._began or time.monotonic()
            self._frames.append(frame)
            self._changed.notify_all()
            while not self._ended and self._drop_late() >= self._room:
                self._changed.wait(LATE_SECONDS / 5)
            return not self._ended

    def end(self, error: BaseException | None = None) -> None:
        """No more will be put. The reader gets those that wait, and then `error`."""
        with self._changed:
            self._ended, self._error = True, self._error or error
            self._changed.notify_all()

    def __iter__(self) -> Iterator[Numbered]:
        while frame := self._take():
            yield frame
        if self._error:
            raise self._error

    def _take(self) -> Numbered | None:
        with self._changed:
            self._changed.wait_for(lambda: self._frames or self._ended)
            self._changed.notify_all()
            return self._frames.popleft() if self._drop_late() else None

    def _drop_late(self) -> int:
        """Drop the late frames, but never the newest. Returns how many are left."""
        if self._live and self._began:
            due = time.monotonic() - self._began - LATE_SECONDS
            while len(self._frames) > 1:
                index, frame = self._frames[0]
                if frame.seconds >= due or index in self._keep:
                    break
                self._frames.popleft()
        return len(self._frames)
