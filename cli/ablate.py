"""Rerun the paper's ablations over several seeds, into one table of means and deviations.

The variants learn from the first movie: full, no-grouping, no-forward-backward, no-incremental,
proposal-nms, random-weights and grey. Each further movie adds a row of the full method. Runs share
the store, so the same command resumes. With --recipe traca, the variants are TRACA's studies.
"""

import argparse
from typing import Any

from ultracker.cli import options, pipeline


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("movie", nargs="+", metavar="MOVIE", help="a video, or a folder of them")
    parser.add_argument("--eval", required=True, metavar="DATASET", help="what to score on")
    parser.add_argument("--recipe", default="paper", help="default: paper")
    parser.add_argument("--seeds", type=int, default=5, metavar="N", help="how many (default: 5)")
    parser.add_argument("--first-seed", type=int, default=0, metavar="N", help="default: 0")
    parser.add_argument(
        "--variants", type=lambda text: text.split(","), metavar="A,B", help="default: all"
    )
    parser.add_argument(
        "--benchmark",
        action="append",
        metavar="DATASET",
        help="for traca: more contexts to compare",
    )
    pipeline.add_options(parser)


def run(args: argparse.Namespace) -> None:
    from ultracker.flows.request import Request
    from ultracker.flows.variants import plan_rows

    common: dict[str, Any] = {
        name: getattr(args, name)
        for name in ("movie", "eval", "recipe", "effort", "store", "device", "dask")
    } | {"set": dict(args.set)}
    studies = {"variants": args.variants, "benchmarks": args.benchmark}
    plan_rows(Request(**common), **studies)  # a mistake should not wait for a server to start
    with pipeline.running_flows(args.store, own_prefect=args.own_prefect):
        from ultracker.flows.ablate import ablate

        summary = ablate(**common, seeds=args.seeds, first_seed=args.first_seed, **studies)
    if args.json:
        options.print_json(summary)
    else:
        print(summary["table"])
