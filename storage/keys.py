"""Keys: everything that decides an artifact's content, and nothing else."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from ultracker.model.core.architecture import Architecture
from ultracker.model.core.settings import Settings
from ultracker.model.methods.method import Method
from ultracker.storage.artifacts import Artifact
from ultracker.storage.code import code_digest
from ultracker.storage.digests import digest_json
from ultracker.storage.sources import Source


def make_key(code: str, inputs: Mapping[str, Any]) -> str:
    """`code` names the computation. Artifacts and sources count by content, not by place."""
    return digest_json([code, _plain(inputs)])


def references(value: Any) -> Iterator[Artifact | Source]:
    """The artifacts and sources anywhere inside `value`."""
    if isinstance(value, Artifact | Source):
        yield value
    elif isinstance(value, list | tuple):
        for item in value:
            yield from references(item)
    elif isinstance(value, Mapping) or is_dataclass(value):
        yield from references(list(_members(value).values()))


def _plain(value: Any) -> Any:
    if isinstance(value, Artifact):
        return ["artifact", value.name]
    if isinstance(value, Source):
        return ["source", value.digest]
    if isinstance(value, np.ndarray):
        return [str(value.dtype), value.shape, hashlib.sha256(value.tobytes()).hexdigest()]
    # A stage runs the network or the loop that it is handed, so their code counts as its own.
    if isinstance(value, Method):
        return [value.name, code_digest(type(value).__module__)]
    if isinstance(value, Architecture):
        return [_plain(value.tree()), code_digest(type(value).__module__)]
    if isinstance(value, Settings):
        return _plain(value.tree())
    if isinstance(value, Mapping) or is_dataclass(value):
        return {name: _plain(item) for name, item in _members(value).items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and value.is_integer():
        return int(value)  # a default written as 30 and `--set x=30.0` are one setting
    if value is None or isinstance(value, str | int | float):
        return value
    raise TypeError(f"A {type(value).__name__} cannot be part of a key.")


def _members(value: Any) -> Mapping[str, Any]:
    if isinstance(value, Mapping):
        return value
    return {field.name: getattr(value, field.name) for field in fields(value)}
