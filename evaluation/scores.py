"""What each protocol's scores offer to a report."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

# Each score's label and format.
METRICS = {
    "auc": ("AUC", ".2f"),
    "f": ("F", ".2f"),
    "precision": ("precision", ".2f"),
    "recall": ("recall", ".2f"),
    "absent_flagged": ("absent flagged", ".2f"),
    "found_again": ("found again", ".2f"),
    "false_alarms": ("false alarms", ".2f"),
    "eao": ("EAO", ".3f"),
    "accuracy": ("accuracy", ".3f"),
    "failures": ("failures", "g"),
    "fps": ("fps", ".1f"),
}


def shown(metric: str, value: float | None, *, signed: bool = False) -> str:
    return "n/a" if value is None else format(value, "+" * signed + METRICS[metric][1])


@dataclass(frozen=True)
class Curve:
    name: str
    metric: str  # the score that sums it up
    x_label: str
    y_label: str
    x: np.ndarray
    y: np.ndarray


class Scores(ABC):
    protocol: ClassVar[str]

    @abstractmethod
    def overall(self, counts: np.ndarray) -> dict[str, np.ndarray]:
        """Each score, (B,), of B data sets that hold each of the T targets (B, T) `counts` times.

        The whole, a subset, one target and a bootstrap sample are all such counts. NaN means
        that the score is undefined.
        """

    @abstractmethod
    def details(self) -> dict[str, Any]:
        """Whatever else belongs in the summary."""

    @abstractmethod
    def curves(self) -> list[Curve]: ...
