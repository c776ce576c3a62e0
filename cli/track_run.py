"""One run of `track`: the user's boxes, the passes and the outputs."""

import argparse
import math
import sys
from collections.abc import Generator
from contextlib import closing, contextmanager
from datetime import timedelta
from pathlib import Path

from ultracker.cli import options
from ultracker.cli import track_messages as messages
from ultracker.jobs.cells import tidy
from ultracker.jobs.follow import Source, follow, follow_both_ways
from ultracker.jobs.formats.base import Job
from ultracker.jobs.outputs import Outputs
from ultracker.jobs.prompts import Prompts
from ultracker.media.moments import describe
from ultracker.media.video import Video
from ultracker.model.errors import InputError
from ultracker.runtime.targets import ManyTargets


def track(
    args: argparse.Namespace, tracker: ManyTargets, source: Source, from_files: Prompts | None
) -> None:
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
