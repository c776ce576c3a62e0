"""The `ul-ablate` flow: the paper's Tables 1 and 2, as means and deviations over seeds."""

from dataclasses import asdict, replace
from importlib import import_module
from pathlib import Path
from statistics import mean, stdev
from typing import Any

from prefect import flow

from ultracker.flows import publish
from ultracker.flows.assignments import as_changes
from ultracker.flows.markdown import literal, table
from ultracker.flows.naming import as_name
from ultracker.flows.parameters import Changes, Effort, RecipeName, naming_parameters
from ultracker.flows.request import Request
from ultracker.flows.runs import recorded
from ultracker.flows.train import train
from ultracker.flows.variants import Row, plan_rows
from ultracker.model.errors import InputError
from ultracker.storage.layout import Store
from ultracker.tasks.run import Run, say
from ultracker.tasks.submit import spread

METRICS = ("auc", "precision")


@flow(name="ul-ablate", persist_result=False)
@naming_parameters
def ablate(
    movie: str | list[str],
    eval: str,
    recipe: RecipeName = "paper",
    effort: Effort = "standard",
    seeds: int = 5,
    first_seed: int = 0,
    variants: list[str] | None = None,
    benchmarks: list[str] | None = None,
    set: Changes = None,
    store: str | None = None,
    device: str | None = None,
    dask: str | None = None,
) -> dict[str, Any]:
    """Train and score each variant of the method over several seeds, sharing what is stored.

    Args:
        movie: The variants learn from the first. Each further one adds a row of the full method.
        eval: The labelled data set to score on.
        recipe: The method.
        effort: Its scale.
        seeds: How many times each row is trained.
        first_seed: The seeds count up from this.
        variants: Which variants to run. By default, all.
        benchmarks: For traca, data sets to compare contexts with, beside `eval` and the movies.
        set: Settings changed in every row, such as training.steps=100.
        store: The store's folder.
        device: cpu, cuda or cuda:N. By default, CUDA when present.
        dask: The address of a Dask scheduler, whose workers then each take whole runs.
    """
    if seeds < 1:
        raise InputError(f"--seeds is {seeds}, but a row needs at least 1.")
    opened = Store.open(store)
    movies = [movie] if isinstance(movie, str) else movie
    base = Request(
        movies,
        recipe,
        effort,
        first_seed,
        as_changes(set),
        eval,
        store=str(opened.root),
        device=device,
        dask=dask,
    )
    rows = plan_rows(base, variants, benchmarks)
    # Seed by seed, so that a table cut short has the same number of runs in each row.
    trials = [
        (row.variant, replace(row.request, seed=first_seed + offset, dask=None))
        for offset in range(seeds)
        for row in rows
    ]
    with recorded(opened, f"Ablations on {base.title}") as live:
        labels = [f"run {number} of {len(trials)}" for number in range(1, len(trials) + 1)]
        live.progress.expect(dict.fromkeys(labels, 1))
        if dask:
            results = spread(
                dask,
                _train_and_score,
                trials,
                lambda n, _: live.progress.progress(labels[n - 1], 1),
            )
        else:
            results = []
            for label, trial in zip(labels, trials, strict=True):
                live.progress.progress(label, 0)
                results.append(_train_and_score(*trial))
        if all("error" in result for result in results):
            raise InputError(results[0]["error"])
        summaries = [_summarise(row, results[at :: len(rows)]) for at, row in enumerate(rows)]
        text = as_markdown(summaries, base.method.published_on)
        publish.page("ablations", "Each variant's mean scores.", text)
        summary: dict[str, Any] = {
            "recipe": recipe,
            "effort": effort,
            "rows": summaries,
            "table": text,
        }
        if study := base.method.study:
            weights = Path(next(result["weights"] for result in results if "error" not in result))
            datasets = [eval, *(benchmarks or ())]
            compare = import_module(f"ultracker.flows.{study}").compare
            found = compare(Run(live.record, device), base, weights, datasets)
            summary |= {study: found, "table": f"{text}\n\n{found.pop('table')}"}
        return summary


def as_markdown(rows: list[dict[str, Any]], benchmark: str) -> str:
    def cells(row: dict[str, Any]) -> list[object]:
        scores = [
            "failed"
            if row[name] is None
            else f"{row[name]:.2f}"
            + ("" if row[f"{name}_deviation"] is None else f" ({row[f'{name}_deviation']:.2f})")
            for name in METRICS
        ]
        runs = f"{row['seeds']}" + (f" of {len(row['runs'])}" * (row["seeds"] < len(row["runs"])))
        return [row["variant"], literal(row["movie"]), runs, *scores, row["published_auc"]]

    header = ["Variant", "Movie", "Seeds", "AUC", "Precision", f"Paper's AUC, {benchmark}"]
    return table(header, map(cells, rows))


def _train_and_score(variant: str, request: Request) -> dict[str, Any]:
    """A variant may well diverge or find no pairs. That is a result, and the others go on."""
    name = f"{variant} on {request.movies[0].name}, seed {request.seed}"
    try:
        summary = train.with_options(flow_run_name=as_name(name))(**asdict(request), check=False)
    except InputError as error:
        say(f"{name} failed: {error}")
        return {"seed": request.seed, "error": str(error)}
    scores = {name: summary["evaluation"][name] for name in METRICS}
    say(f"{name}: AUC {scores['auc']:.2f}")
    return {"seed": request.seed, **scores, "weights": summary["weights"]}


def _summarise(row: Row, results: list[dict[str, Any]]) -> dict[str, Any]:
    scored = [result for result in results if "error" not in result]
    summary: dict[str, Any] = {
        "variant": row.variant,
        "movie": Path(row.request.movie[0]).name,
        "seeds": len(scored),
    }
    for name in METRICS:
        values = [result[name] for result in scored]
        summary[name] = mean(values) if values else None
        summary[f"{name}_deviation"] = stdev(values) if len(values) > 1 else None
    return summary | {"published_auc": row.published or None, "runs": results}
