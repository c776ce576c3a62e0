"""Score the result files of one or more trackers against the truth.

RESULTS is a CSV from `track`, a box file, or a folder of them as `evaluate`, got10k or vot-toolkit
write it. TRUTH is a box file, a folder of them, or a data set.
"""

import argparse
from pathlib import Path

from ultracker.cli import options, scoring


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "results",
        type=Path,
        nargs="+",
        metavar="RESULTS",
        help="give several to compare each with the first",
    )
    parser.add_argument("truth", type=Path, metavar="TRUTH", help="the labels")
    parser.add_argument(
        "--target", type=int, metavar="N", help="the one to score, of a CSV with several targets"
    )
    scoring.add_options(parser, writes="tables and plots")


def run(args: argparse.Namespace) -> None:
    from ultracker.evaluation.output import save_comparison
    from ultracker.evaluation.score import score

    names = [path.resolve().name for path in args.results]
    reports = [
        score(
            path,
            args.truth,
            protocol=args.protocol,
            name=name if names.count(name) == 1 else str(path),
            only=args.only,
            target=args.target,
            eao_lengths=args.eao_lengths,
        )
        for path, name in zip(args.results, names, strict=True)
    ]
    if args.out:
        save_comparison(reports, args.out, force=args.force, inputs=args.results)
        options.say(f"Wrote the tables and plots to {args.out}.")
    scoring.show(reports, as_json=args.json)
