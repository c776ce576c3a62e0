"""The shortcut part: which frames may do without the head, the learning and the search.

While a target is sure and steady, the head would only repeat itself and the filter has little to
learn, so both wait a few frames, as in ECO's sparse updates (Danelljan et al., CVPR 2017). The wait
grows by a frame each time that the head does repeat itself, and starts from nothing when it does
not. A target that has long been searched for in one shot is searched for less often.
"""

from typing import NamedTuple, Self

import torch
from torch import Tensor

from ultracker.model.tracking.verdict import Verdict

_LEAST_ANSWER = 0.9  # of the filter's response in the last full step
_SAME_OFFSET = 0.05  # of a side
_PATIENCE = 60  # searches in vain, for each frame that is then left out between two


class ShortcutState(NamedTuple):
    left: Tensor
    """(N,) frames that may still take the shortcut."""
    taken: Tensor
    """(N,) frames that have, since the last full step."""
    least_answer: Tensor
    """(N,) the filter's response that a shortcut needs."""
    drawn: Tensor
    """(N, 4) offsets from the filter's box to the reported one, as the head last gave them."""
    followed: Tensor
    """The same, to the box that the filter goes on from."""
    repeats: Tensor
    """(N,) full steps in a row in which the head has repeated itself."""
    in_vain: Tensor
    """(N,) searches since the target was lost, or since the last cut."""

    def onward(self) -> Self:
        """After a shortcut."""
        return self._replace(left=self.left - 1, taken=self.taken + 1)

    def stands_for(self, answer: Tensor) -> Tensor:
        """(N,) frames that a full step learns for: those skipped too, unless things changed."""
        return 1 + self.taken * (answer > self.least_answer)


class Shortcut:
    def __init__(self, most_frames: int, device: torch.device) -> None:
        self.most_frames = most_frames
        self.growth = torch.tensor([0.0, 0, 1, 1], device=device)

    def start(self, boxes: Tensor) -> ShortcutState:
        zeros, offsets = torch.zeros_like(boxes[:, 0]), torch.zeros_like(boxes)
        return ShortcutState(zeros, zeros, zeros, offsets, offsets, zeros, zeros)

    def is_open(self, state: ShortcutState, answer: Tensor, lost: Tensor, cut: Tensor) -> Tensor:
        """(N,) flags, given the filter's (N,) response in this frame."""
        return (state.left > 0) & (lost | (answer > state.least_answer)) & ~cut

    def after_full_step(
        self,
        state: ShortcutState,
        verdict: Verdict,
        offsets: tuple[Tensor, Tensor],
        answer: Tensor,
        cut: Tensor,
    ) -> ShortcutState:
        """Given its `drawn` and `followed` offsets, and the filter's (N,) response."""
        drawn, followed = offsets
        same = (drawn - state.drawn).abs().amax(1) < _SAME_OFFSET
        repeats = (state.repeats + 1) * (same & (verdict.doubted == 0))
        in_vain = (state.in_vain + 1) * (verdict.lost & ~cut)
        left = (
            (in_vain / _PATIENCE).floor().where(verdict.lost, repeats).clamp(max=self.most_frames)
        )
        grown = followed * self.growth  # which the filter's box has taken on already
        return ShortcutState(
            left,
            torch.zeros_like(left),
            _LEAST_ANSWER * answer,
            drawn - grown,
            followed - grown,
            repeats,
            in_vain,
        )
