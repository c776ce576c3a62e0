"""Write a tracker's weights for another tool, or bring in a DCFNet's.

The output's suffix gives its format: .onnx for the feature network or, with --whole, the whole
tracker; .pth for DCFNet_pytorch; or .safetensors for this program.
"""

import argparse
from pathlib import Path

from ultracker.cli import options, tracker_options
from ultracker.model.errors import InputError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("out", type=Path, metavar="FILE", help=".onnx, .pth or .safetensors")
    parser.add_argument(
        "--whole", action="store_true", help="write the whole tracker as one ONNX graph"
    )
    tracker_options.add_weights(parser)
    options.add_force(parser)


def run(args: argparse.Namespace) -> None:
    from ultracker.evaluation.exchange import WRITERS, write_whole
    from ultracker.media.files import atomic_output

    if (write := WRITERS.get(args.out.suffix.lower())) is None:
        raise InputError(f"Cannot tell a format from {args.out}: end it in {', '.join(WRITERS)}.")
    if args.whole:
        if args.out.suffix.lower() != ".onnx":
            raise InputError(f"--whole writes ONNX, so its file must end in .onnx; got {args.out}.")
        write = write_whole
    inputs = [args.weights] if args.weights else []
    with atomic_output(args.out, force=args.force, inputs=inputs) as partial:
        write(tracker_options.weights(args), partial)
    options.say(f"Wrote {args.out}.")
