"""Weights to and from other tools' formats."""

import logging
import warnings
import zipfile
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import torch

from ultracker.model import Weights
from ultracker.model.errors import InputError
from ultracker.model.whole_graph import whole_graph


def read_dcfnet(path: Path) -> Weights:
    """A DCFNet's two convolutions from an .npz file, which unlike a .pth file holds no pickle."""
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as arrays:
            weights = Weights.from_dcfnet(dict(arrays))
        weights.network()
    except (zipfile.BadZipFile, ValueError, TypeError, IndexError, RuntimeError) as error:
        raise InputError(
            f"Cannot use {path}: {error} Expected a DCFNet's state dict saved by numpy.savez."
        ) from None
    return weights


def write_onnx(weights: Weights, path: Path) -> None:
    """The feature network, from `crops` (N, 3, H, W) of RGB 0-255 to `features` (N, C, h, w)."""
    if not find_spec("onnxscript"):
        raise InputError(
            "Writing the features as ONNX needs the `onnx` extra: pip install onnxscript."
        )
    side, free = weights.tracker.view.pixels, torch.export.Dim.DYNAMIC
    # The exporter warns of optional packages and of its own deprecations.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            weights.network(),
            (torch.zeros(2, 3, side, side),),
            path,
            input_names=["crops"],
            output_names=["features"],
            dynamic_shapes=({0: free, 2: free, 3: free},),
            external_data=False,
            verbose=False,
        )


def write_whole(weights: Weights, path: Path) -> None:
    """The whole tracker, as `ultracker.runtime` loads it."""
    path.write_bytes(whole_graph(weights))


def write_dcfnet(weights: Weights, path: Path) -> None:
    """The file that DCFNet_pytorch's `load_param` reads, which is its feature module's state."""
    # That code needs an old torch, and releases before 1.6 cannot read the zipped format.
    torch.save(weights.to_dcfnet(), path, _use_new_zipfile_serialization=False)


WRITERS: dict[str, Callable[[Weights, Path], None]] = {
    ".onnx": write_onnx,
    ".pth": write_dcfnet,
    ".safetensors": Weights.save,
}
