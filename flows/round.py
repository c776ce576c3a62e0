"""The `ul-round` flow: one round of learning, from stored artifacts to a stored checkpoint."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from types import ModuleType

from prefect import flow

from ultracker.flows import publish
from ultracker.flows.assignments import as_changes
from ultracker.flows.parameters import (
    Changes,
    Effort,
    RecipeName,
    StageName,
    naming_parameters,
)
from ultracker.flows.plan import Plan, Step, resolved
from ultracker.flows.request import Request
from ultracker.flows.runs import joining, parent_run, recorded
from ultracker.model.errors import InputError
from ultracker.model.methods.method import Method
from ultracker.model.methods.table import DEFAULT_RECIPE
from ultracker.storage import artifacts
from ultracker.storage.artifacts import Artifact
from ultracker.storage.layout import Store
from ultracker.tasks.initial import initialise
from ultracker.tasks.material import Material
from ultracker.tasks.run import Run
from ultracker.tasks.stage import load_code


@dataclass(frozen=True)
class Round:
    """All that a round's steps may depend on."""

    request: Request
    kind: str
    """Its entry in the `ROUNDS` of the method's flow module."""
    number: int
    """From 1 to `count`."""
    count: int
    material: Material
    checkpoint: Artifact
    """What the round before left."""
    given: Sequence[Artifact] = ()
    """Whatever else its kind reads."""

    @property
    def title(self) -> str:
        return (
            f"round {self.number}" if self.kind == "train" else f"{self.kind} round {self.number}"
        )

    def add_to(self, plan: Plan) -> Sequence[Step]:
        kinds: dict[str, RoundKind] = getattr(flow_module(self.request.method), "ROUNDS", {})
        if self.kind not in kinds:
            raise InputError(
                f"The {self.request.recipe} recipe has no rounds of the kind {self.kind!r}."
                f" Its kinds are: {', '.join(kinds) or 'none'}."
            )
        return kinds[self.kind](plan.numbered(self.number), self)


RoundKind = Callable[[Plan, Round], Sequence[Step]]
"""Adds one round's steps and pages to a plan, and returns the steps: the checkpoint's last."""


def flow_module(method: Method) -> ModuleType:
    return import_module(f"ultracker.flows.{method.flow}")


def plan_rounds(
    plan: Plan,
    request: Request,
    material: Material,
    *,
    kind: str,
    count: int,
    start: Artifact,
    given: Sequence[Artifact] = (),
) -> list[Sequence[Step]]:
    """Adds `count` rounds, each going on from the one before. Returns each round's steps."""
    rounds: list[Sequence[Step]] = []
    for number in range(1, count + 1):
        checkpoint = rounds[-1][-1] if rounds else start
        this = Round(request, kind, number, count, material, checkpoint, given)
        rounds.append(this.add_to(plan.apart() if plan.has(this) else replace(plan, stages=())))
        if steps := [step for step in rounds[-1] if step.planned]:
            plan.then(_carry_out, this, steps)
    return rounds


def _carry_out(this: Round, steps: Sequence[Step]) -> None:
    """A flow run costs half a second, so a stored round is only `Cached` tasks of its parent."""
    if all(step.look() for step in steps):
        for step in steps:
            step.take()
        return
    request, run = this.request, steps[0].run
    subflow: Callable[..., list[Artifact]] = one_round.with_options(flow_run_name=this.title)
    found = subflow(
        number=this.number,
        count=this.count,
        films=[film.name for film in this.material.films],
        proposals=this.material.proposals.name,
        checkpoint=this.checkpoint.name,
        given=[each.name for each in this.given],
        kind=this.kind,
        recipe=request.recipe,
        effort=request.effort,
        seed=request.seed,
        set=request.changes,
        rerun=next((step.stage.name for step in steps if run.must_rerun(step.stage.name)), None),
        until=steps[-1].stage.name,
        store=str(run.store.root),
        device=run.device,
        dask=run.dask,
        wait_for=resolved([this.material.proposals, this.checkpoint, *this.given]),  # the edges
    )
    for step, artifact in zip(steps, found, strict=True):
        step.artifact = artifact


@flow(name="ul-round", persist_result=False)
@naming_parameters
def one_round(
    number: int,
    count: int,
    films: list[str],
    proposals: str,
    checkpoint: str | None = None,
    given: list[str] | None = None,
    kind: str = "train",
    recipe: RecipeName = DEFAULT_RECIPE,
    effort: Effort = "standard",
    seed: int = 0,
    set: Changes = None,
    rerun: StageName | None = None,
    until: StageName | None = None,
    store: str | None = None,
    device: str | None = None,
    dask: str | None = None,
) -> list[Artifact]:
    """One round of learning. A full run with the same settings finds it stored.

    Artifacts are named as STAGE/DIGEST, as on a run's `files` page.

    Args:
        number: Which round this is, from 1.
        count: How many rounds the full run has. The learning rate falls over them.
        films: The `decode` artifact of each movie.
        proposals: Their `proposals` artifact.
        checkpoint: What the round before left. By default, the seed's random weights.
        given: Other artifacts to read. For `train`, a checkpoint to mine with instead.
        kind: `train`, which is mining and training, or another of the recipe's kinds of round.
        recipe: The method.
        effort: Its scale.
        seed: Decides the pairs drawn and their augmentation.
        set: Changed settings, such as training.steps=100.
        rerun: A stage to compute again.
        until: The stage to stop after.
        store: The store's folder.
        device: cpu, cuda or cuda:N. By default, CUDA when present.
        dask: The address of a Dask scheduler whose workers mount the store.
    """
    if not 1 <= number <= count:
        raise InputError(f"`number` is {number}, but must be from 1 to `count`, which is {count}.")
    if number > 1 and not checkpoint:
        raise InputError(f"Round {number} needs `checkpoint`: what round {number - 1} left.")
    request = Request([], recipe, effort, seed, as_changes(set), rerun=rerun, until=until)
    request.check_choices()
    parent, title = parent_run(), f"{kind} round {number} of {count}, {request.choices}"
    with joining(parent) if parent else recorded(Store.open(store), title) as live:
        run = Run(live.record, device, dask, rerun)
        plan = Plan(run, request.reached)
        material = Material(
            [_stored(run, "films", name, "decode") for name in films],
            _stored(run, "proposals", proposals, "proposals"),
        )
        network = request.settings.network
        start = (
            _stored(run, "checkpoint", checkpoint)
            if checkpoint
            else plan.add(
                initialise,
                network=network.features() if kind == "train" else network,
                seed=seed,
                init=None,
            )
        )
        others = [_stored(run, "given", name) for name in given or ()]
        this = Round(request, kind, number, count, material, start, others)
        steps = [step for step in this.add_to(plan) if step.planned]
        if not parent:
            load_code(request.method)
            live.progress.expect({step.label: 1 for step in plan.missing})
        plan.carry_out()
        if not parent:
            publish.files(plan)
        return [step.result() for step in steps]


def _stored(run: Run, parameter: str, name: str, stage: str = "STAGE") -> Artifact:
    found = None
    if re.fullmatch(r"\w+/\w+", name) and stage in ("STAGE", name.partition("/")[0]):
        run.record.pin([name])
        found = artifacts.load(run.store, name)
    if not found:
        raise InputError(
            f"`{parameter}` got {name!r}, which is no {stage}/DIGEST that {run.store.root} holds."
            " A run's `files` page lists its artifacts."
        )
    return found
