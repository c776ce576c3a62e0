"""Pictures of what each stage found. They are stored, so that a cached run shows them too."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ultracker.media.draw import contact_sheet, draw_boxes
from ultracker.media.jpeg import to_jpeg
from ultracker.storage.artifacts import Artifact, Facts
from ultracker.storage.tables import read_table
from ultracker.tasks.files import LOSSES, PAIRS, SHOTS
from ultracker.tasks.footage import Footage
from ultracker.tasks.material import Material
from ultracker.tasks.stage import Job, stage

if TYPE_CHECKING:
    from matplotlib.figure import Figure

GREEN, RED, YELLOW = (60, 230, 90), (255, 50, 50), (255, 220, 0)
MISSED_BELOW = 0.5  # a forward-backward IoU at which the miss is plain to see
BLUE = "#2a6fdb"


@stage("pictures")
def draw_shots(job: Job, *, film: Artifact, shots: Artifact, cut_below: float) -> Facts:
    table = read_table(shots.folder / SHOTS)
    figure = _figure()
    axes = figure.subplots()
    dropped = table["shot"] < 0
    axes.plot(table["correlation"], color=BLUE, linewidth=0.7, label="with the frame before")
    axes.axhline(cut_below, color="crimson", linestyle="--", linewidth=1, label="a cut is below")
    axes.fill_between(np.arange(len(dropped)), -1, 1, dropped, color="0.85", label="dropped")
    axes.set(xlabel="frame", ylabel="correlation", ylim=(-0.5, 1.02), xlim=(0, len(dropped)))
    figure.legend(loc="outside upper right", ncols=3, frameon=False)
    figure.savefig(job.folder / "1-correlation.png")

    kept = np.flatnonzero(~dropped)
    _, first, length = np.unique(table["shot"][kept], return_index=True, return_counts=True)
    if middles := spread_over(kept[first] + length // 2, 24):
        _save_sheet(job.folder / "2-shots.jpg", Footage([film]).read(middles), columns=8)
    return {}


@stage("pictures")
def draw_proposals(job: Job, *, material: Material) -> Facts:
    footage, starts = Footage(material.films), material.starts()
    shown = [starts[index] for index in spread_over(np.arange(len(starts)), 6)]
    images = [draw_boxes(footage.frame(frame), boxes[:12]) for frame, _, boxes in shown]
    _save_sheet(job.folder / "proposals.jpg", images, columns=3)
    return {}


@stage("pictures")
def draw_pairs(job: Job, *, films: list[Artifact], pairs: Artifact) -> Facts:
    """As in the paper's Figure 3: the first frames in one row, and the second ones below."""
    footage, table = Footage(films), read_table(pairs.folder / PAIRS)
    ends = np.stack([table["frame_a"], table["frame_b"]], 1)
    firsts, seconds = [], []
    beside_a_miss = np.isin(table["frame_a"], table["frame_a"][table["score"] < MISSED_BELOW])
    telling = table["kept"] & beside_a_miss
    for row in spread_over(np.flatnonzero(telling if telling.any() else table["kept"]), 3):
        rows = np.flatnonzero((ends == ends[row]).all(1))
        kept = rows[table["kept"][rows]][:3]
        worst = rows[np.argsort(table["score"][rows])][:2]
        rejected = worst[~table["kept"][worst]]
        shown = np.concatenate([kept, rejected])
        colours = [GREEN] * len(kept) + [RED] * len(rejected)
        labels = [str(number + 1) for number in range(len(shown))]
        first, second = footage.read(ends[row].tolist())
        first = draw_boxes(first, table["box_back"][rejected], colours=[YELLOW])
        firsts.append(draw_boxes(first, table["box_a"][shown], colours=colours, labels=labels))
        seconds.append(draw_boxes(second, table["box_b"][shown], colours=colours, labels=labels))
    _save_sheet(job.folder / "pairs.jpg", firsts + seconds, columns=len(firsts))
    return {}


@stage("pictures")
def draw_curves(job: Job, *, pairs: list[Artifact], checkpoints: list[Artifact]) -> Facts:
    figure = _figure()
    loss_axes, rejected_axes = figure.subplots(1, 2)
    rounds = np.arange(len(pairs)) + 1
    for number, checkpoint in zip(rounds, checkpoints, strict=True):
        losses = read_table(checkpoint.folder / LOSSES)["loss"]
        steps = np.linspace(number - 0.5, number + 0.5, len(losses))
        loss_axes.plot(steps, losses, color=BLUE, alpha=0.25, linewidth=0.5)
    loss_axes.plot(rounds, [each.facts["loss"] for each in checkpoints], "o-", color=BLUE)
    loss_axes.set(ylabel="loss")
    shares = [100 * each.facts["rejected_share"] for each in pairs]
    rejected_axes.plot(rounds, shares, "o-", color="crimson")
    rejected_axes.set(ylabel="rejected (%)", ylim=(0, None))
    for axes in (loss_axes, rejected_axes):
        axes.set(xlabel="round")
        axes.locator_params("x", integer=True)
    figure.savefig(job.folder / "curves.png")
    return {}


def _figure() -> "Figure":
    from matplotlib.figure import Figure

    return Figure(figsize=(9.6, 2.6), dpi=100, layout="constrained")


def spread_over(values: np.ndarray, count: int) -> list[int]:
    """At most `count` of `values`, evenly spaced."""
    count = min(count, len(values))
    return [int(values[(2 * index + 1) * len(values) // (2 * count)]) for index in range(count)]


def _save_sheet(path: Path, images: Sequence[np.ndarray], *, columns: int) -> None:
    sheet = contact_sheet(images, columns=columns, width=min(400, 960 // columns))
    path.write_bytes(to_jpeg(sheet, 85))
