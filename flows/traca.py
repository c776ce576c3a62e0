"""How the `traca` recipe learns: features, a base auto-encoder, clusters, experts, a context."""

from dataclasses import replace

from ultracker.flows import publish
from ultracker.flows.markdown import pictures, table
from ultracker.flows.rounds import Learned, TrainingInputs
from ultracker.storage.artifacts import Artifact
from ultracker.storage.sources import identify
from ultracker.tasks import traca
from ultracker.tasks.backbone import find_backbone
from ultracker.tasks.contexts import draw_clusters
from ultracker.tasks.run import Run


def learn(run: Run, inputs: TrainingInputs) -> Learned | None:
    """None if the request stops before `export`."""
    request, seed = inputs.request, inputs.request.seed
    network, settings = request.settings.network, request.settings.compression
    tracker = request.settings.tracker
    backbone = identify(run.store, find_backbone(settings.backbone))
    features = traca.extract_features(
        run,
        material=inputs.material,
        backbone=backbone,
        layer=network.layer,
        view=tracker.view,
        count=settings.samples,
    )
    inputs.progress.update(0.35, "features")
    if not request.reaches("base"):
        return None

    shape = network.override({"experts": 1})  # runs with any number of experts share one base
    base = traca.train_base(
        run, features=features, shape=shape, settings=settings.base, noise=settings.noise, seed=seed
    )
    inputs.progress.update(0.6, "base")
    if not request.reaches("clusters"):
        return None

    clusters = traca.find_clusters(run, features=features, base=base, network=network, seed=seed)
    _publish_clusters(run, inputs.material.films, features, clusters)
    if not request.reaches("experts"):
        return None

    experts = [
        traca.train_expert(
            replace(run, round=index + 1),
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
    inputs.progress.update(0.9, "experts")
    if not request.reaches("context"):
        return None

    context = traca.train_context(
        run,
        features=features,
        clusters=clusters,
        network=network,
        steps=settings.context_steps,
        seed=seed,
    )
    _publish_losses(run, base, clusters, experts, context)
    if not request.reaches("export"):
        return None

    weights = traca.export_traca(
        run,
        method=request.method,
        backbone=backbone,
        experts=experts,
        context=context,
        network=network,
        tracker=tracker,
        provenance=inputs.provenance | {"backbone": backbone.digest},
    )
    return Learned(weights, untrained=None)


def _publish_clusters(
    run: Run, films: list[Artifact], features: Artifact, clusters: Artifact
) -> None:
    drawn = draw_clusters(run, films=films, features=features, clusters=clusters)
    sheets = (
        f"**Cluster {index + 1}**: {size} samples\n\n{pictures(drawn.folder / str(index))}"
        for index, size in enumerate(clusters.facts["sizes"])
    )
    publish.page(run, "clusters", *sheets)


def _publish_losses(
    run: Run, base: Artifact, clusters: Artifact, experts: list[Artifact], context: Artifact
) -> None:
    sizes = clusters.facts["sizes"]
    rows = [["base", sum(sizes), base.facts["loss"]]]
    rows += [[f"expert {i + 1}", sizes[i], each.facts["loss"]] for i, each in enumerate(experts)]
    publish.page(
        run,
        "loss",
        table(["Auto-encoder", "Samples", "Final loss"], rows),
        f"The context network names the cluster of {context.facts['accuracy']:.0%} of its samples.",
    )
