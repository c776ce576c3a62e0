"""The tracker as got10k's experiments expect it. Needs `pip install got10k`."""

import hashlib
from pathlib import Path
from typing import Any

import numpy as np
from got10k.trackers import Tracker as Base

from ultracker.model import Tracker, Weights


class Got10kTracker(Base):  # type: ignore[misc]
    """`origin` numbers the data set's first pixel: 1 in OTB and LaSOT, 0 in VOT and GOT-10k."""

    def __init__(
        self,
        weights: Weights | Path | str | None = None,
        *,
        name: str | None = None,
        device: str | None = None,
        origin: int = 1,
    ) -> None:
        weights = weights if isinstance(weights, Weights) else Weights.load(weights)
        # got10k reuses any results that it finds under the name, so the name follows the weights.
        super().__init__(name or f"ultracker-{_digest(weights)}", is_deterministic=True)
        self._tracker = Tracker(weights, device=device)
        self._offset = np.array([origin, origin, 0, 0])

    def init(self, image: Any, box: np.ndarray) -> None:
        self._tracker.init(image, box - self._offset)

    def update(self, image: Any) -> np.ndarray:
        return np.asarray(self._tracker.update(image).box + self._offset)


def _digest(weights: Weights) -> str:
    digest = hashlib.sha256(weights.tracker.model_dump_json().encode())
    for _, tensor in sorted(weights.tensors.items()):
        digest.update(tensor.numpy().tobytes())
    return digest.hexdigest()[:8]
