"""The rows of the paper's Table 1, and of TRACA's studies, each a change of settings."""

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
# The studies in TRACA's supplement, whose figures are for OTB-2013, then three of our own.
TRACA_VARIANTS = {
    FULL: Variant({}, "65.2"),
    "layer-0": Variant({"network.layer": 0}, "38.7"),
    "layer-2": Variant({"network.layer": 2}, "43.7"),
    **{f"experts-{count}": Variant({"network.experts": count}) for count in (1, 5, 15, 25)},
    "no-exchange": Variant({"noise.exchange": 0, "noise.corruption": 0.2}, "59.2"),
    "no-corruption": Variant({"noise.exchange": 0.2, "noise.corruption": 0}, "57.8"),
    "dropout": Variant({"noise.exchange": 0, "noise.corruption": 0, "noise.dropout": 0.2}, "58.5"),
    "clean": Variant({"noise.exchange": 0, "noise.corruption": 0}, "56.3"),
    "uncompressed": Variant({"filter.compress": False, "filter.kept_channels": 256}),
    "no-adaptation": Variant({"adaptation.steps": 0}),
    "random-weights": Variant({"base.epochs": 0, "expert.epochs": 0}),
}


@dataclass(frozen=True)
class Row:
    """One variant on one film, to be trained once for each seed."""

    variant: str
    request: Request
    published: str = ""


def plan_rows(
    base: Request, variants: Sequence[str] | None, benchmarks: Sequence[str] | None = None
) -> list[Row]:
    """The variants on the first movie (Table 1), then the full method on each other (Table 2)."""
    known = TRACA_VARIANTS if base.settings.compression else VARIANTS
    if unknown := [name for name in variants or () if name not in known]:
        raise InputError(f"There is no variant {unknown[0]!r}: choose from {', '.join(known)}.")
    if benchmarks and not base.settings.compression:
        raise InputError("--benchmark compares the contexts of traca: add --recipe traca.")
    for benchmark in benchmarks or ():
        replace(base, eval=benchmark).check()
    first, *others = base.movie
    rows = [
        Row(name, replace(base, movie=[first], set={**base.set, **each.changes}), each.published)
        for name, each in known.items()
        if not variants or name in variants
    ]
    rows += [Row(FULL, replace(base, movie=[movie])) for movie in others]
    for row in rows:
        row.request.check()
    return rows
