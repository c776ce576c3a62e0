"""VOT's supervised scores: accuracy, failures and expected average overlap (EAO)."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ultracker.evaluation.regions import pixel_overlap, present
from ultracker.evaluation.runs import Mark, Run
from ultracker.evaluation.scores import Curve, Scores
from ultracker.evaluation.targets import Target
from ultracker.model.errors import InputError

RESTART_AFTER = 5
BURN_IN = 10
# Each edition averages over its own lengths, and is known by a sequence that it introduced.
EAO_LENGTHS = {"agility": (46, 291), "ants1": (100, 356)}  # 2019; 2017 and 2018
EAO_LENGTHS_2015 = (108, 371)


def eao_lengths(targets: Sequence[Target], chosen: tuple[int, int] | None) -> tuple[int, int]:
    if chosen and not 1 <= chosen[0] <= chosen[1]:
        raise InputError(f"The EAO lengths need 1 <= low <= high; got {chosen[0]}, {chosen[1]}.")
    names = {target.name for target in targets}
    edition = (lengths for name, lengths in EAO_LENGTHS.items() if name in names)
    return chosen or next(edition, EAO_LENGTHS_2015)


class Supervised(Scores):
    protocol = "vot"

    def __init__(
        self, targets: Sequence[Target], runs: Sequence[Sequence[Run]], lengths: tuple[int, int]
    ) -> None:
        self._lengths = lengths
        self._frames = np.array([len(target.truth) for target in targets])
        self._accuracy, self._failures, self._longest = np.zeros((3, len(targets)))
        # By target and length: the sum of the pieces' average overlaps, and how many there are.
        self._sums, self._pieces = np.zeros((2, len(targets), self._frames.max()))
        for index, (target, repeats) in enumerate(zip(targets, runs, strict=True)):
            size, share = target.frame_size(), 1 / len(repeats)
            for run in repeats:
                pairs = zip(run.regions, target.truth, strict=True)
                overlaps = np.array([pixel_overlap(a, b, size) for a, b in pairs])
                labelled = present(target.truth)
                self._accuracy[index] += share * _accuracy(overlaps, run.marks, labelled)
                for piece, failed in _pieces(overlaps, run.marks, labelled):
                    self._add_piece(index, piece, failed, share)
            self._failures[index] = np.mean([np.sum(r.marks == Mark.FAILURE) for r in repeats])

    def overall(self, counts: np.ndarray) -> dict[str, np.ndarray]:
        low, high = self._lengths
        # As in vot-toolkit, the curve ends with the longest piece. Where that is below `low`,
        # the toolkit has no score, though the zeros after each failure still give one.
        last = np.clip(((counts > 0) * self._longest).max(1, keepdims=True), low, high)
        curves = self._curves(counts, slice(low, high + 1))
        used = low + np.arange(curves.shape[1]) <= last
        long_enough = ((counts > 0) * self._frames).max(1) > low
        eao = np.where(used, curves, 0).sum(1) / used.sum(1).clip(min=1)
        return {
            "eao": np.where(long_enough, eao, np.nan),
            "accuracy": counts @ (self._accuracy * self._frames) / (counts @ self._frames),
            "failures": counts @ self._failures,
        }

    def details(self) -> dict[str, Any]:
        return {"eao_lengths": list(self._lengths)}

    def curves(self) -> list[Curve]:
        curve = self._curves(np.ones((1, len(self._frames))), slice(1, None))[0]
        lengths = np.arange(1, len(curve) + 1)
        return [Curve("eao", "eao", "Frames after a start", "Expected overlap", lengths, curve)]

    def _curves(self, counts: np.ndarray, lengths: slice) -> np.ndarray:
        with np.errstate(invalid="ignore"):
            return np.asarray(counts @ self._sums[:, lengths] / (counts @ self._pieces[:, lengths]))

    def _add_piece(self, index: int, piece: np.ndarray, failed: bool, share: float) -> None:
        self._longest[index] = max(self._longest[index], len(piece))
        if failed:
            piece = np.pad(piece, (0, self._sums.shape[1] - 1 - len(piece)))
        lengths = np.arange(1, len(piece) + 1)
        self._sums[index, lengths] += share * piece.cumsum() / lengths
        self._pieces[index, lengths] += share


def _accuracy(overlaps: np.ndarray, marks: np.ndarray, labelled: np.ndarray) -> float:
    counted = (marks == Mark.TRACKED) & labelled
    for start in np.flatnonzero(marks == Mark.START):
        counted[start : start + BURN_IN] = False
    return float(overlaps[counted].mean()) if counted.any() else 0.0


def _pieces(
    overlaps: np.ndarray, marks: np.ndarray, labelled: np.ndarray
) -> list[tuple[np.ndarray, bool]]:
    """The overlaps after each start, up to the next failure, and whether there was one."""
    failures, pieces = np.flatnonzero(marks == Mark.FAILURE), []
    for start in np.flatnonzero(marks == Mark.START):
        end = int(next(iter(failures[failures > start]), len(marks)))
        pieces.append((overlaps[start + 1 : end][labelled[start + 1 : end]], end < len(marks)))
    return pieces
