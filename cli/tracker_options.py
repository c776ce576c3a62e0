"""The options that choose a tracker."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from ultracker.cli import options

if TYPE_CHECKING:
    import torch

    from ultracker.model import MultiTracker, Weights


def add_weights(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--weights",
        type=Path,
        metavar="FILE",
        help="from `train`, or a DCFNet's in an .npz file (default: the bundled ones)",
    )
    options.add_set(parser)


def weights(args: argparse.Namespace) -> "Weights":
    """The chosen weights, with the tracker's settings as `--set` changes them."""
    from ultracker.evaluation.exchange import read_dcfnet
    from ultracker.model import Weights

    is_dcfnet = args.weights and args.weights.suffix.lower() == ".npz"
    loaded = read_dcfnet(args.weights) if is_dcfnet else Weights.load(args.weights)
    return loaded.with_settings(dict(args.set))


def device(args: argparse.Namespace) -> "torch.device":
    from ultracker.model.core.devices import pick_device, unusable_gpu

    if args.device is None and (warning := unusable_gpu()):
        options.say(warning)
    return pick_device(args.device)


def tracker(args: argparse.Namespace) -> "MultiTracker":
    """A tracker with the chosen weights, settings and device."""
    from ultracker.model import MultiTracker

    return MultiTracker(weights(args), device=device(args))
