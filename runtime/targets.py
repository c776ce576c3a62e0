"""The calls of a tracker, whatever engine runs it: pictures and plain numbers in, results out."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from math import isfinite
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ultracker.runtime.engine import Engine, Result
from ultracker.runtime.errors import InputError
from ultracker.runtime.inputs import Picture, as_box, as_image
from ultracker.runtime.levels import Levels
from ultracker.runtime.rivals import on_one_object, rivals_of


@dataclass
class _Target:
    last: Result
    id: int = -1
    kin: int = -1
    """The id of the first target that was put on the same object."""
    levels: Levels | None = None
    """How its deep frames become 8-bit ones; fitted to the first."""


class ManyTargets:
    """Tracks several targets at once.

    Wherever `frames` is asked for, give one frame that shows every target, or a list with one frame
    for each. Frames and boxes are as `Tracker.init` takes them.
    """

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._targets: list[_Target] = []
        self._new_ids = count()

    def __len__(self) -> int:
        return len(self._targets)

    @property
    def ids(self) -> list[int]:
        """Each target's id, in the order of `update`'s results. It stays while others go."""
        return [target.id for target in self._targets]

    def init(
        self, frames: Any, boxes: Sequence[ArrayLike] | ArrayLike, *, bgr: bool = False
    ) -> None:
        """Start on new targets, with ids from 0, and forget any others.

        Args:
            frames: Where the targets are first seen.
            boxes: One `(x, y, w, h)` for each target.
            bgr: Whether the frames' channels are in OpenCV's order.
        """
        listed: list[Any] = list(boxes)  # type: ignore[arg-type]
        if not listed:
            raise InputError("There is no box to track.")
        targets, pictures = _first_sight(frames, listed, bgr)
        self._engine.keep([])
        self._targets, self._new_ids = [], count()
        self._append(targets, pictures)

    def add(self, frame: Any, box: ArrayLike, *, bgr: bool = False) -> int:
        """Start on one more target, and return its id.

        Args:
            frame: The frame that the other targets were last updated on.
            box: The new target's `(x, y, w, h)` in it.
            bgr: Whether the frame's channels are in OpenCV's order.
        """
        self._append(*_first_sight([frame], [box], bgr))
        return self._targets[-1].id

    def remove(self, id: int) -> None:
        """Stop tracking a target.

        Args:
            id: As `add` returned it, or as `ids` lists it.
        """
        if id not in self.ids:
            raise InputError(f"There is no target with the id {id!r}: the ids are {self.ids}.")
        self.keep([index for index, other in enumerate(self.ids) if other != id])

    def update(self, frames: Any, *, bgr: bool = False) -> list[Result]:
        """Find every target in its next frame. The results are in the order of `ids`.

        Args:
            frames: The next frame. If its size changes, boxes are in the new size's pixels.
            bgr: Whether the frames' channels are in OpenCV's order.
        """
        if not self._targets:
            return []
        targets, images = self._targets, _images(frames, len(self))
        rivals = rivals_of(
            [t.last for t in targets], list(map(id, images)), [t.kin for t in targets]
        )
        results = self._engine.step(_pictures(images, targets, bgr), rivals)
        for target, result in zip(targets, results, strict=True):
            sound = isfinite(sum(result.box) + result.confidence)  # extreme weights can overflow
            target.last = result if sound else Result(target.last.box, 0.0, True)
        return [target.last for target in targets]

    def restart(self, index: int, frame: Any, box: ArrayLike, *, bgr: bool = False) -> None:
        """Start one target afresh under its id, leaving the others as they are.

        Args:
            index: Its place in `ids`.
            frame: The frame that the other targets were last updated on.
            box: Its `(x, y, w, h)` in that frame.
            bgr: Whether the frame's channels are in OpenCV's order.
        """
        index = self._checked(index)
        [target], [picture] = _first_sight([frame], [box], bgr)
        self._engine.restart(index, picture, target.last.box)
        target.id, self._targets[index] = self._targets[index].id, target
        self._find_kin(target)

    def keep(self, indices: Sequence[int]) -> None:
        """Drop all the other targets.

        Args:
            indices: Places in `ids`, in the order that the targets are to have.
        """
        places = [self._checked(index) for index in indices]
        if len(set(places)) < len(places):
            raise InputError(f"The indices {places} name a target twice.")
        self._engine.keep(places)
        self._targets = [self._targets[place] for place in places]

    def _append(self, targets: list[_Target], pictures: list[Picture]) -> None:
        self._engine.add(pictures, [target.last.box for target in targets])
        for target in targets:
            target.id = next(self._new_ids)
            self._find_kin(target)
            self._targets.append(target)

    def _find_kin(self, target: _Target) -> None:
        others = (other for other in self._targets if other is not target and not other.last.lost)
        same = (other.kin for other in others if on_one_object(other.last.box, target.last.box))
        target.kin = next(same, target.id)

    def _checked(self, index: int) -> int:
        if not isinstance(index, Integral) or not -len(self) <= index < len(self):
            raise InputError(f"There is no target at index {index!r}: there are {len(self)}.")
        return int(index) % len(self)


class OneTarget:
    """Tracks one target."""

    def __init__(self, engine: Engine) -> None:
        self._targets = ManyTargets(engine)

    def init(self, frame: Any, box: ArrayLike, *, bgr: bool = False) -> None:
        """Start on a target, forgetting any other.

        Args:
            frame: A PIL image, or an RGB, RGBA or grey array of shape (H, W, C) or (H, W). Values
                deeper than `uint8` are mapped to 8 bits, by the range of this first frame.
            box: `(x, y, w, h)`: the target's left, top, width and height, in pixels from the
                frame's top left corner at (0, 0). Fractions are kept.
            bgr: Whether the frame's channels are in OpenCV's order.
        """
        self._targets.init([frame], [box], bgr=bgr)

    def update(self, frame: Any, *, bgr: bool = False) -> Result:
        """Find the target in the next frame.

        Args:
            frame: As for `init`. If its size changes, the box is in the new size's pixels.
            bgr: Whether the frame's channels are in OpenCV's order.
        """
        if not self._targets:
            raise InputError("The tracker has no target: call init(frame, box) first.")
        return self._targets.update([frame], bgr=bgr)[0]


def _first_sight(
    frames: Any, boxes: Sequence[ArrayLike], bgr: bool
) -> tuple[list[_Target], list[Picture]]:
    """Targets that have no id yet, and their pictures."""
    images = _images(frames, len(boxes))
    targets = [
        _Target(Result(as_box(*each), 1.0, False)) for each in zip(boxes, images, strict=True)
    ]
    return targets, _pictures(images, targets, bgr)


def _images(frames: Any, targets: int) -> list[NDArray[Any]]:
    """An image for each target. Targets in one frame share one array."""
    if not isinstance(frames, list | tuple):
        return [as_image(frames)] * targets
    if len(frames) != targets:
        raise InputError(f"Got {len(frames)} frames for {targets} targets: give one, or one each.")
    distinct = {id(frame): frame for frame in frames}
    images = {key: as_image(frame) for key, frame in distinct.items()}
    return [images[id(frame)] for frame in frames]


def _pictures(images: list[NDArray[Any]], targets: list[_Target], bgr: bool) -> list[Picture]:
    """An 8-bit picture for each target. Targets with one image and one mapping share one."""
    fitted: dict[int, Levels] = {}
    made: dict[tuple[int, Levels | None], Picture] = {}
    for image, target in zip(images, targets, strict=True):
        if target.levels is None and image.dtype != np.uint8:
            target.levels = fitted[id(image)] = fitted.get(id(image)) or Levels.fit(image)
        if (key := (id(image), target.levels)) not in made:
            made[key] = Picture.of(target.levels(image) if target.levels else image, bgr=bgr)
    return [made[id(image), target.levels] for image, target in zip(images, targets, strict=True)]
