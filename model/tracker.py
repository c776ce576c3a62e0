"""The trackers that users call: pictures and plain numbers in, results out."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any, Self

import torch
from numpy.typing import ArrayLike

from ultracker.model.devices import pick_device, reuse_freed_memory, threads_for
from ultracker.model.errors import InputError
from ultracker.model.filters import State
from ultracker.model.follower import Follower, PlainFollower
from ultracker.model.frames import Frames, Image, pixel_rows
from ultracker.model.inputs import Box, as_box, as_image
from ultracker.model.plus.follower import PlusFollower
from ultracker.model.replay import Replay
from ultracker.model.traca.follower import TracaFollower
from ultracker.model.weights import Weights

_FOLLOWERS: dict[str, Callable[..., Follower]] = {
    "plain": PlainFollower,
    "regularised": PlusFollower,
    "traca": TracaFollower,
}


@dataclass(frozen=True)
class Result:
    """Where a target is in one frame."""

    box: Box
    confidence: float
    """From 0 to 1: how well the box's content matches what the tracker has learned."""
    lost: bool
    """Whether the confidence is too low for the box to be trusted."""


class _Loadable:
    def __init__(self, weights: Weights, *, device: str | torch.device | None = None) -> None:
        raise NotImplementedError

    @classmethod
    def load(
        cls,
        path: str | PathLike[str] | None = None,
        *,
        device: str | torch.device | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> Self:
        """A tracker from a weights file, or the bundled one, with any `settings` changed."""
        weights = Weights.load(path)
        tracker = weights.tracker.override(settings or {})
        return cls(replace(weights, tracker=tracker), device=device)


class MultiTracker(_Loadable):
    """Tracks several targets in one batched pass.

    Wherever `frames` is asked for, give one picture that shows every target, or a list with one
    picture for each. A picture is an RGB or grey uint8 array, or a PIL image.
    """

    def __init__(self, weights: Weights, *, device: str | torch.device | None = None) -> None:
        reuse_freed_memory()
        self.device = pick_device(device)
        self.settings = weights.tracker
        follower = _FOLLOWERS[weights.tracker.filter.kind]
        self._follower = follower(weights.network(), weights.tracker, self.device)
        self._state: State = {}
        self._layout: object = None

    def __len__(self) -> int:
        return len(self._state["box"]) if self._state else 0

    @torch.inference_mode()
    def init(self, frames: Any, boxes: Sequence[ArrayLike] | ArrayLike) -> None:
        """Start on new targets, forgetting any others."""
        listed: list[Any] = list(boxes)  # type: ignore[arg-type]
        if not listed:
            raise InputError("There is no box to track.")
        self._set_state(self._start(frames, listed))

    @torch.inference_mode()
    def update(self, frames: Any) -> list[Result]:
        """Find every target in its next frame."""
        if not self._state:
            raise InputError("The tracker has no target: call init(frame, box) first.")
        images, owners = _distinct(frames, len(self))
        layout = [image.shape for image in images], owners
        if layout != self._layout:
            # A recorded step is tied to its buffers, which only a new layout replaces.
            self._layout = layout
            self._frames = Frames.pack(images, self.device)[torch.tensor(owners)]
            self._answers = torch.empty(len(self), 5, pin_memory=self.device.type == "cuda")
            self._replay = Replay(self.device)
        if self.device.type == "cpu" and len(images) == 1:
            self._frames = replace(self._frames, pixels=pixel_rows(images[0]))
        else:
            self._frames.fill(images)
        self._replay(self._step)
        self._replay.wait()
        return [
            Result((x, y, w, h), confidence, confidence < self.settings.lost_below)
            for x, y, w, h, confidence in self._answers.tolist()
        ]

    @torch.inference_mode()
    def restart(self, index: int, frame: Any, box: ArrayLike) -> None:
        """Start target `index` afresh, leaving the others as they are."""
        for name, value in self._start(frame, [box]).items():
            self._state[name][index] = value[0]

    @torch.inference_mode()
    def keep(self, indices: Sequence[int]) -> None:
        """Go on with these targets only, in this order."""
        self._set_state({name: value[list(indices)] for name, value in self._state.items()})

    def fitted_threads(self, targets: int) -> AbstractContextManager[None]:
        """Within this, torch uses no more threads than that many targets have work for."""
        return threads_for(targets * self._follower.target_bytes)

    def _set_state(self, state: State) -> None:
        self._state = state
        self._layout = None

    def _start(self, frames: Any, boxes: Sequence[ArrayLike]) -> State:
        images, owners = _distinct(frames, len(boxes))
        checked = [as_box(box, images[owner]) for box, owner in zip(boxes, owners, strict=True)]
        packed = Frames.pack(images, self.device)[torch.tensor(owners)]
        first = torch.tensor(checked, device=self.device)
        parts = [self._follower.start(packed[rows], first[rows]) for rows in self._rows(len(first))]
        return {name: torch.cat([part[name] for part in parts]) for name in parts[0]}

    def _step(self) -> None:
        for rows in self._rows(len(self)):
            state = {name: value[rows] for name, value in self._state.items()}
            for name, value in self._follower.step(state, self._frames[rows]).items():
                if value is not state[name]:
                    state[name].copy_(value)
        answers = torch.cat([self._state["box"], self._state["confidence"][:, None]], 1)
        self._answers.copy_(answers, non_blocking=True)

    def _rows(self, count: int) -> list[slice]:
        size = self._follower.batch
        return [slice(start, start + size) for start in range(0, count, size)]


class Tracker(_Loadable):
    """Tracks one target.

    >>> tracker = Tracker.load()
    >>> tracker.init(first_frame, (x, y, w, h))
    >>> tracker.update(next_frame).box
    """

    def __init__(self, weights: Weights, *, device: str | torch.device | None = None) -> None:
        self._targets = MultiTracker(weights, device=device)

    def init(self, frame: Any, box: ArrayLike) -> None:
        """Start on the target in `box`. A frame is an RGB or grey uint8 array, or a PIL image."""
        self._targets.init([frame], [box])

    def update(self, frame: Any) -> Result:
        """Find the target in the next frame."""
        return self._targets.update([frame])[0]


def _distinct(frames: Any, targets: int) -> tuple[list[Image], list[int]]:
    """The different pictures among `frames`, and for each target the index of its own."""
    if not isinstance(frames, list | tuple):
        return [as_image(frames)], [0] * targets
    if len(frames) != targets:
        raise InputError(f"Got {len(frames)} frames for {targets} targets: give one, or one each.")
    distinct = {id(frame): frame for frame in frames}
    places = {key: place for place, key in enumerate(distinct)}
    return [as_image(frame) for frame in distinct.values()], [places[id(f)] for f in frames]
