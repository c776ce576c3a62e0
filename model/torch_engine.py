"""Running a tracking loop in torch: eagerly on a CPU, and as CUDA graphs on a GPU."""

from collections.abc import Generator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ultracker.model.core.allocator import reuse_freed_memory
from ultracker.model.core.cuda_graph import CudaGraphStep
from ultracker.model.core.devices import own_torch_settings, threads_for
from ultracker.model.core.frames import Frames, Image, pixel_rows
from ultracker.model.tracking.resizing import SizedLoop, SizedState
from ultracker.model.tracking.state import leaves, map_state
from ultracker.model.weights import Weights
from ultracker.runtime.engine import Result
from ultracker.runtime.inputs import Box, Picture


class TorchEngine:
    """All targets' states are rows of one batched state, which each step overwrites."""

    def __init__(self, weights: Weights, device: torch.device) -> None:
        reuse_freed_memory()
        self.device = device
        with own_torch_settings():
            loop = weights.method.loop(weights.network(), weights.tracker, device)
        self._loop = SizedLoop(loop)
        self._batches, self._target_bytes = loop.batches, loop.target_bytes
        self._state: SizedState | None = None
        self._layout: object = None
        self._searching = False

    def add(self, pictures: Sequence[Picture], boxes: Sequence[Box]) -> None:
        with self._working(len(boxes)):
            parts = [self._state] if self._state else []
            self._state = map_state(_joined, *parts, *self._start(pictures, boxes))
        self._layout = None

    def restart(self, index: int, picture: Picture, box: Box) -> None:
        with self._working(1):
            [fresh] = self._start([picture], [box])
            for rows, new in zip(leaves(self._state), leaves(fresh), strict=True):
                rows[index] = new[0]

    def keep(self, indices: Sequence[int]) -> None:
        with self._working(1):
            state = self._state if indices else None
            self._state = state and map_state(lambda rows: rows[list(indices)], state)
        self._layout = None

    def step(self, pictures: Sequence[Picture], rivals: NDArray[np.float32]) -> list[Result]:
        with self._working(len(pictures)):
            self._load(pictures, rivals)
            graph = self._graphs[self._searching]
            graph(self._step)
            graph.wait()
        rows = self._answers.tolist()
        self._searching = any(wants_search for *_, wants_search in rows)
        return [Result((x, y, w, h), sure, bool(lost)) for x, y, w, h, sure, lost, _ in rows]

    @contextmanager
    def _working(self, targets: int) -> Generator[None]:
        with (
            own_torch_settings(),
            torch.inference_mode(),
            threads_for(targets * self._target_bytes),
        ):
            yield

    def _start(self, pictures: Sequence[Picture], boxes: Sequence[Box]) -> list[SizedState]:
        images, owners = _distinct(pictures)
        frames = Frames.pack(images, self.device)[torch.tensor(owners)]
        first = torch.tensor(boxes, device=self.device)
        return self._batches.map(
            lambda rows: self._loop.start(frames[rows], first[rows]), len(first)
        )

    def _load(self, pictures: Sequence[Picture], rivals: NDArray[np.float32]) -> None:
        """A recorded step is tied to its buffers, which only a new layout of frames replaces."""
        images, owners = _distinct(pictures)
        layout = [image.shape for image in images], owners
        if layout != self._layout:
            self._layout = layout
            self._frames = Frames.pack(images, self.device)[torch.tensor(owners)]
            self._answers = torch.empty(len(owners), 7, pin_memory=self.device.type == "cuda")
            self._rivals = torch.empty(rivals.shape, device=self.device)
            self._graphs = {searching: CudaGraphStep(self.device) for searching in (False, True)}
        self._rivals.copy_(torch.from_numpy(rivals))
        if self.device.type == "cpu" and len(images) == 1:
            self._frames = replace(self._frames, pixels=pixel_rows(images[0]))
        else:
            self._frames.fill(images)

    def _step(self) -> None:
        self._batches.map(self._step_rows, len(self._answers))

    def _step_rows(self, rows: slice) -> None:
        assert self._state is not None
        old = map_state(lambda tensor: tensor[rows], self._state)
        scene = self._frames[rows], self._rivals[rows]
        state = self._loop.search_frame(old, *scene) if self._searching else old
        new, estimate = self._loop.step(state, *scene)
        answers = torch.column_stack([each.float() for each in estimate])
        self._answers[rows].copy_(answers, non_blocking=True)
        _overwrite(old, new)


def _joined(*parts: Tensor) -> Tensor:
    return torch.cat(parts)


def _overwrite(old: SizedState, new: SizedState) -> None:
    """Copy in place. A new tensor that is part of an old one is first set aside."""
    changed = [(a, b) for a, b in zip(leaves(old), leaves(new), strict=True) if a is not b]
    homes = {a.untyped_storage().data_ptr() for a, _ in changed}
    values = [b.clone() if b.untyped_storage().data_ptr() in homes else b for _, b in changed]
    for (target, _), value in zip(changed, values, strict=True):
        target.copy_(value)


def _distinct(pictures: Sequence[Picture]) -> tuple[list[Image], list[int]]:
    """The different pictures as RGB, and for each target the index of its own."""
    distinct = {id(picture): picture for picture in pictures}
    places = {key: place for place, key in enumerate(distinct)}
    return [each.rgb() for each in distinct.values()], [places[id(each)] for each in pictures]
