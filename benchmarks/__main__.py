"""Time each stage and interface beside its baseline, with peak memory."""

import argparse
import json
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks import trial
from benchmarks.cases import CASES, GROUPS, SECONDS, Plan, Race
from benchmarks.trial import Figures

SIZES = ("360p", "1080p", "4K")
COLUMNS = ("case", "input", "method", "value", "unit", "speedup", "peak_mb")


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    groups = "; ".join(f"{group} ({', '.join(cases)})" for group, cases in GROUPS.items())
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"{groups}; feature. Default: all")
    parser.add_argument("--quick", action="store_true", help="tiny inputs, to see that it runs")
    parser.add_argument("--device", help="cpu, cuda or cuda:N (default: CUDA when present)")
    parser.add_argument("--cores", type=int, metavar="N", help="hold every method to N cores")
    parser.add_argument("--sizes", nargs="+", choices=SIZES, help="default: all; 360p if quick")
    parser.add_argument("--targets", nargs="+", type=int, metavar="N", help="default: 1 64")
    parser.add_argument("--effort", help="of train and feature (default: standard; smoke if quick)")
    parser.add_argument("--film", type=Path, help="the film to scale and loop (default: rendered)")
    parser.add_argument(
        "--clips",
        nargs="+",
        type=Path,
        default=[],
        metavar="DATASET",
        help="for peers (default: rendered)",
    )
    parser.add_argument("--peers", type=Path, metavar="DIR", help="TrackerNano's and Vit's weights")
    parser.add_argument("--no-baselines", action="store_true", help="time only this project")
    parser.add_argument("--work", type=Path, default=Path("build/benchmarks"), help="keeps inputs")
    parser.add_argument("--out", type=Path, metavar="FILE.json", help="default: WORK/results.json")
    args = parser.parse_args()
    if unknown := [name for name in args.cases if name not in CASES and name not in GROUPS]:
        parser.error(f"no case {unknown[0]!r}: choose from {', '.join([*GROUPS, *CASES])}")
    if min(args.targets or [1]) < 1 or (args.cores is not None and args.cores < 1):
        parser.error("--targets and --cores need numbers from 1")
    if args.film and not args.film.is_file():
        parser.error(f"there is no film at {args.film}")
    return args


def run_race(race: Race, args: argparse.Namespace) -> Iterator[Figures]:
    """A row for each method, the baseline first."""
    arguments, made = dict(race.arguments), Figures(value=None)
    work, source = str(args.work.resolve()), args.film and str(args.film.resolve())
    if race.film:
        film = {"work": work, "source": source, "size": race.film[0], "seconds": race.film[1]}
        made = trial.run("inputs.film", film)
        arguments["film"] = made.get("value")
    if race.dataset:
        clips = {"work": work, "count": race.dataset[0], "frames": race.dataset[1]}
        made = trial.run("inputs.dataset", clips)
        arguments["clips"] = [made.get("value")]
    base = None
    for method in filter(None, (None if args.no_baselines else race.baseline, *race.methods)):
        row = {"input": race.input, "method": method, "unit": race.unit}
        figures = (
            trial.run(race.function, arguments | {"method": method}) if "value" in made else made
        )
        if method == race.baseline:
            base = figures.get("value")
        elif base and (value := figures.get("value")):
            figures["speedup"] = base / value if race.unit == SECONDS else value / base
        yield row | figures


def table_row(row: Figures) -> str:
    def shown(value: object) -> str:
        if not isinstance(value, float):
            return str(value)
        return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"

    cells = [shown(row.get(column, "")) for column in COLUMNS]
    notes = ", ".join(f"{key}: {shown(value)}" for key, value in row.items() if key not in COLUMNS)
    cells[3] = cells[3] or "not measured"
    widths = (12, 34, 16, 8, 15, 7, 7)
    return (
        "| "
        + " | ".join([*map(str.ljust, cells, widths, strict=True), " ".join(notes.split())])
        + " |"
    )


def main() -> int:
    args = parse()
    if args.cores:
        trial.use_cores(args.cores)
    found = trial.run("inputs.machine", {"device": args.device})
    if "value" not in found:
        sys.exit(found.get("failed") or found["skipped"])
    machine = found["value"]
    plan = Plan(
        machine["device"],
        args.quick,
        args.sizes or list(SIZES[: 1 if args.quick else None]),
        args.targets or ([1, 4] if args.quick else [1, 64]),
        args.effort or ("smoke" if args.quick else "standard"),
        [str(folder.resolve()) for folder in args.clips],
        args.peers and str(args.peers.resolve()),
    )
    out = args.out or args.work / "results.json"
    for folder in (args.work, out.parent):
        folder.mkdir(parents=True, exist_ok=True)
    print(", ".join(f"{key}: {value}" for key, value in machine.items() if value), end="\n\n")
    print(table_row({name: name for name in COLUMNS}), "|---" * (len(COLUMNS) + 1) + "|", sep="\n")
    rows = []
    for case in (case for name in args.cases or CASES for case in GROUPS.get(name, [name])):
        for race in CASES[case](plan):
            for row in run_race(race, args):
                rows.append({"case": case} | row)
                print(table_row(rows[-1]), flush=True)
                # Written as it grows, so that a run that is stopped keeps its figures.
                report = {"command": sys.argv[1:], "machine": machine, "rows": rows}
                out.write_text(json.dumps(report, indent=2) + "\n")
    return int(any("failed" in row for row in rows))


if __name__ == "__main__":
    sys.exit(main())
