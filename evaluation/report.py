"""Scores by target and overall, with intervals."""

import math
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ultracker.evaluation import bootstrap, output, vot
from ultracker.evaluation.long_term import LongTerm
from ultracker.evaluation.otb import OnePass
from ultracker.evaluation.runs import Run
from ultracker.evaluation.scores import METRICS, Scores, shown
from ultracker.evaluation.subsets import SUBSETS, key
from ultracker.evaluation.targets import Target
from ultracker.model.errors import InputError

PROTOCOLS = "otb", "vot", "long"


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
            else (LongTerm if protocol == "long" else OnePass)(targets, runs)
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
        return bootstrap.intervals(self.scores.overall, len(self.targets))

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
        output.save_run(self, folder, force=force)

    def _score(self, counts: np.ndarray) -> dict[str, Any]:
        scores = {metric: float(v[0]) for metric, v in self.scores.overall(counts[None]).items()}
        if scores.get("failures", math.nan).is_integer():
            scores["failures"] = int(scores["failures"])
        return {metric: None if math.isnan(value) else value for metric, value in scores.items()}


def check_protocol(protocol: str) -> None:
    if protocol not in PROTOCOLS:
        raise InputError(f"There is no protocol {protocol!r}; choose {', '.join(PROTOCOLS)}.")


def _speed(runs: Sequence[Run]) -> dict[str, float | None]:
    """Frames over total time; a mean of each frame's rate would flatter."""
    timed = [run.seconds for run in runs if run.seconds is not None]
    if not timed:
        return {}
    seconds = np.concatenate(timed)
    return {"fps": float(np.count_nonzero(seconds) / seconds.sum()) if seconds.any() else None}
