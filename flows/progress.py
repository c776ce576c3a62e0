"""How far a run is: on its `progress` card, in its log, and on the terminal if one is watching."""

import time
from collections.abc import Generator, Mapping
from contextlib import contextmanager
from itertools import takewhile

from prefect import get_run_logger

from ultracker.flows.cards import Cards
from ultracker.tasks.run import ProgressListener, current_listener

LOG_SECONDS = 10  # between lines about one task


class Progress:
    """Tasks tell it their share done, which costs them nothing. `publish` tells Prefect."""

    def __init__(self) -> None:
        outer = current_listener.get()
        self.terminal: ProgressListener | None = (
            outer.terminal if isinstance(outer, Progress) else outer
        )
        self._loggers = [get_run_logger()]
        self._seconds: Mapping[str, float] = {}
        self._share = self._share_before = 0.0
        self._task = "", 0.0
        self._cards = Cards()
        self._card = self._cards.add("progress", "progress", "Starting", 0)
        self._shown = ""
        self._logged = "", 0.0  # which task, and when

    def expect(self, seconds: Mapping[str, float]) -> None:
        """The rest of the run is these tasks, by label and in order."""
        self._seconds, self._share_before = seconds, self._share

    def say(self, message: str) -> None:
        self._log(message)
        if self.terminal:
            self.terminal.say(message)

    def progress(self, label: str, share: float) -> None:
        self._task = label, share
        if label in self._seconds and (total := sum(self._seconds.values())):
            earlier = takewhile(lambda other: other != label, self._seconds)
            done = sum(self._seconds[other] for other in earlier) + share * self._seconds[label]
            self._share = self._share_before + (1 - self._share_before) * done / total
        if self.terminal:
            self.terminal.progress(label, share)

    @contextmanager
    def in_this_log_too(self) -> Generator[None]:
        """For a subflow, whose progress is also its parent's."""
        self._loggers.append(get_run_logger())
        try:
            yield
        finally:
            self._loggers.pop()

    def publish(self) -> None:
        label, share = self._task
        text = f"{label}: {share:.0%} done"
        if not label or share == 1 or text == self._shown:
            return
        self._show(self._share, text)
        if label != self._logged[0] or time.monotonic() - self._logged[1] >= LOG_SECONDS:
            self._logged = label, time.monotonic()
            self._log(f"{text}, and {int(100 * self._share)}% of the run")

    def end(self, state: str) -> None:
        """The card's last word, given how the run ended."""
        if state == "completed":
            self._show(1, "Completed")
        else:
            label, share = self._task
            where = f" {'during' if share < 1 else 'after'} {label}" if label else ""
            self._show(self._share, state.capitalize() + where)

    def _show(self, share: float, text: str) -> None:
        self._cards.change(self._card, text, int(100 * share))
        self._shown = text

    def _log(self, message: str) -> None:
        for logger in self._loggers:
            logger.info("%s", message)
