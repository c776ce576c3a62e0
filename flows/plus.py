"""How `plus` learns: rounds for its features, long tracks, then rounds for its box head."""

from ultracker.flows import publish, rounds
from ultracker.flows.learning import Learned, TrainingInputs
from ultracker.flows.markdown import pictures
from ultracker.flows.plan import Plan, Step
from ultracker.flows.round import Round, plan_rounds
from ultracker.model.errors import InputError
from ultracker.storage.artifacts import Artifact
from ultracker.tasks.head import train_box_head
from ultracker.tasks.head_pictures import draw_composed
from ultracker.tasks.initial import initialise
from ultracker.tasks.run import Run, say
from ultracker.tasks.tracks import find_tracks


def learn(plan: Plan, inputs: TrainingInputs) -> Learned:
    request, settings = inputs.request, inputs.request.settings
    if settings.network.head_channels is None:
        return rounds.learn(plan, inputs)
    features = rounds.plan_training(plan, inputs).checkpoint
    tracks = plan.add(
        find_tracks,
        network=settings.network.features(),
        checkpoint=features,
        material=inputs.material,
        mining=settings.mining,
        settings=settings.head.tracks,
        seed=request.seed,
    )
    initial = plan.add(initialise, network=settings.network, seed=request.seed, init=inputs.init)
    heads = [
        head
        for [head] in plan_rounds(
            plan,
            request,
            inputs.material,
            kind="head",
            count=settings.head.passes,
            start=initial,
            given=[features, tracks],
        )
    ]
    plan.then(_publish_composed, plan.run, tracks, heads[-1])
    plan.then(publish.loss, plan.run, heads, "head-loss")
    return rounds.plan_export(plan, inputs, heads[-1], initial)


def head_round(plan: Plan, this: Round) -> tuple[Step]:
    if len(this.given) != 2:
        raise InputError("A `head` round needs `given`: the last `train` artifact, then `tracks`.")
    settings = this.request.settings
    head = plan.add(
        train_box_head,
        network=settings.network,
        checkpoint=this.checkpoint,
        features=this.given[0],
        tracks=this.given[1],
        films=this.material.films,
        settings=settings.head.fit,
        seed=this.request.seed,
        round_index=this.number - 1,
        round_count=this.count,
    )
    plan.then(_say_outcome, this, head)
    return (head,)


def _say_outcome(this: Round, head: Artifact) -> None:
    steps = (
        "{steps} steps, edges off by {loss:.1%} of a side" if head.facts["steps"] else "no steps"
    )
    say(f"Head round {this.number} of {this.count}: {steps.format(**head.facts)}")


def _publish_composed(run: Run, tracks: Artifact, head: Artifact) -> None:
    publish.page(
        "composed-pairs",
        "What the box head learned from.",
        "Of {tracked:,} long tracks, {kept:,} came back to their start.".format(**tracks.facts)
        + f" The head outlined {head.facts['outlines']:,} of them for its last round."
        " A search crop's caption says whether the target is there or gone,"
        " and the head's chance that it has seen it.",
        pictures(draw_composed.quietly(run, head=head).folder),
    )


ROUNDS = rounds.ROUNDS | {"head": head_round}
