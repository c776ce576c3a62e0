"""How much a score owes to the choice of targets."""

from collections.abc import Callable

import numpy as np

RESAMPLES = 2000


def intervals(
    scores: Callable[[np.ndarray], dict[str, np.ndarray]], targets: int
) -> dict[str, list[float]]:
    """The 95% interval of each of `scores`, which is like `Scores.overall`. One target has none."""
    samples = np.random.default_rng(0).multinomial(targets, [1 / targets] * targets, RESAMPLES)
    return {
        metric: np.nanpercentile(values, [2.5, 97.5]).tolist()
        for metric, values in scores(samples).items()
        if targets > 1 and not np.isnan(values).all()
    }
