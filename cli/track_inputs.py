"""What a run of `track` starts from: a tracker, an open source and any files of boxes."""

import argparse
import math
import sys
from collections.abc import Container
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from ultracker.cli import tracker_options
from ultracker.jobs.prompt_files import read_prompts
from ultracker.jobs.prompts import Prompts
from ultracker.media.addresses import Address
from ultracker.media.workers import cores, meanwhile
from ultracker.model.errors import InputError
from ultracker.runtime.targets import ManyTargets

if TYPE_CHECKING:
    from ultracker.jobs.follow import Source


def open_inputs(args: argparse.Namespace) -> tuple[ManyTargets, Source, Prompts | None]:
    address = Address.parse(args.source or "")
    _check_options(args, address)
    from_files = read_prompts(args.boxes) if args.boxes else None
    if address:  # a stream would not wait while the tracker loads
        tracker = tracker_options.tracker(args)
        source = _stream(args, address, from_files.rows if from_files else [args.start or 0])
    else:
        # Python imports one thing at a time, but is free while onnxruntime loads the graph.
        import_module("ultracker.model.engines")
        opening = meanwhile(partial(_video, args))
        tracker = tracker_options.tracker(args)
        source = opening.result()
    return tracker, source, from_files


def _check_options(args: argparse.Namespace, address: Address | None) -> None:
    if not args.source:
        raise InputError("Name a SOURCE to track in, such as clip.mp4.")
    piped = address is not None and address.location == "-"
    if piped and sys.stdin.isatty():
        raise InputError("- reads a video from standard input, but nothing is piped into it.")
    if not (args.box or args.boxes or (sys.stderr.isatty() and (piped or sys.stdin.isatty()))):
        raise InputError(
            "Give a target with --box X,Y,W,H or --boxes FILE.csv. To draw it instead, run this"
            " in a terminal."
        )
    if args.label and not args.box:
        raise InputError("--label goes with --box. A file of boxes has a column named label.")
    if args.backward and address:
        raise InputError(f"--backward needs a file, as {address.name} can be read only once.")
    if args.live and not address:
        raise InputError(f"--live is for a stream, and {args.source} is not one.")
    if args.render and args.render.suffix.lower() != ".mp4":
        raise InputError(f"--render writes MP4, so its name must end in .mp4; got {args.render}.")
    if args.render and args.out and args.render.resolve().is_relative_to(args.out.resolve()):
        raise InputError(f"--out and --render both use {args.out}; give each its own file.")


def _stream(args: argparse.Namespace, address: Address, keep: Container[int]) -> Source:
    from ultracker.media.stream import Stream

    return Stream(
        address,
        live=args.live,
        keep=keep,
        listen=bool(args.render),
        allow_truncated=args.allow_truncated,
    )


def _video(args: argparse.Namespace) -> Source:
    """The video, with its start frame decoded."""
    from ultracker.media.video import Video  # FFmpeg too loads while the tracker does

    threads = min(math.ceil(cores() / 4), 4)  # the decoder needs most of the cores
    video = Video(Path(args.source), allow_truncated=args.allow_truncated, threads=threads)
    if not args.boxes:
        video.frame_at(args.start or 0)
    import_module("ultracker.cli.track_run")  # which is needed next
    return video
