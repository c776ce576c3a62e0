"""What `evaluate` and `score` share: their options, and how a report is shown."""

import argparse
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ultracker.cli import options

if TYPE_CHECKING:
    from ultracker.evaluation.report import Report


def add_options(parser: argparse.ArgumentParser, *, writes: str) -> None:
    parser.add_argument(
        "--protocol",
        choices=("otb", "vot", "long"),
        default="otb",
        help="otb: one pass, for AUC and precision (default); vot: with restarts, for EAO;"
        " long: one pass in which the target may be absent, for F",
    )
    parser.add_argument(
        "--only",
        type=lambda text: text.split(","),
        action="extend",
        default=[],
        metavar="NAMES",
        help="targets, with commas; a file of names; or otb2013, otb2015, tuning or held_out",
    )
    parser.add_argument(
        "--eao-lengths",
        type=int,
        nargs=2,
        metavar=("LOW", "HIGH"),
        help="the lengths that EAO averages over (default: those of the data set's year)",
    )
    parser.add_argument("--out", type=Path, metavar="DIR", help=f"write {writes} here")
    options.add_force(parser)
    options.add_json(parser)


def show(reports: Sequence[Report], *, as_json: bool) -> None:
    from ultracker.evaluation.comparison import compare, difference

    if as_json:
        options.print_json(compare(reports))
    else:
        first, *others = reports
        differences = (_difference_text(other.name, difference(first, other)) for other in others)
        print(*map(_text, reports), *differences, sep="\n\n")


def _text(report: Report) -> str:
    from ultracker.evaluation.scores import METRICS, shown

    summary, metrics = report.summary(), list(report.overall)

    def row(label: str, scores: Mapping[str, Any]) -> list[str]:
        return [label, *(shown(name, scores[name]) if name in scores else "" for name in metrics)]

    table = [[report.name, *(METRICS[name][0] for name in metrics)]]
    table += [row(scores["name"], scores) for scores in report.rows]
    table += [row(f"{name} ({s['targets']})", s) for name, s in summary["subsets"].items()]
    table += [row(f"overall ({summary['targets']})", summary)]
    if intervals := summary["intervals"]:
        spans = ("-".join(shown(name, end) for end in intervals.get(name, ())) for name in metrics)
        table += [["95% interval", *spans]]
    first, *widths = (max(map(len, column)) for column in zip(*table, strict=True))
    lines = [
        "  ".join([label.ljust(first), *map(str.rjust, cells, widths, strict=True)]).rstrip()
        for label, *cells in table
    ]
    if "eao_lengths" in summary:
        low, high = summary["eao_lengths"]
        short = ", which no sequence reaches" if summary["eao"] is None else ""
        lines += [f"EAO averages over lengths {low} to {high}{short}."]
    if lost := summary.get("lost"):
        precision, recall = (shown("precision", lost[name]) for name in ("precision", "recall"))
        lines += [
            f"Lost flag: precision {precision}, recall {recall} ({lost['flagged_frames']} frames"
            f" flagged, {lost['zero_overlap_frames']} with no overlap)."
        ]
    return "\n".join(lines)


def _difference_text(name: str, difference: Mapping[str, Any]) -> str:
    from ultracker.evaluation.scores import METRICS, shown

    def scores(values: Mapping[str, Any]) -> dict[str, str]:
        return {
            metric: f"{label} {shown(metric, values[metric], signed=True)}"
            for metric, (label, _) in METRICS.items()
            if metric in values
        }

    lines = [f"Paired difference, {name} minus {difference['against']}:"]
    for metric, text in scores(difference).items():
        ends = [shown(metric, end, signed=True) for end in difference["intervals"].get(metric, ())]
        lines += [f"  {text}, 95% interval {' to '.join(ends)}" if ends else f"  {text}"]
    if moves := difference["moved_most"]:
        lines += ["Moved most:"]
        lines += [f"  {move['name']}: {', '.join(scores(move).values())}" for move in moves]
    return "\n".join(lines)
