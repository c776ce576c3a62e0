"""How the `paper` and `plus` recipes learn: rounds of mining and training, then the export."""

from dataclasses import dataclass, replace
from typing import Any

from prefect import flow

from ultracker.flows import publish
from ultracker.flows.request import Request
from ultracker.flows.runs import say
from ultracker.model.errors import InputError
from ultracker.storage.artifacts import Artifact
from ultracker.storage.sources import Source
from ultracker.tasks.export import export_weights, untrained_weights
from ultracker.tasks.initial import initialise
from ultracker.tasks.material import Material
from ultracker.tasks.mine import mine_pairs
from ultracker.tasks.run import NotStored, Run
from ultracker.tasks.train import train_network


@dataclass(frozen=True)
class TrainingInputs:
    """What a recipe is given once the shared stages are done."""

    request: Request
    material: Material
    shots: int
    init: Source | None
    provenance: dict[str, Any]
    progress: publish.Progress


@dataclass(frozen=True)
class Learned:
    """Artifacts that each hold a weights file."""

    weights: Artifact
    untrained: Artifact | None


def learn(run: Run, inputs: TrainingInputs) -> Learned | None:
    """None if the request stops before `export`."""
    request, settings = inputs.request, inputs.request.settings
    count = settings.round_count(inputs.shots)
    if int((run.rerun or "").partition(":")[2] or 0) > count:
        raise InputError(f"--rerun got {run.rerun!r}, but this run has rounds 1 to {count}.")
    initial = initialise(run, network=settings.network, seed=request.seed, init=inputs.init)
    mined: list[Artifact] = []
    checkpoints = [initial]
    for number in range(1, count + 1):
        miner = checkpoints[-1] if settings.mining.incremental else initial
        pairs, trained = run_round(
            Round(replace(run, round=number), inputs, miner, checkpoints[-1])
        )
        mined.append(pairs)
        if trained is None:
            break
        checkpoints.append(trained)
        inputs.progress.update(0.2 + 0.7 * number / count, f"round {number} of {count}")
    publish.pairs(run, inputs.material.films, mined[-1])
    if request.reaches("train"):
        publish.training(run, mined, checkpoints[1:])
    if not request.reaches("export"):
        return None
    common = {"method": request.method, "network": settings.network, "tracker": settings.tracker}
    return Learned(
        export_weights(run, checkpoint=checkpoints[-1], provenance=inputs.provenance, **common),
        untrained_weights(run, checkpoint=initial, **common),
    )


@dataclass(frozen=True)
class Round:
    run: Run
    inputs: TrainingInputs
    miner: Artifact
    checkpoint: Artifact

    def mine_and_train(self) -> tuple[Artifact, Artifact | None]:
        request, material = self.inputs.request, self.inputs.material
        assert self.run.round is not None
        index, count = self.run.round - 1, request.settings.round_count(self.inputs.shots)
        pairs = mine_pairs(
            self.run,
            network=request.settings.network,
            checkpoint=self.miner,
            material=material,
            settings=request.settings.mining,
            seed=request.seed,
            round_index=index,
        )
        if not request.reaches("train"):
            return pairs, None
        if not self.run.dry:
            publish.pairs(self.run, material.films, pairs)
        trained = train_network(
            self.run,
            network=request.settings.network,
            checkpoint=self.checkpoint,
            pairs=pairs,
            films=material.films,
            settings=request.settings.training,
            seed=request.seed,
            round_index=index,
            round_count=count,
        )
        if not self.run.dry:
            say(
                f"Round {index + 1} of {count}: kept {pairs.facts['kept']} of"
                f" {pairs.facts['tracked']} pairs, {pairs.facts['rejected_share']:.0%} rejected,"
                f" loss {trained.facts['loss'] or 0:.4g}"
            )
        return pairs, trained


def run_round(this: Round) -> tuple[Artifact, Artifact | None]:
    """Each round is its own flow run. That costs half a second, so a stored round starts none."""
    try:
        return replace(this, run=replace(this.run, dry=True)).mine_and_train()
    except NotStored:
        if this.run.dry:
            raise

    @flow(name="ul-round", flow_run_name="round {number}", persist_result=False)
    def mine_and_train(number: int | None) -> tuple[Artifact, Artifact | None]:
        return this.mine_and_train()

    return mine_and_train(this.run.round)
