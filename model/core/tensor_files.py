"""Safetensors files with a JSON header: the one format for weights and checkpoints."""

import json
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from safetensors import SafetensorError, safe_open

from ultracker.model.errors import InputError

if TYPE_CHECKING:
    from torch import Tensor

FORMAT_VERSION = 3
# One metadata key, since safetensors orders several at random and files are known by their digest.
_KEY = "ultracker"


def write_tensors(
    path: str | PathLike[str], kind: str, header: Mapping[str, Any], tensors: Mapping[str, Tensor]
) -> None:
    Path(path).write_bytes(as_bytes(kind, header, tensors))


def as_bytes(kind: str, header: Mapping[str, Any], tensors: Mapping[str, Tensor]) -> bytes:
    from safetensors.torch import save

    text = json.dumps({"kind": kind, "format_version": FORMAT_VERSION, **header}, sort_keys=True)
    plain = {name: value.detach().cpu().contiguous() for name, value in tensors.items()}
    return save(plain, {_KEY: text})


def read_tensors(path: str | PathLike[str], kind: str) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """A file's header and tensors, if it is an ultracker file of this `kind`."""
    from safetensors.torch import load

    return read_header(path, kind), load(Path(path).read_bytes())


def read_header(path: str | PathLike[str], kind: str) -> dict[str, Any]:
    """The header alone, which needs no torch."""
    if not Path(path).is_file():
        raise InputError(f"There is no {kind} file at {path}.")
    try:
        with safe_open(path, "numpy") as file:
            header: dict[str, Any] = json.loads((file.metadata() or {})[_KEY])
        found, version = header["kind"], int(header["format_version"])
    except (SafetensorError, OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{path} is damaged, or is not an ultracker {kind} file (safetensors): {error}"
        ) from None
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, and this release reads up to "
            f"{FORMAT_VERSION}: upgrade ultracker."
        )
    if found != kind:
        raise InputError(f"{path} is a {found} file, not a {kind} file.")
    return header
