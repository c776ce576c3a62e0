"""Deep frames (16-bit, 32-bit or float) as the 8 bits that a tracker takes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

# From a value's place between `low` (0) and `high` (1) to its level. The long shoulders keep some
# detail in whatever later turns out brighter or darker than the first frame.
_PLACES = (-64, -4, -0.5, 0, 1, 1.5, 5, 65)
_LEVELS = (0, 4, 12, 32, 223, 243, 251, 255)
_SAMPLED_SIDE = 512


@dataclass(frozen=True)
class Levels:
    """One mapping to 8 bits for a whole clip, so that a target looks the same in every frame.

    A sensor seldom fills its file's range: a thermal scene may span 400 of 65,536 values.

    >>> levels = Levels.fit(first_frame)
    >>> image = levels(any_frame)
    """

    low: float
    high: float

    @classmethod
    def fit(cls, first: np.ndarray) -> Self:
        """The mapping that spreads a frame's values over the levels.

        Args:
            first: The clip's first frame, (H, W) or (H, W, C), of any real type. A fourth channel
                is alpha, and is ignored.
        """
        if first.dtype == np.uint8:
            return cls(0, 255)
        colours = first[..., :3] if first.ndim == 3 else first
        step = 1 + max(first.shape[:2]) // _SAMPLED_SIDE
        values = colours[::step, ::step].astype(np.float64)
        values = values[np.isfinite(values)]
        darkest, brightest = (values.min(), values.max()) if values.size else (0, 0)
        # The very extremes are often no measurement, but blank borders or a saturated sun.
        measured = values[(darkest < values) & (values < brightest)]
        if measured.size:
            low, high = np.quantile(measured, (0.01, 0.99), method="inverted_cdf")
            if low < high:
                return cls(float(low), float(high))
        if darkest < brightest:
            return cls(float(darkest), float(brightest))
        return cls(0, 1 if first.dtype.kind == "f" else 65535)  # a blank frame tells nothing

    def __call__(self, frame: np.ndarray) -> np.ndarray:
        """`frame` as uint8, in the same shape. NaN is black, and a uint8 frame stays as it is."""
        if frame.dtype == np.uint8:
            return frame
        return self._table.take(frame) if frame.dtype == np.uint16 else self._map(frame)

    @cached_property
    def _table(self) -> np.ndarray:
        return self._map(np.arange(65536))

    def _map(self, values: np.ndarray) -> np.ndarray:
        knots = self.low + (self.high - self.low) * np.array(_PLACES)
        levels = np.interp(values, knots, _LEVELS)
        return np.asarray(np.fmax(levels, 0).round(), np.uint8)  # fmax turns NaN into 0
