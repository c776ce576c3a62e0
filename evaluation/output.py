"""The folder that `--out` names: result files, tables and plots."""

import csv
import io
import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ultracker.evaluation import datasets, results
from ultracker.evaluation.comparison import compare
from ultracker.evaluation.plots import plot
from ultracker.evaluation.scores import shown
from ultracker.evaluation.targets import Target
from ultracker.media.files import atomic_output, check_output
from ultracker.model.errors import InputError

if TYPE_CHECKING:
    from ultracker.evaluation.report import Report

SUMMARY, TABLE = Path("summary.json"), Path(datasets.SCORES_TABLE)
PLOTS = {"otb": ("success", "precision"), "vot": ("eao",), "long": ()}

Contents = dict[Path, str | bytes]


def check_folder(folder: Path, targets: Sequence[Target], protocol: str, *, force: bool) -> None:
    """Refuse, before any tracking, a folder that `save_run` would refuse."""
    names = [name for target in targets for name in results.paths(target, protocol)]
    names += [SUMMARY, TABLE, *(Path(f"{name}.png") for name in PLOTS[protocol])]
    _check(folder, names, targets, force=force)


def save_run(report: Report, folder: Path, *, force: bool) -> None:
    """Write one tracker's result files, tables and plots."""
    contents: Contents = {}
    for target, repeats in zip(report.targets, report.runs, strict=True):
        contents.update(results.texts(target, repeats[0], report.scores.protocol))
    _write(folder, contents | _overview([report]), report.targets, force=force)


def save_comparison(
    reports: Sequence[Report], folder: Path, *, force: bool, inputs: Iterable[Path] = ()
) -> None:
    """Write the tables and plots of one or more trackers, over none of `inputs`."""
    _write(folder, _overview(reports), reports[0].targets, force=force, inputs=inputs)


def _overview(reports: Sequence[Report]) -> Contents:
    rows = [{"tracker": report.name} | row for report in reports for row in report.rows]
    contents: Contents = {SUMMARY: json.dumps(compare(reports), indent=2) + "\n", TABLE: _csv(rows)}
    for curves in zip(*(report.scores.curves() for report in reports), strict=True):
        metric = curves[0].metric
        ranked = sorted(
            zip(reports, curves, strict=True), key=lambda p: -(p[0].overall[metric] or 0)
        )
        labelled = [(f"{r.name} [{shown(metric, r.overall[metric])}]", c) for r, c in ranked]
        contents[Path(f"{curves[0].name}.png")] = plot(labelled)
    return contents


def _csv(rows: Sequence[Mapping[str, Any]]) -> str:
    def as_text(cell: Any) -> Any:
        runs_as_formula = isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r"))
        return f"'{cell}" if runs_as_formula else cell

    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerows([list(rows[0]), *([as_text(cell) for cell in row.values()] for row in rows)])
    return text.getvalue()


def _check(
    folder: Path,
    names: Collection[Path],
    targets: Sequence[Target],
    *,
    force: bool,
    inputs: Iterable[Path] = (),
) -> None:
    # A benchmark has a million frames, and only a file of the same name can be at risk.
    by_name: dict[str, list[Path]] = {}
    for path in (*inputs, *datasets.files(targets)):
        by_name.setdefault(path.name.lower(), []).append(path)
    for name in names:
        spellings = {name.name.lower(), (folder / name).resolve().name.lower()}  # it may be a link
        at_risk = [path for spelling in spellings for path in by_name.get(spelling, ())]
        check_output(folder / name, force=force, inputs=at_risk)
    if strays := datasets.would_join(targets, (folder / name for name in names)):
        raise InputError(
            f"{datasets.listed(strays)} would be taken for part of the data set from then on."
            f" Give the output a folder of its own, such as {folder / 'results'}."
        )


def _write(
    folder: Path,
    contents: Contents,
    targets: Sequence[Target],
    *,
    force: bool,
    inputs: Iterable[Path] = (),
) -> None:
    _check(folder, contents, targets, force=force, inputs=inputs)
    for name, content in contents.items():
        with atomic_output(folder / name, force=force) as partial:
            partial.write_bytes(
                content.encode(errors="replace") if isinstance(content, str) else content
            )
