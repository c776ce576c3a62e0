"""Learn a tracker from movies, with no labels.

Finished stages are kept in the store, so the same command resumes a run that was stopped. The
stages are decode, shots, proposals, mine, train, tracks, head, export and evaluate. The paper
recipe has no tracks or head. In place of mine to head, traca has features, base, clusters, experts
and context.
"""

import argparse
from dataclasses import asdict, fields
from typing import TYPE_CHECKING, Any

from ultracker.cli import options, pipeline

if TYPE_CHECKING:
    from ultracker.flows.request import Request


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("movie", nargs="+", metavar="MOVIE", help="a video, or a folder of them")
    parser.add_argument("--recipe", help="paper, plus (default) or traca")
    parser.add_argument("--seed", type=int, metavar="N", help="default: 0")
    parser.add_argument("--eval", metavar="DATASET", help="score the weights on this data set")
    parser.add_argument("--init", metavar="WEIGHTS", help="go on from this file, or from bundled")
    parser.add_argument("--rerun", metavar="STAGE[:ROUND]", help="compute this even if stored")
    parser.add_argument("--until", metavar="STAGE", help="stop after this stage")
    parser.add_argument("--out", metavar="FILE", help="copy the weights here")
    options.add_force(parser)
    parser.add_argument("--show-settings", action="store_true", help="list what --set can change")
    pipeline.add_options(parser)


def run(args: argparse.Namespace) -> None:
    from ultracker.flows.request import Request

    given = {field.name: getattr(args, field.name) for field in fields(Request)}
    given["set"] = dict(args.set)
    request = Request(**{name: value for name, value in given.items() if value is not None})
    if args.show_settings:
        print("\n".join(f"{key}={value}" for key, value in request.settings.flat().items()))
        return
    summary = train(request, own_prefect=args.own_prefect)
    if args.json:
        options.print_json(summary)
    else:
        print(describe(summary))


def train(request: Request, *, own_prefect: bool = False) -> dict[str, Any]:
    request.check()  # a mistake should not wait for a server to start
    options.say(request.describe())
    with pipeline.running_flows(request.store, own_prefect=own_prefect):
        from ultracker.flows.train import train

        summary: dict[str, Any] = train(**asdict(request))
    return summary


def describe(summary: dict[str, Any]) -> str:
    film = f"{summary['frames']:,} frames"
    if "shots" in summary:
        film += f", {summary['shots']:,} shots, {summary['dropped_share']:.1%} of frames dropped"
    lines = {
        "Film": film,
        "Stages": ", ".join(f"{name} {state}" for name, state in summary["stages"].items()),
    }
    if scores := summary.get("rendered"):
        lines["Rendered clips"] = "AUC " + ", ".join(f"{v:.1f} {k}" for k, v in scores.items())
    if verdict := summary.get("verdict"):
        lines["Verdict"] = verdict
    if scores := summary.get("evaluation"):
        lines["Evaluation"] = scores["headline"]
        lines["Results"] = scores["folder"]
    if summary["weights"]:
        lines["Weights"] = summary["weights"]
    if video := summary.get("video"):
        lines["Tracked video"] = video
    return "\n".join(f"{name:<16}{text}" for name, text in lines.items())
