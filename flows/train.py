"""The `ul-train` flow: movies in, a tracker out."""

import filecmp
import shutil
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import Any

from prefect import flow, get_run_logger

from ultracker.flows import estimate, publish
from ultracker.flows.evaluate import evaluate_on, identify_dataset
from ultracker.flows.films import find_copy
from ultracker.flows.request import Request
from ultracker.flows.rounds import Learned, TrainingInputs
from ultracker.flows.runs import recorded, say
from ultracker.media import decode, proposals
from ultracker.media.files import atomic_output
from ultracker.model.errors import InputError
from ultracker.model.methods.table import DEFAULT_RECIPE
from ultracker.storage.layout import Store
from ultracker.storage.sources import Source, identify
from ultracker.tasks.clips import make_clips
from ultracker.tasks.decode import decode_film
from ultracker.tasks.evaluate import check_weights
from ultracker.tasks.files import WEIGHTS
from ultracker.tasks.material import Material
from ultracker.tasks.proposals import find_proposals
from ultracker.tasks.run import NotStored, Run
from ultracker.tasks.shots import find_shots
from ultracker.tasks.stage import load_code

Summary = dict[str, Any]


@flow(name="ul-train", persist_result=False)
def train(
    movie: str | list[str] | None = None,
    recipe: str = DEFAULT_RECIPE,
    effort: str = "standard",
    seed: int = 0,
    set: dict[str, Any] | None = None,
    eval: str | None = None,
    init: str | None = None,
    rerun: str | None = None,
    until: str | None = None,
    out: str | None = None,
    force: bool = False,
    store: str | None = None,
    device: str | None = None,
    dask: str | None = None,
    film: str | None = None,
    check: bool = True,
) -> Summary:
    """Learn a visual tracker from movies, with no labels. Whatever is stored is not redone.

    Args:
        movie: A video file, a folder of them, or a list of either.
        recipe: paper, plus or traca.
        effort: smoke, standard or full.
        seed: Decides the initial weights, the pairs drawn and their augmentation.
        set: Changed settings, such as {"training.steps": 100}.
        eval: A labelled data set to score the weights on.
        init: Weights to start from.
        rerun: A stage to compute again: STAGE, or STAGE:ROUND.
        until: The stage to stop after.
        out: Where to copy the weights.
        force: Replace `out` if it exists.
        store: The store's folder.
        device: cpu, cuda or cuda:N. By default, CUDA when present.
        dask: The address of a Dask scheduler whose workers mount the store.
        film: Where to look if no `movie` is given: a path without its suffix.
        check: Score the trained and the untrained tracker on rendered clips.
    """
    if not movie:
        if not film:
            raise InputError("There is no movie to learn from: pass -p movie=PATH.")
        movie = str(find_copy(Path(film)))
    request = Request(
        [movie] if isinstance(movie, str) else movie,
        *(recipe, effort, seed, set or {}, eval, init, rerun or None, until or None),
        *(out, force, store, device, dask),
    )
    request.check()
    with recorded(Store.open(store), request.title) as record:
        run = Run(record, device, dask, request.rerun)
        sources = Sources(
            [identify(run.store, path) for path in request.movies],
            identify(run.store, Path(init)) if init else None,
            identify_dataset(run.store, Path(eval)) if eval else None,
        )
        try:
            _run_stages(replace(run, dry=True), request, sources, check)
        except NotStored as gap:
            _announce(request, gap)
        summary = _run_stages(run, request, sources, check)
        publish.files(run)
        record.update(weights=summary["weights"])
        if out:
            summary["weights"] = _copy_out(Path(summary["weights"]), Path(out), request)
        get_run_logger().info("Weights: %s", summary["weights"])
        return summary | {"stages": record.stages()}


@dataclass(frozen=True)
class Sources:
    movies: list[Source]
    init: Source | None
    dataset: Source | None


def _run_stages(run: Run, request: Request, sources: Sources, check: bool) -> Summary:
    progress = publish.Progress(run)
    summary: Summary = {"weights": None}
    material = prepare(run, request, sources.movies, summary, progress)
    if material and request.learns:
        provenance = _provenance(request, sources)
        inputs = TrainingInputs(
            request, material, summary["shots"], sources.init, provenance, progress
        )
        learn = import_module(f"ultracker.flows.{request.method.flow}").learn
        if learned := learn(run, inputs):
            summary["weights"] = str(learned.weights.folder / WEIGHTS)
            if check and request.reaches("evaluate"):
                summary["rendered"] = _check(run, learned, request)
            if sources.dataset and request.reaches("evaluate"):
                summary["evaluation"] = evaluate_on(run, learned.weights, sources.dataset)
    progress.update(1, "done")
    return summary


def prepare(
    run: Run, request: Request, movies: list[Source], summary: Summary, progress: publish.Progress
) -> Material | None:
    """The stages that all recipes share. None if the request stops before `proposals`."""
    settings = request.settings
    library = decode.library(settings.decode)
    films = [
        decode_film(run, movie=movie, settings=settings.decode, library=library) for movie in movies
    ]
    summary["frames"] = sum(film.facts["frames"] for film in films)
    run.record.update(films={f.name: m.path.name for f, m in zip(films, movies, strict=True)})
    publish.movies(run, movies, films)
    if not request.reaches("shots"):
        return None

    shots = [find_shots(run, film=film, settings=settings.shots) for film in films]
    dropped = sum(sum(each.facts["dropped"].values()) for each in shots)
    summary["shots"] = sum(each.facts["shots"] for each in shots)
    summary["dropped_share"] = dropped / summary["frames"]
    publish.shots(run, movies, films, shots, settings.shots.cut_below)
    progress.update(0.1, "shots")
    if not request.reaches("proposals"):
        return None

    found = find_proposals(
        run,
        films=films,
        shots=shots,
        count=settings.schedule.pool_size(summary["shots"]),
        settings=settings.proposals,
        library=proposals.library(),
    )
    material = Material(films, found)
    publish.proposals(run, material)
    progress.update(0.2, "proposals")
    return material


def _check(run: Run, learned: Learned, request: Request) -> dict[str, float]:
    """AUC on rendered clips, with and without training."""
    count, frames = (2, 10) if request.effort == "smoke" else (8, 40)
    clips = make_clips(run, count=count, frames=frames)
    trained = check_weights(run, method=request.method, weights=learned.weights, clips=clips)
    scores, introduction = {"trained": trained.facts["auc"]}, "On rendered clips"
    if learned.untrained:
        untrained = check_weights(
            run, method=request.method, weights=learned.untrained, clips=clips
        )
        scores["untrained"] = untrained.facts["auc"]
        introduction += f", where the AUC was {scores['untrained']:.2f} before training"
    publish.scores(run, "rendered-clips", trained, introduction)
    return scores


def _provenance(request: Request, sources: Sources) -> dict[str, Any]:
    """No time, folder or device: the same request gives the same bytes anywhere."""
    return {
        "movies": [{"name": movie.path.name, "digest": movie.digest} for movie in sources.movies],
        "recipe": request.recipe,
        "effort": request.effort,
        "seed": request.seed,
        "init": sources.init.digest if sources.init else None,
        "settings": request.settings.flat(),
    }


def _announce(request: Request, gap: NotStored) -> None:
    """Only a run with work to do loads torch."""
    device, where = "cpu", ""
    if request.learns:
        load_code(request.method)
        from ultracker.model.core.devices import pick_device, unusable_gpu

        if request.device is None and (warning := unusable_gpu()):
            say(warning)
        chosen = pick_device(request.device)
        device, where = chosen.type, f" on {chosen}"
    say(f"Estimated time{where}: {estimate.in_words(estimate.seconds_left(request, gap, device))}")


def _copy_out(weights: Path, out: Path, request: Request) -> str:
    if not (out.is_file() and filecmp.cmp(weights, out, shallow=False)):
        with atomic_output(out, force=request.force, inputs=request.inputs) as partial:
            shutil.copyfile(weights, partial)
    return str(out.absolute())
