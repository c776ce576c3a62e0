"""The `ul-train` flow: movies in, a tracker out."""

import filecmp
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from prefect import flow, get_run_logger

from ultracker.flows import estimate, publish, summary
from ultracker.flows.assignments import as_changes
from ultracker.flows.evaluate import identify_dataset, plan_evaluation
from ultracker.flows.films import find_copy
from ultracker.flows.learning import Learned, TrainingInputs
from ultracker.flows.parameters import (
    Changes,
    Effort,
    RecipeName,
    StageName,
    StageRound,
    naming_parameters,
)
from ultracker.flows.plan import Plan
from ultracker.flows.preparing import Films, plan_films, plan_proposals
from ultracker.flows.progress import Progress
from ultracker.flows.request import Request
from ultracker.flows.round import flow_module
from ultracker.flows.runs import recorded
from ultracker.flows.summary import Outcome
from ultracker.media.files import atomic_output
from ultracker.media.video import files_of
from ultracker.model.errors import InputError
from ultracker.model.methods.table import DEFAULT_RECIPE
from ultracker.storage.artifacts import Artifact
from ultracker.storage.layout import Store
from ultracker.storage.sources import Source, identify
from ultracker.tasks.clips import render_test_clips
from ultracker.tasks.evaluate import score_after_training, score_before_training
from ultracker.tasks.files import WEIGHTS
from ultracker.tasks.run import Run, say
from ultracker.tasks.stage import load_code


@flow(name="ul-train", persist_result=False)
@naming_parameters
def train(
    movie: str | list[str] | None = None,
    recipe: RecipeName = DEFAULT_RECIPE,
    effort: Effort = "standard",
    seed: int = 0,
    set: Changes = None,
    eval: str | None = None,
    init: str | None = None,
    rerun: StageName | StageRound | None = None,
    until: StageName | None = None,
    out: str | None = None,
    force: bool = False,
    store: str | None = None,
    device: str | None = None,
    dask: str | None = None,
    film: str | None = None,
    check: bool = True,
) -> dict[str, Any]:
    """Learn a visual tracker from movies, with no labels. Whatever is stored is not redone.

    Args:
        movie: A video file, a folder of them, or a list of either.
        recipe: The method.
        effort: Its scale. smoke takes seconds, standard suits two cores, and full a GPU.
        seed: Decides the initial weights, the pairs drawn and their augmentation.
        set: Changed settings, such as training.steps=100 training.batch=8.
        eval: A labelled data set to score the weights on.
        init: Weights to go on from, whose tracker settings are kept: a file, or bundled.
        rerun: A stage to compute again, or one round of it, such as train:2.
        until: The stage to stop after.
        out: Where to copy the weights.
        force: Replace `out` if it exists.
        store: The store's folder.
        device: cpu, cuda or cuda:N. By default, CUDA when present.
        dask: The address of a Dask scheduler whose workers mount the store.
        film: Where to look if no `movie` is given: a path, with or without its suffix.
        check: Score the tracker on rendered clips, before and after training.
    """
    if not movie:
        if not film:
            raise InputError("There is no movie to learn from: give its path as `movie`.")
        movie = str(find_copy(film))
    request = Request(
        [movie] if isinstance(movie, str) else movie,
        *(recipe, effort, seed, as_changes(set), eval, init, rerun or None, until or None),
        *(out, force, store, device, dask),
    )
    request.check()
    with recorded(Store.open(store), request.title) as live:
        plan = Plan(Run(live.record, device, dask, request.rerun), request.reached)
        sources = _identify(plan.run.store, request)
        clock = _Clock(request, live.progress)

        films = plan_films(plan, request, sources.movies)
        clock.carry_out(plan, shots=None)
        outcome = _plan_the_rest(plan, request, sources, films, check=check)
        _check_rerun(plan, request)
        clock.carry_out(plan, films.shot_count() if request.reaches("shots") else None)

        weights = outcome.learned and str(outcome.learned.weights.folder / WEIGHTS)
        live.record.update(weights=weights)
        if stop := live.stop_asked():  # the last moment at which a cancelled run writes nothing
            raise stop
        if weights and request.out:
            weights = _copy_out(Path(weights), Path(request.out), request)
        publish.files(plan)
        result = {
            "weights": weights,
            **summary.as_data(request, films, outcome),
            "stages": live.record.stages(),
        }
        summary.publish(request, outcome, result)
        get_run_logger().info("%s", summary.last_word(request, result))
        return result


@dataclass(frozen=True)
class Sources:
    movies: list[Source]
    init: Source | None
    dataset: Source | None


def _identify(store: Store, request: Request) -> Sources:
    return Sources(
        [identify(store, path, files_of(path)) for path in request.movies],
        identify(store, request.init_file) if request.init_file else None,
        identify_dataset(store, Path(request.eval)) if request.eval else None,
    )


def _plan_the_rest(
    plan: Plan, request: Request, sources: Sources, films: Films, *, check: bool
) -> Outcome:
    if not request.reaches("proposals"):
        return Outcome()
    material = plan_proposals(plan, request, films)
    if not request.learns:
        return Outcome()
    check = check and request.reaches("evaluate")
    provenance = _provenance(request, sources)
    inputs = TrainingInputs(request, material, films.shot_count(), sources.init, provenance, check)
    learned: Learned = flow_module(request.method).learn(plan, inputs)
    if not request.reaches("export"):
        return Outcome()
    after, before = _plan_check(plan, request, learned) if check else (None, None)
    evaluation = None
    if sources.dataset and request.reaches("evaluate"):
        evaluation = plan_evaluation(plan, request.method, learned.weights, sources.dataset)
    return Outcome(learned, after, before, evaluation)


def _plan_check(plan: Plan, request: Request, learned: Learned) -> tuple[Artifact, Artifact | None]:
    """Scores on rendered clips, after training and before it."""
    count, frames = (2, 10) if request.effort == "smoke" else (8, 40)
    clips, method = plan.add(render_test_clips, count=count, frames=frames), request.method
    after = plan.add(score_after_training, method=method, weights=learned.weights, clips=clips)
    before = learned.initial and plan.add(
        score_before_training, method=method, weights=learned.initial, clips=clips
    )
    plan.then(publish.rendered_clips, after, before)
    return after, before


def _check_rerun(plan: Plan, request: Request) -> None:
    """How many rounds there are is known only now."""
    stage, _, number = (request.rerun or "").partition(":")
    last = max((step.run.round or 0 for step in plan.steps if step.stage.name == stage), default=0)
    if int(number or 0) > last:
        has = f"rounds 1 to {last}" if last else "no rounds"
        raise InputError(f"--rerun got {request.rerun!r}, but this run has {has} of {stage}.")


@dataclass
class _Clock:
    """Tells how long a plan will take. Only a run with work to do loads torch."""

    request: Request
    progress: Progress
    device: str | None = None

    def carry_out(self, plan: Plan, shots: int | None) -> None:
        if plan.missing:
            first, self.device = self.device is None, self.device or self._pick_device()
            kind = self.device.partition(":")[0]
            left = plan.seconds_left(estimate.stage_seconds(self.request, shots, kind))
            self.progress.expect(left)
            if first:
                where = f" on {self.device}" if self.request.learns else ""
                say(f"Estimated time{where}: {estimate.in_words(sum(left.values()))}")
        plan.carry_out()

    def _pick_device(self) -> str:
        if not self.request.learns:
            return "cpu"
        load_code(self.request.method)
        from ultracker.model.core.devices import pick_device, unusable_gpu

        if self.request.device is None and (warning := unusable_gpu()):
            say(warning)
        return str(pick_device(self.request.device))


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


def _copy_out(weights: Path, out: Path, request: Request) -> str:
    if not (out.is_file() and filecmp.cmp(weights, out, shallow=False)):
        with atomic_output(out, force=request.force, inputs=request.inputs) as partial:
            shutil.copyfile(weights, partial)
    return str(out)
