"""How a `RoundsMethod` learns: rounds of mining and training, then the export."""

from dataclasses import dataclass

from ultracker.flows import publish
from ultracker.flows.learning import Learned, TrainingInputs
from ultracker.flows.plan import Plan, Step
from ultracker.flows.round import Round, RoundKind, plan_rounds
from ultracker.storage.artifacts import Artifact
from ultracker.tasks.export import export_initial, export_weights
from ultracker.tasks.initial import initialise
from ultracker.tasks.mine import mine_pairs
from ultracker.tasks.run import say
from ultracker.tasks.train import train_network


@dataclass(frozen=True)
class Trained:
    initial: Step
    """The checkpoint that the first round started from."""
    pairs: list[Step]
    """Each round's."""
    checkpoint: Step
    """The last round's."""


def learn(plan: Plan, inputs: TrainingInputs) -> Learned:
    trained = plan_training(plan, inputs)
    return plan_export(plan, inputs, trained.checkpoint, trained.initial)


def plan_training(plan: Plan, inputs: TrainingInputs) -> Trained:
    """All the rounds of mining and training, and their pages."""
    request, settings = inputs.request, inputs.request.settings
    initial = plan.add(
        initialise, network=settings.network.features(), seed=request.seed, init=inputs.init
    )
    rounds = plan_rounds(
        plan,
        request,
        inputs.material,
        kind="train",
        count=settings.round_count(inputs.shots),
        start=initial,
        given=[] if settings.mining.incremental else [initial],
    )
    pairs, checkpoints = map(list, zip(*rounds, strict=True))
    mined = {number: each for number, each in enumerate(pairs, 1) if each.planned}
    plan.then(publish.pairs, plan.run, inputs.material.films, mined)
    plan.then(publish.loss, plan.run, checkpoints)
    return Trained(initial, pairs, checkpoints[-1])


def plan_export(
    plan: Plan, inputs: TrainingInputs, checkpoint: Artifact, initial: Artifact
) -> Learned:
    """Both checkpoints as weights files, so that they can be compared."""
    method, settings = inputs.request.method, inputs.request.settings
    common = {"method": method, "network": settings.network, "tracker": settings.tracker}
    weights = plan.add(
        export_weights, checkpoint=checkpoint, provenance=inputs.provenance, **common
    )
    return Learned(
        weights, plan.add(export_initial, checkpoint=initial, **common) if inputs.compare else None
    )


def mine_and_train(plan: Plan, this: Round) -> tuple[Step, Step]:
    settings, schedule = this.request.settings, this.request.settings.schedule
    common = {
        "network": settings.network.features(),
        "seed": this.request.seed,
        "round_index": this.number - 1,
    }
    pairs = plan.add(
        mine_pairs,
        checkpoint=this.given[0] if this.given else this.checkpoint,
        material=this.material,
        settings=settings.mining,
        rounds_per_epoch=None if schedule.rounds else max(1, this.count // schedule.epochs),
        **common,
    )
    plan.then(publish.pairs, plan.run, this.material.films, {this.number: pairs})
    trained = plan.add(
        train_network,
        checkpoint=this.checkpoint,
        pairs=pairs,
        films=this.material.films,
        settings=settings.training,
        round_count=this.count,
        **common,
    )
    plan.then(_say_outcome, this, pairs, trained)
    return pairs, trained


def _say_outcome(this: Round, pairs: Artifact, trained: Artifact) -> None:
    counts = "of {tracked} pairs, {kept} kept, {spare} spare, {rejected} rejected"
    steps = "{steps} steps, mean loss {loss:.4g}" if trained.facts["steps"] else "no steps"
    say(
        f"Round {this.number} of {this.count}: {counts.format(**pairs.facts)};"
        f" {steps.format(**trained.facts)}"
    )


ROUNDS: dict[str, RoundKind] = {"train": mine_and_train}
