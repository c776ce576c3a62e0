"""The pool of start frames: the only frames that get proposals, and that mining starts from."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ultracker.media.shots import Timeline
from ultracker.model.errors import InputError

Picture = tuple[float, float, float, float]  # left, top, right, bottom, from 0 to 1

_GOLDEN = (5**0.5 - 1) / 2


class StartFrame(NamedTuple):
    """Frame numbers run on from one film to the next."""

    frame: int
    last: int  # the last frame that a pair starting here may reach
    picture: Picture  # the part inside any black bars


def draw_start_frames(timelines: Sequence[Timeline], count: int) -> list[StartFrame]:
    """`count` frames, or all that will do, in order. A larger pool contains every smaller one.

    A shot's share grows with the square root of its length: a long take has more to show than a
    short one, but not in proportion.
    """
    columns = []
    offset = 0
    for film in timelines:
        at = np.flatnonzero(film.moves)
        crowding = np.sqrt(np.bincount(film.shot[at])[film.shot[at]])
        picture = np.stack([film.left, film.top, film.right, film.bottom], 1)[at]
        columns.append((at + offset, film.last[at].astype(np.int64) + offset, crowding, picture))
        offset += len(film.shot)
    frame, last, crowding, picture = (np.concatenate(parts) for parts in zip(*columns, strict=True))
    if not len(frame):
        raise InputError(_why_none(timelines))
    # Multiples of the golden ratio stand in for random numbers, and spread more evenly.
    rank = (np.arange(1, len(frame) + 1) * _GOLDEN % 1) * crowding
    chosen = np.sort(np.argsort(rank, kind="stable")[:count])
    return [StartFrame(int(frame[i]), int(last[i]), tuple(picture[i].tolist())) for i in chosen]


def _why_none(timelines: Sequence[Timeline]) -> str:
    summaries = [film.summary() for film in timelines]
    if any(summary["shots"] for summary in summaries):
        return "Nothing moves in the film: every frame repeats the one before it."
    dropped = sum((Counter(summary["dropped"]) for summary in summaries), Counter[str]())
    # Trims are to blame only if they left nothing.
    reason = max(dropped, key=lambda name: (name not in {"trimmed", "credits"}, dropped[name]))
    count = dropped[reason]
    share = f"{count} of its {dropped.total()} frames"
    return {
        "dark": f"The film is too dark to learn from: {share} are black, or nearly so.",
        "flat": f"The film is too plain to learn from: {share} are one flat colour.",
        "short": f"The film is too short to learn from: {share} are in shots of fewer frames"
        " than shots.min_frames, and no shot is longer.",
    }.get(reason, f"Nothing is left of the film: {share} were dropped as titles or credits.")
