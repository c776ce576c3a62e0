"""Result files, laid out as got10k and vot-toolkit lay them out."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ultracker.evaluation import boxfile, conventions
from ultracker.evaluation.runs import Mark, Run
from ultracker.evaluation.subsets import key
from ultracker.evaluation.targets import Target, check_rows
from ultracker.model.errors import InputError

DECIMALS = 3
TIGER1_FRAMES, TIGER1_SKIPPED = 354, 5  # OTB's MATLAB toolkit starts it at the sixth frame


def paths(target: Target, protocol: str) -> tuple[Path, Path, Path, Path]:
    """Where a target's boxes, times, lost flags and confidences go, in one tracker's folder."""
    name = target.name
    if protocol == "vot":
        boxes = Path("baseline", name, f"{name}_001.txt")
        times = _beside(boxes, "time")
    elif target.layout == "got10k":
        boxes, times = Path(name, f"{name}_001.txt"), Path(name, f"{name}_time.txt")
    else:
        boxes, times = Path(f"{name}.txt"), Path("times", f"{name}_time.txt")
    return boxes, times, _beside(boxes, "lost"), _beside(boxes, "confidence")


def texts(target: Target, run: Run, protocol: str) -> dict[Path, str]:
    """What each file of `paths` holds, leaving out those for which the run has no values."""
    boxes = [
        str(mark)
        if protocol == "vot" and mark != Mark.TRACKED
        else ",".join(f"{value:.{DECIMALS}f}" for value in region)
        for region, mark in zip(boxfile.shifted(run.regions, target.origin), run.marks, strict=True)
    ]
    columns = (run.seconds, ".6f"), (run.lost, "d"), (run.confidence, f".{DECIMALS}f")
    others = [
        [] if values is None else [format(value, style) for value in values.tolist()]
        for values, style in columns
    ]
    files = zip(paths(target, protocol), [boxes, *others], strict=True)
    return {path: "\n".join(rows) + "\n" for path, rows in files if rows}


def read(
    files: Sequence[Path], target: Target, protocol: str, *, number: int | None = None
) -> tuple[Target, list[Run]]:
    """A target's repeats, and the target from the frame at which they start."""
    runs: list[Run] = []
    rows = len(target.truth)
    for path in files:
        file = boxfile.read(path, origin=target.origin, target=number)
        _check_protocol(path, file.marks, protocol)
        late = file.first_frame
        if key(target.name) == "tiger1" and rows == TIGER1_FRAMES:
            late = late or TIGER1_SKIPPED
        if not runs and len(file.regions) + late == rows:
            target = replace(target, truth=target.truth[late:])
        check_rows(path, len(file.regions), len(target.truth), f"rows of {target.truth_file}")
        if not target.startable.any():
            raise InputError(f"{target.truth_file} has no box from frame {late}, as {path} needs.")
        conventions.check(path, file.regions, target)
        runs.append(_run(path, file))
    return target, runs


def _run(path: Path, file: boxfile.BoxFile) -> Run:
    """The file's rows, with the values that `texts` writes beside a file of bare boxes."""
    if file.lost is not None or not _beside(path, "lost").exists():
        return Run(file.regions, file.marks, file.lost, file.confidence)
    lost, confidence = (_values(path, kind, len(file.marks)) for kind in ("lost", "confidence"))
    return Run(file.regions, file.marks, lost > 0, confidence)


def _beside(boxes: Path, kind: str) -> Path:
    """The file of one value a frame, named as vot-toolkit names them."""
    return boxes.with_name(f"{boxes.stem}_{kind}.value")


def _values(boxes: Path, kind: str, rows: int) -> np.ndarray:
    path = _beside(boxes, kind)
    if not path.exists():
        return np.full(rows, np.nan)
    words = boxfile.read_text(path).split()
    check_rows(path, len(words), rows, f"rows of {boxes}")
    try:
        return np.array(words, float)
    except ValueError as error:
        raise InputError(f"{path} should hold one number a row: {error}.") from None


def _check_protocol(path: Path, marks: np.ndarray, protocol: str) -> None:
    if protocol != "vot" and (marks == Mark.FAILURE).any():
        raise InputError(f"{path} has restarts (rows of a single 2). Pass --protocol vot.")
    if protocol == "vot" and not (marks == Mark.START).any():
        raise InputError(f"{path} has no start (a row of a single 1). Pass --protocol otb.")
