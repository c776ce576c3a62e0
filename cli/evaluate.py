"""Run a tracker over a labelled data set and score it.

DATASET is OTB, VOT, GOT-10k, LaSOT, UAV123, TrackingNet or TC-128 as downloaded, one of their
sequences, or a folder where each NAME.mp4 has a NAME.txt with one row of 1-based x,y,w,h a frame.
"""

import argparse
from pathlib import Path

from ultracker.cli import options, scoring, tracker_options


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("dataset", type=Path, metavar="DATASET", help="the labelled sequences")
    tracker_options.add_weights(parser)
    options.add_device(parser)
    scoring.add_options(parser, writes="result files, tables and plots")


def run(args: argparse.Namespace) -> None:
    from ultracker.evaluation import datasets

    targets = datasets.load(args.dataset, only=args.only)

    from ultracker.evaluation.output import check_folder
    from ultracker.evaluation.run import evaluate

    if args.out:
        check_folder(args.out, targets, args.protocol, force=args.force)
    with options.progress_bar("evaluate") as progress:
        report = evaluate(
            targets,
            lambda: tracker_options.tracker(args),
            protocol=args.protocol,
            device=args.device,
            progress=progress,
            eao_lengths=args.eao_lengths,
        )
    try:  # the files come first, since printing fails once a pipe's reader has gone
        if args.out:
            report.save(args.out, force=args.force)
            options.say(f"Wrote the result files, tables and plots to {args.out}.")
    finally:
        scoring.show([report], as_json=args.json)
