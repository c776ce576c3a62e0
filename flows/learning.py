"""What the `learn` of a method's flow module takes and gives."""

from dataclasses import dataclass
from typing import Any

from ultracker.flows.request import Request
from ultracker.storage.artifacts import Artifact
from ultracker.storage.sources import Source
from ultracker.tasks.material import Material


@dataclass(frozen=True)
class TrainingInputs:
    """What the stages that all methods share have given."""

    request: Request
    material: Material
    shots: int
    init: Source | None
    provenance: dict[str, Any]
    compare: bool
    """Whether the weights will be compared with the initial ones."""


@dataclass(frozen=True)
class Learned:
    """Artifacts that each hold a weights file."""

    weights: Artifact
    initial: Artifact | None = None
