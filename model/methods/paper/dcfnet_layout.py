"""The paper's network under other programs' names for its tensors."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from ultracker.model.errors import InputError

_DCFNET_NAMES = {
    "conv1.weight": "0.weight",
    "conv1.bias": "0.bias",
    "conv2.weight": "2.weight",
    "conv2.bias": "2.bias",
}


def from_layout(arrays: Mapping[str, Any]) -> dict[str, Tensor]:
    """Our tensors, from DCFNet_pytorch's or from arrays named like `conv1_weight`."""
    given = {name.rpartition("feature.")[2]: arrays[name] for name in arrays}
    names = {ours: ours.replace(".", "_") for ours in _DCFNET_NAMES}
    is_bgr = names["conv1.weight"] not in given
    if is_bgr:
        names = _DCFNET_NAMES
    if missing := [name for name in names.values() if name not in given]:
        raise InputError(f"These are not a DCFNet's weights: {', '.join(missing)} missing.")
    tensors = {ours: torch.as_tensor(given[name]).float() for ours, name in names.items()}
    if is_bgr:
        tensors["conv1.weight"] = tensors["conv1.weight"].flip(1)
    return tensors


def to_layout(tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """DCFNet_pytorch's state dict, from our tensors."""
    flipped = {**tensors, "conv1.weight": tensors["conv1.weight"].flip(1)}
    return {f"feature.{name}": flipped[ours].contiguous() for ours, name in _DCFNET_NAMES.items()}
