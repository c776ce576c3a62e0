"""Grouping a film's frames into shots, and dropping those that teach nothing."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ultracker.media import thumbnails as measure
from ultracker.media.settings import ShotSettings
from ultracker.media.workers import thread_map

REASONS = ("kept", "trimmed", "credits", "dark", "flat", "short")

_BATCH = 128  # frames measured at once: their floats then stay in the processor's cache
_DARK_LEVEL = 24
_SAME_SCENE = 0.7  # correlation across a flash; stricter than a cut, as it overrules one
_SCROLLING = 0.15  # `rise`; other footage stays near 0
_CREDITS_FROM = 2 / 3  # of the film's length


@dataclass(frozen=True)
class Timeline:
    """One film as columns, with a row for each frame."""

    correlation: np.ndarray  # float32, with the frame before
    shot: np.ndarray  # int32, counted from 0; -1 for a dropped frame
    dropped: np.ndarray  # uint8, an index into REASONS
    last: np.ndarray  # int32, the last frame that a pair starting here may reach
    moves: np.ndarray  # bool: the next frame is of this shot, and neither a copy nor a flash
    left: np.ndarray  # float32, as are the next three: the picture inside any bars, from 0 to 1
    top: np.ndarray
    right: np.ndarray
    bottom: np.ndarray

    def shots(self) -> np.ndarray:
        """(S, 2): the first and the last frame of each shot."""
        kept = np.flatnonzero(self.shot >= 0)
        _, first, count = np.unique(self.shot[kept], return_index=True, return_counts=True)
        return np.stack([kept[first], kept[first] + count - 1], 1)

    def summary(self) -> dict[str, Any]:
        """Counts of frames and shots, and how many frames were dropped for each reason."""
        counts = np.bincount(self.dropped, minlength=len(REASONS)).tolist()
        return {
            "frames": len(self.shot),
            "shots": len(self.shots()),
            "dropped_share": sum(counts[1:]) / len(self.shot),
            "dropped": dict(zip(REASONS[1:], counts[1:], strict=True)),
        }


def analyse(
    thumbnail_chunks: Iterable[np.ndarray], seconds: np.ndarray, settings: ShotSettings
) -> Timeline:
    """Find the shots of one film, from its (n, h, w) thumbnails in order and their (N,) times."""
    lead = settings.flash_frames + 1
    windows = _windows(thumbnail_chunks, lead)
    batches = list(thread_map(lambda window: _measure(window, lead, settings), windows))
    frames = {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}
    cut, flat, flash = frames["cut"], frames["flat"], np.zeros(len(seconds), bool)
    for end in np.flatnonzero(frames["flash"]):
        begin = end - frames["flash"][end]
        if begin > 0:
            flash[begin:end], flat[begin:end], cut[begin : end + 1] = True, False, False

    tests = {
        "dark": flat & frames["dark"],
        "flat": flat,
        "trimmed": _trimmed(seconds, settings),
        "credits": _credits(frames["rise"], seconds, settings),
    }
    dropped = np.select(list(tests.values()), [REASONS.index(name) for name in tests])
    begins = cut | (np.diff(dropped, prepend=-1) != 0)
    run = np.cumsum(begins) - 1
    lengths = np.bincount(run)
    dropped[(dropped == 0) & (lengths[run] < settings.min_frames)] = REASONS.index("short")
    kept = dropped == 0
    last = np.cumsum(lengths)[run] - 1
    leads_on = np.append(~begins[1:] & frames["changed"][1:] & ~flash[1:], False)
    left, top, right, bottom = frames["picture"].T.copy()
    return Timeline(
        correlation=frames["correlation"],
        shot=np.where(kept, np.cumsum(begins & kept) - 1, -1).astype(np.int32),
        dropped=dropped.astype(np.uint8),
        last=np.where(settings.group, last, last[kept].max(initial=0)).astype(np.int32),
        moves=kept & leads_on & ~flash,
        left=left,
        top=top,
        right=right,
        bottom=bottom,
    )


def _windows(chunks: Iterable[np.ndarray], lead: int) -> Iterator[np.ndarray]:
    """Batches of thumbnails, each after the `lead` frames that came before it."""
    before = None
    for chunk in chunks:
        for start in range(0, len(chunk), _BATCH):
            before = chunk[:1].repeat(lead, 0) if before is None else before
            window = np.concatenate([before, chunk[start : start + _BATCH]])
            yield window
            before = window[-lead:]


def _measure(window: np.ndarray, lead: int, settings: ShotSettings) -> dict[str, np.ndarray]:
    """Columns for the frames of `window` after the first `lead`."""
    picture = measure.pictures(window)
    deviation = measure.deviation(window, picture)
    flat = deviation < settings.flat_below

    def correlate(at: np.ndarray, lag: int) -> np.ndarray:
        both = measure.shared(picture[at - lag], picture[at])
        found = measure.correlation(window[at - lag], window[at], both)
        return np.where(flat[at] | flat[at - lag], np.float32(0), found)

    correlation = np.append(np.float32(1), correlate(np.arange(1, len(window)), 1))
    cut = correlation < settings.cut_below
    # A flash is a cut after which the scene comes back. Its length is noted where it has ended.
    flash = np.zeros(len(window), np.int64)
    for length in range(settings.flash_frames, 0, -1):
        after = np.flatnonzero(cut) + length
        after = after[(lead <= after) & (after < len(window))]
        back = after[correlate(after, length + 1) > _SAME_SCENE]
        flash[back] = length

    previous, current = window[lead - 1 : -1], window[lead:]
    height, width = window.shape[1:]
    return {
        "correlation": correlation[lead:],
        "cut": cut[lead:],
        "flash": flash[lead:],
        "flat": flat[lead:],
        "dark": current.max((1, 2)) < _DARK_LEVEL,
        # Compression makes a repeated frame differ by a level or two, and more in busy pictures.
        "changed": measure.change(previous, current) >= np.clip(deviation[lead:] / 8, 2, 4),
        "rise": measure.rise(previous, current),
        "picture": (picture[lead:] / (width, height, width, height)).astype(np.float32),
    }


def _trimmed(seconds: np.ndarray, settings: ShotSettings) -> np.ndarray:
    share = min(1, seconds[-1] / settings.feature_seconds)
    opening = seconds < share * settings.trim_start_seconds
    return np.asarray(opening | (seconds > seconds[-1] - share * settings.trim_end_seconds))


def _credits(rise: np.ndarray, seconds: np.ndarray, settings: ShotSettings) -> np.ndarray:
    """Frames in a long stretch, late in the film, that nearly always scrolls upwards."""
    found = np.zeros(len(seconds) + 1, np.int64)
    if settings.credits_seconds:
        starts = np.flatnonzero(
            (seconds >= _CREDITS_FROM * seconds[-1])
            & (seconds + settings.credits_seconds <= seconds[-1])
        )
        stops = np.searchsorted(seconds, seconds[starts] + settings.credits_seconds)
        scrolled = np.append(0, np.cumsum(rise > _SCROLLING))
        steady = scrolled[stops] - scrolled[starts] >= 0.75 * (stops - starts)
        np.add.at(found, starts[steady], 1)
        np.add.at(found, stops[steady], -1)
    return np.cumsum(found[:-1]) > 0
