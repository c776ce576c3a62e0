"""Finding training pairs: track proposals forward and back, and keep those that return."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from ultracker.model.core.allocator import reuse_freed_memory
from ultracker.model.core.boxes import iou, suppress
from ultracker.model.core.frames import Frames, Image, ReadFrames
from ultracker.model.learning.checkpoint import Checkpoint
from ultracker.model.learning.mining_settings import MiningSettings
from ultracker.model.learning.pairs import Pairs
from ultracker.model.tracking.plain import PlainLoop
from ultracker.model.tracking.settings import PlainTrackerSettings

_PROPOSALS_AT_ONCE = {"cpu": 512, "cuda": 16384}


@dataclass(frozen=True)
class Start:
    """A frame that mining may start from."""

    frame: int
    last: int
    """The last frame of its shot."""
    boxes: NDArray[np.float32]
    """(P, 4) proposals, best first."""


@dataclass(frozen=True)
class FramePair:
    """Two frames of one shot, and the (P, 4) proposals to track from the first, shuffled."""

    first: int
    second: int
    boxes: NDArray[np.float32]


def draw_frame_pairs(
    starts: Sequence[Start],
    settings: MiningSettings,
    *,
    seed: int,
    round_index: int,
    rounds_per_epoch: int | None = None,
) -> list[FramePair]:
    """One round's frame pairs. Successive rounds walk through a shuffle of all the shots.

    With `rounds_per_epoch`, that many rounds visit every shot once, as the paper's epochs do.
    Without, a round has `shots_per_round` turns, and a long shot takes one for every
    `2 * pairs_per_shot` of its start frames.
    """
    usable = sorted((s for s in starts if s.last > s.frame and len(s.boxes)), key=lambda s: s.frame)
    turns = [list(shot) for _, shot in groupby(usable, key=lambda start: start.last)]
    if not turns:
        return []
    if rounds_per_epoch:
        first, stop = (at * len(turns) // rounds_per_epoch for at in (round_index, round_index + 1))
        visits = range(first, max(stop, first + 1))
    else:
        size = 2 * settings.pairs_per_shot
        turns = [shot[at : at + size] for shot in turns for at in range(0, len(shot), size)]
        first = round_index * settings.shots_per_round
        visits = range(first, first + settings.shots_per_round)
    random = np.random.default_rng([seed, round_index, 0])
    pairs = []
    for visit in visits:
        epoch, place = divmod(visit, len(turns))
        turn = turns[np.random.default_rng([seed, epoch, 1]).permutation(len(turns))[place]]
        for index in np.resize(random.permutation(len(turn)), settings.pairs_per_shot):
            start = turn[index]
            gap = random.integers(min(settings.max_gap, start.last - start.frame)) + 1
            boxes = random.permutation(start.boxes)[: settings.proposals]
            pairs.append(FramePair(start.frame, start.frame + int(gap), boxes))
    return sorted(pairs, key=lambda pair: pair.first)


@torch.inference_mode()
def mine(
    checkpoint: Checkpoint,
    frame_pairs: Sequence[FramePair],
    read_frames: ReadFrames,
    settings: MiningSettings,
    *,
    device: torch.device,
    progress: Callable[[int, int], None] | None = None,
) -> Pairs:
    """Track every proposal of `frame_pairs` both ways, and mark the pairs to train on."""
    reuse_freed_memory()
    loop = mining_loop(checkpoint, settings, device)
    at_once = min(256, max(1, _PROPOSALS_AT_ONCE[device.type] // settings.proposals))
    found = []
    for done in range(0, len(frame_pairs), at_once):
        group = frame_pairs[done : done + at_once]
        numbers = sorted({number for pair in group for number in (pair.first, pair.second)})
        images = dict(zip(numbers, read_frames(numbers), strict=True))
        moving = [
            pair
            for pair in group
            if _difference(images[pair.first], images[pair.second]) >= settings.duplicate_below
        ]
        if moving:
            found.append(_mine_group(loop, moving, images, settings, device))
        if progress:
            progress(done + len(group), len(frame_pairs))
    return Pairs.concatenate(found)


def mining_loop(
    checkpoint: Checkpoint, settings: MiningSettings, device: torch.device
) -> PlainLoop:
    tracker = PlainTrackerSettings(
        view=settings.view, filter=settings.filter, pyramid=settings.pyramid
    )
    return PlainLoop(checkpoint.network(), tracker, device)


def _difference(first: Image, second: Image) -> float:
    if first.shape != second.shape:  # the film changes size here, so boxes do not carry over
        return -1.0
    return float(np.abs(first[::8, ::8].astype(np.int16) - second[::8, ::8]).max())


def _mine_group(
    loop: PlainLoop,
    group: Sequence[FramePair],
    images: dict[int, Image],
    settings: MiningSettings,
    device: torch.device,
) -> Pairs:
    counts = [len(pair.boxes) for pair in group]
    numbers = np.repeat([(pair.first, pair.second) for pair in group], counts, 0)
    places = torch.tensor(np.searchsorted(list(images), numbers), device=device)
    frames = Frames.pack(list(images.values()), device)
    first, second = frames[places[:, 0]], frames[places[:, 1]]

    box_a = torch.tensor(np.concatenate([pair.boxes for pair in group]), device=device).float()
    box_b = hop(loop, first, second, box_a)
    box_back = hop(loop, second, first, box_b)
    score = iou(box_a, box_back)
    kept = _select(box_a, score, counts, settings)
    columns = (column.cpu().numpy() for column in (box_a, box_b, box_back, score, kept))
    return Pairs(numbers[:, 0], numbers[:, 1], *columns)


def hop(loop: PlainLoop, source: Frames, target: Frames, boxes: Tensor) -> Tensor:
    """Where (N, 4) boxes in their `source` frames are found in their `target` frames."""

    def locate(rows: slice) -> Tensor:
        return loop.locate(loop.start(source[rows], boxes[rows]), target[rows]).box

    return torch.cat(loop.batches.map(locate, len(boxes)))


def _select(boxes: Tensor, score: Tensor, counts: list[int], settings: MiningSettings) -> Tensor:
    """Which of (N, 4) boxes to keep, given how many belong to each frame pair."""
    places = torch.cat([torch.arange(count) for count in counts]).to(boxes.device)
    if not settings.forward_backward:
        return places < settings.keep  # the proposals come shuffled
    eligible = score.where(score > settings.min_score, -1)
    kept = suppress(
        pad_sequence(list(boxes.split(counts)), batch_first=True),
        pad_sequence(list(eligible.split(counts)), batch_first=True, padding_value=-1),
        overlap=settings.nms_overlap,
        limit=settings.keep,
    )
    return torch.cat([row[:count] for row, count in zip(kept, counts, strict=True)])
