"""One run of `track`: its source, the user's boxes, the passes and the outputs."""

import argparse
import math
import sys
from collections.abc import Container, Generator
from contextlib import closing, contextmanager
from datetime import timedelta
from functools import partial
from pathlib import Path

from ultracker.cli import options, tracker_options
from ultracker.cli import track_messages as messages
from ultracker.jobs.cells import tidy
from ultracker.jobs.follow import Source, follow, follow_both_ways
from ultracker.jobs.formats.base import Job
from ultracker.jobs.outputs import Outputs
from ultracker.jobs.prompt_files import read_prompts
from ultracker.jobs.prompts import Prompts
from ultracker.media.addresses import Address
from ultracker.media.moments import describe
from ultracker.media.video import Video
from ultracker.media.workers import cores, meanwhile
from ultracker.model.errors import InputError


def track(args: argparse.Namespace) -> None:
    address = Address.parse(args.source or "")
    _check_options(args, address)
    from_files = read_prompts(args.boxes) if args.boxes else None
    if address:  # a stream would not wait while the tracker loads
        tracker = tracker_options.tracker(args)
        source = _stream(args, address, from_files.rows if from_files else [args.start or 0])
    else:
        opening = meanwhile(partial(_video, args))
        tracker = tracker_options.tracker(args)
        source = opening.result()
    prompts, start = _prompts(args, source, from_files)
    _check_prompts(args, source, prompts, start)

    with _outputs(args, source, prompts) as outputs, messages.Progress(args, source) as progress:
        if args.backward:
            assert isinstance(source, Video)
            pictures, told = outputs.needs_pictures, progress.backwards
            steps = follow_both_ways(
                tracker, source, prompts, start, args.end, pictures=pictures, progress=told
            )
        else:
            steps = follow(tracker, source, prompts, start, args.end)
        with closing(steps):
            for step in steps:
                outputs.write(step)
                progress.forwards(start, step.index)
        _check_reached(args, source, prompts, start, outputs.span)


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


def _video(args: argparse.Namespace) -> Video:
    """The video, with its start frame decoded."""
    threads = min(math.ceil(cores() / 4), 4)  # the decoder needs most of the cores
    video = Video(Path(args.source), allow_truncated=args.allow_truncated, threads=threads)
    if not args.boxes:
        video.frame_at(args.start or 0)
    return video


def _prompts(
    args: argparse.Namespace, source: Source, from_files: Prompts | None
) -> tuple[Prompts, int]:
    """The user's boxes, and the first frame of the output."""
    if from_files:
        if isinstance(args.start, timedelta):
            return from_files, source.frame_at(args.start).index
        usual = 0 if args.backward else min(from_files.rows)
        return from_files, usual if args.start is None else args.start
    index, _, image = source.frame_at(args.start or 0)
    boxes, labels = args.box, [tidy(label) for label in args.label]
    if not boxes:
        from ultracker.jobs.drawing import ask_for_boxes

        with _outputs(args, source, Prompts.in_frame(0, [(0, 0, 1, 1)])):
            pass  # refuses a bad name now, and not after the drawing
        boxes, labels = ask_for_boxes(image, messages.say_where_to_draw, port=args.port)
        messages.say_what_was_drawn(boxes, labels)
    return Prompts.in_frame(index, boxes, labels), 0 if args.backward else index


def _check_prompts(args: argparse.Namespace, source: Source, prompts: Prompts, start: int) -> None:
    prompts.check(source.facts.size)
    last = max(start, *prompts.rows) if args.end is None else start
    if isinstance(source, Video) and last >= (source.facts.frames or math.inf):
        source.frame_at(last)  # the count is an estimate; this refuses a frame that is not there
    messages.say_guesses(prompts)


def _check_reached(
    args: argparse.Namespace,
    source: Source,
    prompts: Prompts,
    start: int,
    span: tuple[int, int] | None,
) -> None:
    """Refuse what only reading to the end could show to be wrong."""
    if args.end is not None:
        if span is None:
            raise InputError(f"--end is {describe(args.end)}, before the start at frame {start}.")
    elif span is None or span[1] < max(prompts.rows):
        raise InputError(f"{source.name} does not reach frame {max(start, *prompts.rows)}.")
    elif source.live:
        options.say(f"The stream from {source.name} has ended.")


@contextmanager
def _outputs(args: argparse.Namespace, source: Source, prompts: Prompts) -> Generator[Outputs]:
    """The outputs that were asked for. However the block ends, the user is told what was kept."""
    read = source.path if isinstance(source, Video) else Path("/dev/stdin")
    inputs = tuple(filter(None, (read, args.weights, *(args.boxes or ()))))
    name = source.path.resolve().name if isinstance(source, Video) else "stream"
    job = Job(name, source.facts, prompts, args.force, inputs)
    outputs = Outputs(job, to_the_end=args.end is None)
    try:
        with outputs:
            messages.say_numbers(args.format, outputs.add_tracks(args.format, args.out).numbers)
            if args.render:
                outputs.add_render(args.render, source.sound())
            yield outputs
    finally:
        messages.say_written(outputs)
        if isinstance(sys.exception(), KeyboardInterrupt) and isinstance(source, Video):
            messages.say_how_to_go_on(args, outputs)
