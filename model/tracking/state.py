"""Working on a whole state: nested named tuples of tensors, each with one row a target."""

from collections.abc import Callable, Iterator
from typing import Any

from torch import Tensor


def leaves(state: Any) -> Iterator[Tensor]:
    """Every tensor of a state, in a fixed order."""
    if isinstance(state, Tensor):
        yield state
    else:
        for part in state:
            yield from leaves(part)


def map_state[State](function: Callable[..., Tensor], *states: State) -> State:
    """The state whose every tensor is `function` of those in the same place in `states`."""
    first: Any = states[0]
    if isinstance(first, Tensor):
        return function(*states)  # type: ignore[return-value]
    parts = zip(*states, strict=True)
    return first._make(map_state(function, *each) for each in parts)  # type: ignore[no-any-return]


def select[State](chosen: Tensor, new: State, old: State) -> State:
    """`new` for the targets in an (N,) mask, and `old` for the others."""
    return map_state(lambda a, b: a if a is b else a.where(per_target(chosen, a), b), new, old)


def per_target(values: Tensor, like: Tensor) -> Tensor:
    """(N,) values, shaped to broadcast over the rows of `like`."""
    return values.view(-1, *[1] * (like.dim() - 1))
