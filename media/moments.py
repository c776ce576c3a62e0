"""A place in a video: a frame's number, or a time, which means the frame on screen then."""

import re
from collections.abc import Iterator
from datetime import timedelta
from itertools import chain
from typing import TYPE_CHECKING

from ultracker.model.errors import InputError

if TYPE_CHECKING:
    from ultracker.media.facts import Numbered

Moment = int | timedelta

_ROUNDING_SECONDS = 0.00051  # so that a frame's time, copied to three decimals, means that frame
_FRAME = re.compile(r"[0-9]{1,9}")
_SECONDS = re.compile(r"([0-9]{1,7}\.?[0-9]*|\.[0-9]+)s")
_CLOCK = re.compile(r"(?:([0-9]{1,3}):(?=[0-5]?[0-9]:))?([0-9]{1,4}):([0-5][0-9](?:\.[0-9]+)?)")


def parse(text: str) -> Moment:
    """`300` is a frame; `12.5s`, `1:03` and `1:02:03.5` are times."""
    if _FRAME.fullmatch(text := text.strip()):
        return int(text)
    if match := _SECONDS.fullmatch(text):
        return timedelta(seconds=float(match[1]))
    if match := _CLOCK.fullmatch(text):
        hours, minutes, seconds = map(float, match.groups("0"))
        return timedelta(hours=hours, minutes=minutes, seconds=seconds)
    raise InputError(
        f"expected a frame, counted from 0, or a time such as 12.5s or 1:03; got {text!r}"
    )


def spell(moment: Moment) -> str:
    """As `parse` reads it."""
    if isinstance(moment, int):
        return str(moment)
    return f"{moment.total_seconds():f}".rstrip("0").rstrip(".") + "s"


def describe(moment: Moment) -> str:
    """For a message."""
    return f"frame {moment}" if isinstance(moment, int) else f"{moment.total_seconds():g} s"


def is_after(index: int, seconds: float, moment: Moment | None) -> bool:
    """Whether the frame with this number and time comes after `moment`; None is the very end."""
    if moment is None:
        return False
    if isinstance(moment, int):
        return index > moment
    return seconds > moment.total_seconds() + _ROUNDING_SECONDS


def stretch(
    frames: Iterator[Numbered], start: Moment, end: Moment | None, *, fps: float, name: object
) -> Iterator[Numbered]:
    """The frames from `start` to `end`, both included.

    Args:
        frames: Frames in order, from `start` or before.
        start: The first frame wanted.
        end: The last frame wanted, or None for all the rest.
        fps: Tells how long the last frame is on screen.
        name: What to call the video in a message.
    """
    for index, frame in chain(opening(frames, start, fps=fps, name=name), frames):
        if is_after(index, frame.seconds, end):
            return
        yield index, frame
        if index == end:  # without waiting for another
            return


def opening(
    frames: Iterator[Numbered], start: Moment, *, fps: float, name: object
) -> list[Numbered]:
    """Take `frames` up to `start`. Returns that frame and, if it had to be taken, the next."""
    last = None
    for index, frame in frames:
        if is_after(index, frame.seconds, start):
            return [last, (index, frame)] if last else [(index, frame)]
        if index == start or not start:
            return [(index, frame)]
        last = index, frame
    if last is None:
        raise InputError(f"{name} is damaged: no frame can be decoded near {describe(start)}.")
    if isinstance(start, timedelta) and is_after(0, last[1].seconds + 1 / fps, start):
        return [last]  # which is still on screen then
    raise InputError(
        f"{name} does not reach {describe(start)}: it has frames 0 to {last[0]},"
        f" the last at {last[1].seconds:.2f} s."
    )
