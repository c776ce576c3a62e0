"""Result files, laid out as got10k and vot-toolkit lay them out."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ultracker.evaluation import boxfile
from ultracker.evaluation.datasets import BOX_SUFFIXES, listed
from ultracker.evaluation.runs import Mark, Run
from ultracker.evaluation.subsets import key
from ultracker.evaluation.targets import Target, check_rows
from ultracker.media.folders import list_files
from ultracker.model.errors import InputError

DECIMALS = 3
TIGER1_FRAMES, TIGER1_SKIPPED = 354, 5  # OTB's MATLAB toolkit starts it at the sixth frame


def paths(target: Target, protocol: str) -> tuple[Path, Path]:
    """Where a target's boxes and times go, within one tracker's folder."""
    name = target.name
    if protocol == "vot":
        folder = Path("baseline", name)
        return folder / f"{name}_001.txt", folder / f"{name}_001_time.value"
    if target.layout == "got10k":
        return Path(name, f"{name}_001.txt"), Path(name, f"{name}_time.txt")
    return Path(f"{name}.txt"), Path("times", f"{name}_time.txt")


def texts(target: Target, run: Run, protocol: str) -> tuple[str, str]:
    """What the two files of `paths` hold."""
    rows = [
        str(mark)
        if protocol == "vot" and mark != Mark.TRACKED
        else ",".join(f"{value:.{DECIMALS}f}" for value in region)
        for region, mark in zip(boxfile.shifted(run.regions, target.origin), run.marks, strict=True)
    ]
    times = [] if run.seconds is None else [f"{seconds:.6f}" for seconds in run.seconds]
    return "\n".join(rows) + "\n", "\n".join(times) + "\n"


def find(results: Path, targets: Sequence[Target], protocol: str) -> list[list[Path]]:
    """Each target's files, one a repeat: NAME.txt, NAME.csv, or NAME_001.txt and so on."""
    if not results.exists():
        raise InputError(f"There are no results at {results}.")
    if not results.is_dir():
        if len(targets) == 1:
            return [[results]]
        names = listed([target.name for target in targets])
        raise InputError(f"{results} is one file, but the truth has {names}. Choose with --only.")
    if protocol == "vot" and (results / "baseline").is_dir():
        results = results / "baseline"
    by_name = defaultdict(list)
    for path in list_files(results, BOX_SUFFIXES, deep=True):
        for name in {path.stem, re.sub(r"_\d{3}$", "", path.stem)}:
            by_name[key(name)].append(path)
    found = []
    for target in targets:
        files = by_name[key(target.name)]
        files = [path for path in files if path.stem == target.name] or files
        if len({(path.parent, path.suffix) for path in files}) > 1:
            raise InputError(f"{results} has several results for {target.name}: {listed(files)}.")
        found.append(files)
    if missing := [target.name for target, files in zip(targets, found, strict=True) if not files]:
        binary = any(results.rglob("*.bin"))
        advice = "Have vot-toolkit write text: VOT_RESULTS_BINARY=false" if binary else None
        raise InputError(
            f"{results} has no result for {listed(missing)}."
            f" {advice or 'To score part of a data set, name it with --only'}."
        )
    return found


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
        runs.append(Run(file.regions, file.marks, file.lost))
    return target, runs


def _check_protocol(path: Path, marks: np.ndarray, protocol: str) -> None:
    if protocol == "otb" and (marks == Mark.FAILURE).any():
        raise InputError(f"{path} has restarts (rows of a single 2). Pass --protocol vot.")
    if protocol == "vot" and not (marks == Mark.START).any():
        raise InputError(f"{path} has no start (a row of a single 1). Pass --protocol otb.")
