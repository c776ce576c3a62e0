"""Follow one or more boxes through a video or a folder of frames.

Writes CSV with the columns frame,seconds,target,x,y,w,h,confidence,lost. Frames, targets and
pixels count from 0, in the upright picture as a player shows it.
"""

import argparse
import math
import re
import sys
from contextlib import ExitStack
from pathlib import Path

from ultracker.cli import options, tracker_options
from ultracker.model.errors import InputError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", type=Path, metavar="VIDEO_OR_FOLDER", help="what to track in")
    parser.add_argument(
        "--box",
        type=box,
        action="append",
        required=True,
        metavar="X,Y,W,H",
        help="a target's left, top, width and height in pixels; repeat for several targets",
    )
    parser.add_argument(
        "--start", type=int, default=0, metavar="FRAME", help="the frame that the boxes are in"
    )
    parser.add_argument("--out", type=Path, metavar="FILE.csv", help="default: standard output")
    parser.add_argument(
        "--render", type=Path, metavar="FILE.mp4", help="also write a video with the boxes drawn"
    )
    parser.add_argument(
        "--allow-truncated", action="store_true", help="use what there is of a video cut short"
    )
    tracker_options.add_weights(parser)
    options.add_device(parser)
    options.add_force(parser)
    # Without this, a box that starts left of the frame is taken for an option.
    parser._negative_number_matcher = re.compile(r"-\.?\d")


def box(text: str) -> list[float]:
    try:
        values = [float(part) for part in re.split(r"\s*,\s*|\s+", text.strip(" ()[]\r\n"))]
    except ValueError:
        values = []
    if len(values) != 4 or not all(map(math.isfinite, values)):
        raise argparse.ArgumentTypeError(f"expected four numbers, X,Y,W,H; got {text!r}")
    return values


def run(args: argparse.Namespace) -> None:
    from ultracker.media import video
    from ultracker.media.files import atomic_output
    from ultracker.media.workers import cores
    from ultracker.media.writer import VideoWriter

    if args.render and args.render.suffix.lower() != ".mp4":
        raise InputError(f"--render writes MP4, so its name must end in .mp4; got {args.render}.")
    if args.render and args.out and args.render.resolve() == args.out.resolve():
        raise InputError(f"--out and --render are both {args.out}; give each its own file.")
    facts = video.probe(args.source, allow_truncated=args.allow_truncated)
    inputs = [path for path in (args.source, args.weights) if path]
    with ExitStack() as stack:

        def output(path: Path) -> Path:
            return stack.enter_context(atomic_output(path, force=args.force, inputs=inputs))

        table = stack.enter_context(output(args.out).open("w")) if args.out else sys.stdout
        film = args.render and stack.enter_context(VideoWriter(output(args.render), facts.fps))

        from ultracker.evaluation import tracks

        tracker = tracker_options.tracker(args)
        frames = video.read_frames(
            args.source,
            start=args.start,
            allow_truncated=args.allow_truncated,
            threads=min(math.ceil(cores() / 4), 4),  # the decoder needs most of the cores
        )
        # Rows on the terminal show progress by themselves, and a bar would overwrite them.
        progress = None if table.isatty() else stack.enter_context(options.progress_bar("track"))
        for frame, results in tracks.follow(tracker, frames, args.box):
            table.write(tracks.csv_rows(frame, results, header=frame.index == args.start))
            table.flush()
            if film:
                film.write(tracks.drawn(frame, results))
            if progress:
                progress(frame.index + 1, facts.frames)
    for path in filter(None, (args.out, args.render)):
        options.say(f"Wrote frames {args.start} to {frame.index} to {path}.")
