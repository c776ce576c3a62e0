"""The options that choose a tracker."""

import argparse
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from ultracker.cli import options

if TYPE_CHECKING:
    from ultracker.model import MultiTracker, Weights


def add_weights(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--weights",
        type=Path,
        metavar="FILE",
        help="from `train`, or a DCFNet's in an .npz file (default: the bundled ones)",
    )
    options.add_set(parser)


def weights(args: argparse.Namespace) -> Weights:
    """The chosen weights, with the tracker's settings as `--set` changes them."""
    from ultracker.evaluation.exchange import read_dcfnet
    from ultracker.model import Weights

    loaded = read_dcfnet(args.weights) if _is_dcfnet(args) else Weights.load(args.weights)
    return loaded.with_settings(dict(args.set))


def tracker(args: argparse.Namespace) -> MultiTracker:
    """A tracker with the chosen weights, settings and device. If it can, it does without torch."""
    from ultracker.model import MultiTracker

    _warn_of_unused_gpu(args.device)
    if _is_dcfnet(args):
        return MultiTracker(weights(args), device=args.device)
    return MultiTracker.load(args.weights, device=args.device, settings=dict(args.set))


@cache
def _warn_of_unused_gpu(device: str | None) -> None:
    from ultracker.model.engines import may_have_gpu

    if device is None and may_have_gpu():
        from ultracker.model.core.devices import unusable_gpu

        if warning := unusable_gpu():
            options.say(warning)


def _is_dcfnet(args: argparse.Namespace) -> bool:
    return bool(args.weights) and args.weights.suffix.lower() == ".npz"
