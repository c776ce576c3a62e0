"""The rows of an ablation: a method's variants on one film, and the whole method on others."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ultracker.flows.request import Request
from ultracker.model.errors import InputError

FULL = "full"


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
    known = base.method.variants
    if unknown := [name for name in variants or () if name not in known]:
        raise InputError(f"There is no variant {unknown[0]!r}: choose from {', '.join(known)}.")
    if benchmarks and not base.method.study:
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
