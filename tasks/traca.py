"""TRACA's stages: `features`, `base`, `clusters`, `experts`, `context`, and its `export`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from ultracker.model.core.view_settings import ViewSettings
from ultracker.model.methods.method import Method
from ultracker.model.methods.traca.architecture import TracaNetSettings
from ultracker.model.methods.traca.settings import FitSettings, NoiseSettings
from ultracker.model.tracking.settings import TrackerSettings
from ultracker.storage.artifacts import Artifact, Facts
from ultracker.storage.features import read_features, write_features
from ultracker.storage.sources import Source
from ultracker.storage.tables import read_table, write_table
from ultracker.tasks.files import CLUSTERS, LOSSES, PART, SAMPLES, WEIGHTS
from ultracker.tasks.footage import Footage
from ultracker.tasks.material import Material
from ultracker.tasks.stage import Job, stage

if TYPE_CHECKING:
    from torch import Tensor

    from ultracker.model.methods.traca.autoencoder import AutoEncoder

# Each stage draws from its own stream of the seed. The experts' streams follow these.
BASE, CLUSTERING, CONTEXT, FIRST_EXPERT = range(4)


@stage("features")
def extract_features(
    job: Job, *, material: Material, backbone: Source, layer: int, view: ViewSettings, count: int
) -> Facts:
    from ultracker.model.core.network import randomised
    from ultracker.model.methods.traca.backbone import read_backbone
    from ultracker.model.methods.traca.network import TracaNet
    from ultracker.model.methods.traca.samples import best_proposals, describe

    network = randomised(lambda: TracaNet(layer, hidden=1, channels=1, experts=1), 0)
    network.backbone.load_state_dict(read_backbone(backbone.path))
    frames, boxes = best_proposals(material.starts(), count)
    descriptions: list[np.ndarray] = []

    def batches() -> Iterator[np.ndarray]:
        with job.on_device() as device:
            samples = frames, boxes, Footage(material.films).read
            for features, described in describe(network, view, samples, device):
                descriptions.extend(described.cpu().numpy())
                job.progress(len(descriptions), len(frames))
                yield features.permute(0, 2, 3, 1).half().cpu().numpy()

    write_features(job.folder, len(frames), batches())
    columns = {"frame": frames, "box": boxes, "description": np.stack(descriptions)}
    write_table(job.folder / SAMPLES, columns)
    return {"samples": len(frames)}


@stage("base")
def train_base(
    job: Job,
    *,
    features: Artifact,
    shape: TracaNetSettings,
    settings: FitSettings,
    noise: NoiseSettings,
    seed: int,
) -> Facts:
    coder, maps = _new_coder(shape, seed), _maps(features)
    coder.centre(maps)
    return _fit(job, coder, maps, settings, noise, seed, BASE)


@stage("clusters")
def find_clusters(
    job: Job, *, features: Artifact, base: Artifact, network: TracaNetSettings, seed: int
) -> Facts:
    from ultracker.model.learning.rng import RoundRng
    from ultracker.model.methods.traca.contexts import cluster, signatures

    with job.on_device() as device:
        points = signatures(_load_coder(base, network), _maps(features), device)
        members = cluster(points, network.experts, RoundRng(seed, CLUSTERING, device)).cpu().numpy()
    write_table(job.folder / CLUSTERS, {"cluster": members})
    return {"sizes": np.bincount(members, minlength=network.experts).tolist()}


@stage("experts")
def train_expert(
    job: Job,
    *,
    features: Artifact,
    base: Artifact,
    clusters: Artifact,
    index: int,
    network: TracaNetSettings,
    settings: FitSettings,
    noise: NoiseSettings,
    seed: int,
) -> Facts:
    members = np.flatnonzero(read_table(clusters.folder / CLUSTERS)["cluster"] == index)
    coder, maps = _load_coder(base, network), _maps(features, members)
    return _fit(job, coder, maps, settings, noise, seed, FIRST_EXPERT + index)


@stage("context")
def train_context(
    job: Job,
    *,
    features: Artifact,
    clusters: Artifact,
    network: TracaNetSettings,
    steps: int,
    seed: int,
) -> Facts:
    import torch

    from ultracker.model.core.network import randomised
    from ultracker.model.core.tensor_files import write_tensors
    from ultracker.model.learning.rng import RoundRng
    from ultracker.model.methods.traca.contexts import ContextNet, fit_context

    descriptions = torch.as_tensor(read_table(features.folder / SAMPLES)["description"])
    members = torch.as_tensor(read_table(clusters.folder / CLUSTERS)["cluster"])
    context = randomised(lambda: ContextNet(network.experts), seed)
    with job.on_device() as device:
        accuracy = fit_context(
            context, descriptions, members, steps, RoundRng(seed, CONTEXT, device)
        )
    write_tensors(job.folder / PART, "part", {}, context.state_dict())
    return {"accuracy": accuracy}


@stage("export")
def export_traca(
    job: Job,
    *,
    method: Method,
    backbone: Source,
    experts: list[Artifact],
    context: Artifact,
    network: TracaNetSettings,
    tracker: TrackerSettings,
    provenance: dict[str, Any],
) -> Facts:
    from ultracker.model.methods.traca.backbone import read_backbone
    from ultracker.model.weights import Weights

    parts = {"backbone": read_backbone(backbone.path), "context": _read_part(context)}
    parts |= {f"experts.{index}": _read_part(expert) for index, expert in enumerate(experts)}
    tensors = {f"{part}.{name}": value for part in parts for name, value in parts[part].items()}
    weights = Weights(method, network, tracker, tensors, provenance)
    weights.network()  # refuses weights that could not track
    weights.save(job.folder / WEIGHTS)
    return {}


def _fit(
    job: Job,
    coder: AutoEncoder,
    maps: Tensor,
    settings: FitSettings,
    noise: NoiseSettings,
    seed: int,
    stream: int,
) -> Facts:
    from ultracker.model.core.tensor_files import write_tensors
    from ultracker.model.learning.rng import RoundRng
    from ultracker.model.methods.traca.autoencoder import fit

    with job.on_device() as device:
        losses = fit(coder, maps, settings, noise, RoundRng(seed, stream, device), job.progress)
    write_tensors(job.folder / PART, "part", {}, coder.state_dict())
    write_table(job.folder / LOSSES, {"loss": losses.numpy()})
    return {"loss": float(losses[-20:].mean()) if len(losses) else None}


def _maps(features: Artifact, rows: np.ndarray | None = None) -> Tensor:
    """(N, C, h, w), channels last."""
    import torch

    return torch.as_tensor(read_features(features.folder, rows)).permute(0, 3, 1, 2)


def _read_part(artifact: Artifact) -> dict[str, Tensor]:
    from ultracker.model.core.tensor_files import read_tensors

    return read_tensors(artifact.folder / PART, "part")[1]


def _new_coder(network: TracaNetSettings, seed: int) -> AutoEncoder:
    from ultracker.model.core.network import randomised
    from ultracker.model.methods.traca.autoencoder import AutoEncoder
    from ultracker.model.methods.traca.backbone import WIDTHS

    widths = WIDTHS[network.layer], network.hidden_channels, network.channels
    return randomised(lambda: AutoEncoder(*widths), seed)


def _load_coder(artifact: Artifact, network: TracaNetSettings) -> AutoEncoder:
    coder = _new_coder(network, 0)
    coder.load_state_dict(_read_part(artifact))
    return coder
