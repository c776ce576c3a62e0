"""Running a tracker over a data set: batched on a GPU, in parallel on a CPU."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from threading import Event, local
from typing import TYPE_CHECKING

from ultracker.evaluation import datasets, lockstep, vot
from ultracker.evaluation.report import Report, check_protocol
from ultracker.evaluation.runs import Run
from ultracker.evaluation.targets import Target
from ultracker.media.workers import cores
from ultracker.model import MultiTracker
from ultracker.model.engines import Device, is_cpu

if TYPE_CHECKING:
    from ultracker.model import Weights

_ENDED = -1
BATCH_TARGETS = 64
BATCH_PIXELS = 32 * 1920 * 1080  # each open decoder holds a dozen or so frames


def evaluate(
    dataset: Path | Sequence[Target],
    weights: Weights | Callable[[], MultiTracker],
    *,
    protocol: str = "otb",
    device: Device = None,
    progress: Callable[[int, int], None] | None = None,
    only: Sequence[str] = (),
    eao_lengths: tuple[int, int] | None = None,
) -> Report:
    """Track every target and score it. `progress(done, total)` counts frames.

    In place of `weights`, give a function that makes trackers on `device`.
    """
    check_protocol(protocol)
    targets = datasets.load(dataset, only=only) if isinstance(dataset, Path) else dataset
    eao_lengths = vot.eao_lengths(targets, eao_lengths)
    new_tracker = weights if callable(weights) else partial(MultiTracker, weights, device=device)
    done, total = 0, sum(len(target.truth) for target in targets)

    def advanced(frames: int) -> None:
        nonlocal done
        done += frames
        if progress:
            progress(done, total)

    # Longest first: batches then hold sequences of like length, and workers finish together.
    ordered = sorted(targets, key=lambda target: -len(target.truth))
    supervised, runs = protocol == "vot", {}
    if is_cpu(device):
        runs = _in_threads(new_tracker, ordered, supervised, advanced)
    else:
        tracker = new_tracker()
        for batch in _batches(ordered):
            tracked = lockstep.track(tracker, batch, supervised=supervised, advanced=advanced)
            runs.update(zip((target.name for target in batch), tracked, strict=True))
    repeats = [[runs[target.name]] for target in targets]
    return Report(targets, repeats, protocol=protocol, eao_lengths=eao_lengths)


def _in_threads(
    new_tracker: Callable[[], MultiTracker],
    targets: Sequence[Target],
    supervised: bool,
    advanced: Callable[[int], None],
) -> dict[str, Run]:
    """One target at a time on each core."""
    own, stopping, tracked = local(), Event(), SimpleQueue[int]()

    def heed(frames: int) -> None:
        if stopping.is_set():
            raise CancelledError
        tracked.put(frames)

    def track(target: Target) -> Run:
        try:
            if not hasattr(own, "tracker"):
                own.tracker = new_tracker()
            return lockstep.track(own.tracker, [target], supervised=supervised, advanced=heed)[0]
        finally:
            tracked.put(_ENDED)

    pool = ThreadPoolExecutor(cores())
    try:
        jobs = {target.name: pool.submit(track, target) for target in targets}
        for _ in jobs:  # progress is told on the caller's thread
            for frames in iter(tracked.get, _ENDED):
                advanced(frames)
            for job in filter(Future.done, jobs.values()):
                job.result()  # a failure ends the others
        return {name: job.result() for name, job in jobs.items()}
    finally:
        stopping.set()
        pool.shutdown(cancel_futures=True)


def _batches(targets: Sequence[Target]) -> Iterator[list[Target]]:
    batch: list[Target] = []
    pixels = 0
    for target in targets:
        width, height = target.frame_size() or (0, 0)
        if batch and (len(batch) == BATCH_TARGETS or pixels + width * height > BATCH_PIXELS):
            yield batch
            batch, pixels = [], 0
        batch.append(target)
        pixels += width * height
    yield batch
