"""Follow one or more boxes through a video, a folder of frames, a camera or a stream.

Writes CSV with the columns frame,seconds,target,x,y,w,h,confidence,lost, or another --format.
Frames, targets and pixels count from 0, in the upright picture as a player shows it. With no box
given, it serves a page on which to draw them.
"""

import argparse
import math
import re
from pathlib import Path

from ultracker.cli import options, tracker_options
from ultracker.media import moments
from ultracker.model.core.allocator import reuse_freed_memory
from ultracker.model.errors import InputError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source",
        nargs="?",
        metavar="SOURCE",
        help="a video, a folder of frames, - for standard input, a camera (/dev/video0) or a URL",
    )
    _add_targets(parser)
    _add_outputs(parser)
    source = parser.add_argument_group("the source")
    source.add_argument(
        "--allow-truncated", action="store_true", help="use what there is of a video cut short"
    )
    source.add_argument(
        "--live",
        action=argparse.BooleanOptionalAction,
        help="drop a stream's frames rather than fall behind it"
        " (default: for a camera, and a URL that states no length)",
    )
    tracker_options.add_weights(parser)
    parser.add_argument(
        "--show-settings", action="store_true", help="list what --set can change, and stop"
    )
    options.add_device(parser)
    options.add_force(parser)
    # Without this, a box that starts left of the frame is taken for an option.
    parser._negative_number_matcher = re.compile(r"-\.?\d")


def _add_targets(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("what to track")
    given = group.add_mutually_exclusive_group()
    given.add_argument(
        "--box",
        type=box,
        action="append",
        metavar="X,Y,W,H",
        help="a target's left, top, width and height in the start frame; repeat for several",
    )
    given.add_argument(
        "--boxes",
        type=Path,
        action="append",
        metavar="FILE.csv",
        help="rows of frame,target,x,y,w,h[,label], which start, correct and end targets",
    )
    group.add_argument(
        "--label",
        action="append",
        default=[],
        metavar="TEXT",
        help="what the target of --box is; give one for all, or one for each",
    )
    group.add_argument(
        "--start", type=moment, metavar="AT", help="a frame, or a time such as 12.5s or 1:03"
    )
    group.add_argument("--end", type=moment, metavar="AT", help="the last frame to track")
    group.add_argument(
        "--backward", action="store_true", help="also track back from each target's first box"
    )
    group.add_argument(
        "--port", type=int, default=0, metavar="N", help="of the drawing page (default: any)"
    )


def _add_outputs(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("outputs")
    group.add_argument(
        "--out", type=Path, metavar="FILE", help="a folder, for yolo (default: standard output)"
    )
    group.add_argument(
        "--format",
        choices=("csv", "mot", "coco", "cvat", "yolo"),
        default="csv",
        help="coco and yolo also save the frames (default: csv)",
    )
    group.add_argument(
        "--render", type=Path, metavar="FILE.mp4", help="also write the video with boxes drawn"
    )


def box(text: str) -> tuple[float, ...]:
    try:
        values = [float(part) for part in re.split(r"\s*,\s*|\s+", text.strip(" ()[]\r\n"))]
    except ValueError:
        values = []
    if len(values) != 4 or not all(map(math.isfinite, values)):
        raise argparse.ArgumentTypeError(f"expected four numbers, X,Y,W,H; got {text!r}")
    return tuple(values)


def moment(text: str) -> moments.Moment:
    try:
        return moments.parse(text)
    except InputError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def run(args: argparse.Namespace) -> None:
    if args.show_settings:
        from ultracker.cli.track_messages import describe_settings

        print(describe_settings(tracker_options.weights(args).tracker))
    else:
        from ultracker.cli.track_inputs import open_inputs

        reuse_freed_memory()  # as each frame is a large new array
        inputs = open_inputs(args)
        from ultracker.cli.track_run import track  # quick, now that FFmpeg is loaded

        track(args, *inputs)
