"""Running a tracker over a data set: batched on a GPU, in parallel on a CPU."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import as_completed
from pathlib import Path

import torch

from ultracker.evaluation import datasets, lockstep, vot
from ultracker.evaluation.report import Report, check_protocol
from ultracker.evaluation.runs import Run
from ultracker.evaluation.targets import Target
from ultracker.media.workers import cores, process_pool
from ultracker.model import MultiTracker, Weights
from ultracker.model.core.devices import pick_device

FRAMES_PER_WORKER = 1000  # fewer are tracked sooner than a process can start and import torch
BATCH_TARGETS = 64
BATCH_PIXELS = 32 * 1920 * 1080  # each open decoder holds a dozen or so frames


def evaluate(
    dataset: Path | Sequence[Target],
    weights: Weights,
    *,
    protocol: str = "otb",
    device: str | torch.device | None = None,
    progress: Callable[[int, int], None] | None = None,
    only: Sequence[str] = (),
    eao_lengths: tuple[int, int] | None = None,
) -> Report:
    """Track every target and score it. `progress(done, total)` counts frames."""
    check_protocol(protocol)
    targets = datasets.load(dataset, only=only) if isinstance(dataset, Path) else dataset
    eao_lengths = vot.eao_lengths(targets, eao_lengths)
    device = pick_device(device)
    done, total = 0, sum(len(target.truth) for target in targets)

    def advanced(frames: int) -> None:
        nonlocal done
        done += frames
        if progress:
            progress(done, total)

    # Longest first: batches then hold sequences of like length, and workers finish together.
    ordered = sorted(targets, key=lambda target: -len(target.truth))
    supervised, runs = protocol == "vot", {}
    workers = min(cores(), len(targets), total // FRAMES_PER_WORKER)
    if device.type == "cpu" and workers > 1:
        pool = process_pool(workers)
        try:
            jobs = {pool.submit(_in_worker, weights, t, supervised): t for t in ordered}
            for job in as_completed(jobs):
                runs[jobs[job].name] = job.result()
                advanced(len(jobs[job].truth))
        finally:
            pool.shutdown(cancel_futures=True)
    else:
        tracker = MultiTracker(weights, device=device)
        for batch in _batches(ordered, 1 if device.type == "cpu" else BATCH_TARGETS):
            tracked = lockstep.track(tracker, batch, supervised=supervised, advanced=advanced)
            runs.update(zip((target.name for target in batch), tracked, strict=True))
    repeats = [[runs[target.name]] for target in targets]
    return Report(targets, repeats, protocol=protocol, eao_lengths=eao_lengths)


def _in_worker(weights: Weights, target: Target, supervised: bool) -> Run:
    torch.set_num_threads(1)
    return lockstep.track(MultiTracker(weights, device="cpu"), [target], supervised=supervised)[0]


def _batches(targets: Sequence[Target], limit: int) -> Iterator[list[Target]]:
    batch: list[Target] = []
    pixels = 0
    for target in targets:
        width, height = (target.frame_size() if limit > 1 else None) or (0, 0)
        if batch and (len(batch) == limit or pixels + width * height > BATCH_PIXELS):
            yield batch
            batch, pixels = [], 0
        batch.append(target)
        pixels += width * height
    yield batch
