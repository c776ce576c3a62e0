"""The rows of the paper's Table 1, each a change of settings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ultracker.flows.request import Request
from ultracker.model.errors import InputError


@dataclass(frozen=True)
class Variant:
    changes: Mapping[str, Any]
    published: str = ""  # the paper's AUC on OTB-2015: mean (deviation) over five seeds


FULL = "full"
VARIANTS = {
    FULL: Variant({}, "57.45 (0.64)"),
    "no-grouping": Variant({"shots.group": False}, "51.92 (3.67)"),
    "no-forward-backward": Variant({"mining.forward_backward": False}, "55.31 (1.64)"),
    "no-incremental": Variant({"mining.incremental": False}, "56.22 (0.79)"),
    "proposal-nms": Variant({"proposals.overlap": 0.3}, "56.14 (1.44)"),
    "random-weights": Variant(
        {"training.steps": 0, "schedule.rounds": 1, "mining.forward_backward": False},
        "46.73 (1.03)",
    ),
    "grey": Variant({"decode.grey": True}, "55.34 (1.04)"),
}


@dataclass(frozen=True)
class Row:
    """One variant on one film, to be trained once for each seed."""

    variant: str
    request: Request
    published: str = ""


def plan_rows(base: Request, variants: Sequence[str] | None) -> list[Row]:
    """The variants on the first movie (Table 1), then the full method on each other (Table 2)."""
    if unknown := [name for name in variants or () if name not in VARIANTS]:
        raise InputError(f"There is no variant {unknown[0]!r}: choose from {', '.join(VARIANTS)}.")
    first, *others = base.movie
    rows = [
        Row(name, replace(base, movie=[first], set={**base.set, **each.changes}), each.published)
        for name, each in VARIANTS.items()
        if not variants or name in variants
    ]
    rows += [Row(FULL, replace(base, movie=[movie])) for movie in others]
    for row in rows:
        row.request.check()
    return rows
