"""Scores by target and overall, with intervals, and the files that record them."""

import csv
import io
import json
import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ultracker.evaluation import datasets, results, vot
from ultracker.evaluation.otb import OnePass
from ultracker.evaluation.plots import plot
from ultracker.evaluation.runs import Run
from ultracker.evaluation.scores import Scores
from ultracker.evaluation.subsets import SUBSETS, key
from ultracker.evaluation.targets import Target
from ultracker.media.files import atomic_output, check_output
from ultracker.model.errors import InputError

RESAMPLES = 2000
PLOTS = {"otb": ("success", "precision"), "vot": ("eao",)}
METRICS = {
    "auc": ("AUC", ".2f"),
    "precision": ("precision", ".2f"),
    "eao": ("EAO", ".3f"),
    "accuracy": ("accuracy", ".3f"),
    "failures": ("failures", "g"),
    "fps": ("fps", ".1f"),
}


class Report:
    """One tracker's scores. `runs` holds one or more repeats for each target."""

    def __init__(
        self,
        targets: Sequence[Target],
        runs: Sequence[Sequence[Run]],
        *,
        protocol: str = "otb",
        name: str = "ultracker",
        eao_lengths: tuple[int, int] | None = None,
    ) -> None:
        check_protocol(protocol)
        self.name, self.targets, self.runs = name, targets, runs
        self.scores: Scores = (
            vot.Supervised(targets, runs, vot.eao_lengths(targets, eao_lengths))
            if protocol == "vot"
            else OnePass(targets, runs)
        )

    @cached_property
    def overall(self) -> dict[str, Any]:
        everything = [run for repeats in self.runs for run in repeats]
        return self._score(np.ones(len(self.targets))) | _speed(everything)

    @cached_property
    def rows(self) -> list[dict[str, Any]]:
        """One flat row a target."""
        return [
            {"name": target.name, "frames": len(target.truth)}
            | self._score(np.arange(len(self.targets)) == index)
            | _speed(self.runs[index])
            for index, target in enumerate(self.targets)
        ]

    def intervals(self) -> dict[str, list[float]]:
        """Each score's 95% bootstrap interval over targets. A single target has none."""
        count = len(self.targets)
        samples = np.random.default_rng(0).multinomial(count, [1 / count] * count, RESAMPLES)
        return {
            metric: np.nanpercentile(values, [2.5, 97.5]).tolist()
            for metric, values in self.scores.overall(samples).items()
            if count > 1 and not np.isnan(values).all()
        }

    def subsets(self) -> dict[str, dict[str, Any]]:
        """The scores of each named set of OTB's targets that is wholly present."""
        keys = [key(target.name) for target in self.targets]
        return {
            name: {"targets": len(members)} | self._score(np.isin(keys, list(members)))
            for name, members in SUBSETS.items()
            if members <= set(keys)
        }

    def summary(self) -> dict[str, Any]:
        return {
            "tracker": self.name,
            "protocol": self.scores.protocol,
            **self.overall,
            "targets": len(self.targets),
            "frames": sum(len(target.truth) for target in self.targets),
            "intervals": self.intervals(),
            **self.scores.details(),
            "subsets": self.subsets(),
            "sequences": self.rows,
        }

    def headline(self) -> str:
        return ", ".join(f"{METRICS[m][0]} {shown(m, value)}" for m, value in self.overall.items())

    def save(self, folder: Path, *, force: bool = False) -> None:
        """Write the result files, tables and plots."""
        contents: dict[Path, str | bytes] = {}
        protocol = self.scores.protocol
        for target, repeats in zip(self.targets, self.runs, strict=True):
            texts = results.texts(target, repeats[0], protocol)
            contents.update(zip(results.paths(target, protocol), texts, strict=True))
        _write(folder, contents | _overview([self]), force, datasets.files(self.targets))

    def _score(self, counts: np.ndarray) -> dict[str, Any]:
        scores = {metric: float(v[0]) for metric, v in self.scores.overall(counts[None]).items()}
        if scores.get("failures", math.nan).is_integer():
            scores["failures"] = int(scores["failures"])
        return {metric: None if math.isnan(value) else value for metric, value in scores.items()}


def check_protocol(protocol: str) -> None:
    if protocol not in PLOTS:
        raise InputError(f"There is no protocol {protocol!r}; choose {' or '.join(PLOTS)}.")


def shown(metric: str, value: float | None) -> str:
    return "n/a" if value is None else format(value, METRICS[metric][1])


def compare(reports: Sequence[Report]) -> dict[str, Any]:
    """The first tracker's summary, with the others' under `compared`."""
    first, *others = (report.summary() for report in reports)
    return first | ({"compared": others} if others else {})


def save_comparison(
    reports: Sequence[Report], folder: Path, *, force: bool, inputs: Iterable[Path] = ()
) -> None:
    """Write the tables and plots of one or more trackers."""
    _write(folder, _overview(reports), force, inputs)


def check_folder(folder: Path, targets: Sequence[Target], protocol: str, *, force: bool) -> None:
    """Refuse, before any tracking, a folder that `Report.save` would refuse."""
    names = [name for target in targets for name in results.paths(target, protocol)]
    names += [Path(f"{name}.png") for name in PLOTS[protocol]]
    names += [Path("summary.json"), Path("sequences.csv")]
    _check(folder, names, force, datasets.files(targets))


def _overview(reports: Sequence[Report]) -> dict[Path, str | bytes]:
    rows = [{"tracker": report.name} | row for report in reports for row in report.rows]
    contents: dict[Path, str | bytes] = {
        Path("summary.json"): json.dumps(compare(reports), indent=2) + "\n",
        Path("sequences.csv"): _csv(rows),
    }
    for curves in zip(*(report.scores.curves() for report in reports), strict=True):
        metric = curves[0].metric
        ranked = sorted(
            zip(reports, curves, strict=True), key=lambda p: -(p[0].overall[metric] or 0)
        )
        labelled = [(f"{r.name} [{shown(metric, r.overall[metric])}]", c) for r, c in ranked]
        contents[Path(f"{curves[0].name}.png")] = plot(labelled)
    return contents


def _csv(rows: Sequence[Mapping[str, Any]]) -> str:
    def as_text(cell: Any) -> Any:
        runs_as_formula = isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r"))
        return f"'{cell}" if runs_as_formula else cell

    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerows([list(rows[0]), *([as_text(cell) for cell in row.values()] for row in rows)])
    return text.getvalue()


def _check(folder: Path, names: Iterable[Path], force: bool, inputs: Iterable[Path]) -> None:
    # A benchmark has a million frames, and only a file of the same name can be at risk.
    by_name: dict[str, list[Path]] = {}
    for path in inputs:
        by_name.setdefault(path.name.lower(), []).append(path)
    for name in names:
        at_risk = by_name.get((folder / name).resolve().name.lower(), ())
        check_output(folder / name, force=force, inputs=at_risk)


def _write(
    folder: Path, contents: Mapping[Path, str | bytes], force: bool, inputs: Iterable[Path]
) -> None:
    _check(folder, contents, force, inputs)
    for name, content in contents.items():
        with atomic_output(folder / name, force=force) as partial:
            partial.write_bytes(
                content.encode(errors="replace") if isinstance(content, str) else content
            )


def _speed(runs: Sequence[Run]) -> dict[str, float | None]:
    """Frames over total time; a mean of each frame's rate would flatter."""
    timed = [run.seconds for run in runs if run.seconds is not None]
    if not timed:
        return {}
    seconds = np.concatenate(timed)
    return {"fps": float(np.count_nonzero(seconds) / seconds.sum()) if seconds.any() else None}
