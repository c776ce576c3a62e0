"""How the `traca` recipe learns: features, a base auto-encoder, clusters, experts, a context."""

from collections.abc import Sequence

from ultracker.flows import publish
from ultracker.flows.learning import Learned, TrainingInputs
from ultracker.flows.markdown import pictures, table
from ultracker.flows.plan import Plan
from ultracker.storage.artifacts import Artifact
from ultracker.storage.sources import identify
from ultracker.tasks import traca
from ultracker.tasks.backbone import find_backbone
from ultracker.tasks.contexts import draw_clusters
from ultracker.tasks.run import Run


def learn(plan: Plan, inputs: TrainingInputs) -> Learned:
    request, seed = inputs.request, inputs.request.seed
    network, settings = request.settings.network, request.settings.compression
    tracker = request.settings.tracker
    backbone = identify(plan.run.store, find_backbone(settings.backbone))
    features = plan.add(
        traca.extract_features,
        material=inputs.material,
        backbone=backbone,
        layer=network.layer,
        view=tracker.view,
        count=settings.samples,
    )
    base = plan.add(
        traca.train_base,
        features=features,
        shape=network.override({"experts": 1}),  # runs with any number of experts share one base
        settings=settings.base,
        noise=settings.noise,
        seed=seed,
    )
    clusters = plan.add(
        traca.find_clusters, features=features, base=base, network=network, seed=seed
    )
    plan.then(_publish_clusters, plan.run, inputs.material.films, features, clusters)
    experts: list[Artifact] = [
        plan.numbered(index + 1).add(
            traca.train_expert,
            features=features,
            base=base,
            clusters=clusters,
            index=index,
            network=network,
            settings=settings.expert,
            noise=settings.noise,
            seed=seed,
        )
        for index in range(network.experts)
    ]
    context = plan.add(
        traca.train_context,
        features=features,
        clusters=clusters,
        network=network,
        steps=settings.context_steps,
        seed=seed,
    )
    plan.then(_publish_losses, base, clusters, experts, context)
    weights = plan.add(
        traca.export_traca,
        method=request.method,
        backbone=backbone,
        experts=experts,
        context=context,
        network=network,
        tracker=tracker,
        provenance=inputs.provenance | {"backbone": backbone.digest},
    )
    return Learned(weights)


def _publish_clusters(
    run: Run, films: list[Artifact], features: Artifact, clusters: Artifact
) -> None:
    drawn = draw_clusters.quietly(run, films=films, features=features, clusters=clusters)
    sheets = (
        f"**Cluster {index + 1}**: {size} samples\n\n{pictures(drawn.folder / str(index))}"
        for index, size in enumerate(clusters.facts["sizes"])
    )
    publish.page("clusters", "What each expert learns from.", *sheets)


def _publish_losses(
    base: Artifact, clusters: Artifact, experts: Sequence[Artifact], context: Artifact
) -> None:
    sizes = clusters.facts["sizes"]
    rows = [["base", sum(sizes), base.facts["loss"]]]
    rows += [[f"expert {i + 1}", sizes[i], each.facts["loss"]] for i, each in enumerate(experts)]
    publish.page(
        "loss",
        "How well each auto-encoder fits.",
        table(["Auto-encoder", "Samples", "Final loss"], rows),
        f"The context network names the cluster of {context.facts['accuracy']:.0%} of its samples.",
    )
