"""Scoring the result files that any tracker has left."""

from collections.abc import Sequence
from pathlib import Path

from ultracker.evaluation import datasets, matching, results
from ultracker.evaluation.report import Report, check_protocol


def score(
    found_in: Path,
    truth: Path,
    *,
    protocol: str = "otb",
    name: str | None = None,
    only: Sequence[str] = (),
    target: int | None = None,
    eao_lengths: tuple[int, int] | None = None,
) -> Report:
    """Score a result file or a folder of them. `target` picks one from a CSV that has several."""
    check_protocol(protocol)
    targets = datasets.load(truth, only=only, need_frames=False)
    found = matching.find(found_in, targets, protocol)
    read = [
        results.read(files, labelled, protocol, number=target)
        for labelled, files in zip(targets, found, strict=True)
    ]
    return Report(
        [labelled for labelled, _ in read],
        [runs for _, runs in read],
        protocol=protocol,
        name=name or found_in.resolve().name,
        eao_lengths=eao_lengths,
    )
