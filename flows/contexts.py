"""TRACA's comparison of films and benchmarks, by the contexts that their targets fall in."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ultracker.flows import publish
from ultracker.flows.evaluate import identify_dataset
from ultracker.flows.markdown import literal, table
from ultracker.flows.paths import whole_path
from ultracker.flows.plan import Plan
from ultracker.flows.preparing import plan_films, plan_proposals
from ultracker.flows.request import Request
from ultracker.media.video import files_of
from ultracker.storage.artifacts import Artifact
from ultracker.storage.sources import identify
from ultracker.tasks.contexts import dataset_histogram, film_histogram
from ultracker.tasks.run import Run


def compare(run: Run, request: Request, weights: Path, benchmarks: Sequence[str]) -> dict[str, Any]:
    """Each film's and benchmark's histogram of chosen experts, and their correlations."""
    trained = identify(run.store, weights)
    histograms: list[Artifact] = []
    for movie in request.movie:
        alone, plan = (
            replace(request, movie=[movie]),
            Plan(run, [*request.stages, "histogram"], quiet=True),
        )
        movies = [identify(run.store, path, files_of(path)) for path in alone.movies]
        films = plan_films(plan, alone, movies)
        plan.carry_out()
        material = plan_proposals(plan, alone, films)
        histograms.append(plan.add(film_histogram, weights=trained, material=material))
        plan.carry_out()
    for benchmark in benchmarks:
        dataset = identify_dataset(run.store, whole_path(benchmark))
        histograms.append(dataset_histogram(run, weights=trained, dataset=dataset))

    names = [Path(name).name for name in (*request.movie, *benchmarks)]
    counts = [histogram.facts["counts"] for histogram in histograms]
    # An even histogram, such as a single expert's, correlates with nothing.
    matrix = [
        [float(np.corrcoef(a, b)[0, 1]) if np.ptp(a) and np.ptp(b) else None for b in counts]
        for a in counts
    ]
    shown = [literal(name) for name in names]
    rows = (
        [name, *(None if value is None else f"{value:.2f}" for value in row)]
        for name, row in zip(shown, matrix, strict=True)
    )
    text = table(["Correlation of contexts", *shown], rows)
    publish.page("contexts", "How alike films and benchmarks are.", text)
    return {"names": names, "histograms": counts, "correlations": matrix, "table": text}
