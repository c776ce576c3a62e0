"""Long tracks: proposals that can be followed for many frames, and back to their start."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
import torch

from ultracker.model.core.boxes import iou
from ultracker.model.core.frames import Frames, ReadFrames
from ultracker.model.learning.head_settings import TrackSettings
from ultracker.model.learning.mining import Start, hop
from ultracker.model.learning.pairs import Pairs
from ultracker.model.tracking.plain import PlainLoop

_STARTS_AT_ONCE = 32


@torch.inference_mode()
def long_tracks(
    loop: PlainLoop,
    starts: Sequence[Start],
    read_frames: ReadFrames,
    settings: TrackSettings,
    *,
    random: np.random.Generator,
    device: torch.device,
    progress: Callable[[int, int], None] | None = None,
) -> Pairs:
    """Track proposals through many frames and back, and mark those that return."""
    usable = [start for start in starts if start.last > start.frame and len(start.boxes)]
    drawn = [usable[at] for at in sorted(random.permutation(len(usable))[: settings.starts])]
    found = []
    for done in range(0, len(drawn), _STARTS_AT_ONCE):
        group = drawn[done : done + _STARTS_AT_ONCE]
        boxes = [
            random.permutation(s.boxes[: 4 * settings.per_frame])[: settings.per_frame]
            for s in group
        ]
        ends = [min(s.last, s.frame + int(random.integers(settings.longest)) + 1) for s in group]
        stops = np.linspace([s.frame for s in group], ends, settings.hops + 1).round().astype(int)
        stops = stops.repeat([len(each) for each in boxes], axis=1)
        path = Frames.read(stops, read_frames, device)
        first = there = torch.tensor(np.concatenate(boxes), device=device).float()
        for source, target in pairwise(path):
            there = hop(loop, source, target, there)
        back = there
        for source, target in pairwise(path[::-1]):
            back = hop(loop, source, target, back)
        score = iou(first, back)
        columns = first, there, back, score, score > settings.least_overlap
        found.append(Pairs(stops[0], stops[-1], *(each.cpu().numpy() for each in columns)))
        if progress:
            progress(done + len(group), len(drawn))
    return Pairs.concatenate(found)
