"""Pictures of what each stage found. They are stored, so that a cached run shows them too."""

import numpy as np

from ultracker.media.draw import PALETTE
from ultracker.model.learning.pairs import Pairs
from ultracker.storage.artifacts import Artifact, Facts
from ultracker.storage.tables import read_table
from ultracker.tasks.files import LOSSES, PAIRS, SHOTS
from ultracker.tasks.footage import Footage
from ultracker.tasks.material import Material
from ultracker.tasks.sheets import Cell, Mark, figure, save_sheet, spread_over
from ultracker.tasks.stage import Job, stage

GREEN, RED, YELLOW = (60, 230, 90), (255, 80, 80), (255, 220, 0)
BLUE = "#2a6fdb"
SHOTS_SHOWN, FRAMES_SHOWN, PAIRS_SHOWN = 15, 6, 3


@stage("pictures")
def draw_shots(job: Job, *, film: Artifact, shots: Artifact, cut_below: float) -> Facts:
    table = read_table(shots.folder / SHOTS)
    dropped = table["shot"] < 0
    plot = figure()
    axes = plot.subplots()
    axes.plot(table["correlation"], color=BLUE, linewidth=1, label="with the frame before")
    axes.axhline(cut_below, color="crimson", linestyle="--", label="a cut is below")
    axes.fill_between(np.arange(len(dropped)), -1, 2, dropped, color="0.8", label="dropped")
    axes.set(xlabel="frame", ylabel="correlation", ylim=(-0.5, 1.05), xlim=(0, len(dropped)))
    plot.legend(loc="outside upper center", ncols=3, frameon=False)
    plot.savefig(job.folder / "1-correlation.png")

    kept = np.flatnonzero(~dropped)
    _, first, length = np.unique(table["shot"][kept], return_index=True, return_counts=True)
    middles, footage = kept[first + length // 2].tolist(), Footage([film])
    cells = [
        Cell(footage.frame(middles[shot]), f"shot {shot + 1}, frame {middles[shot]}")
        for shot in spread_over(np.arange(len(middles)), SHOTS_SHOWN)
    ]
    if cells:
        save_sheet(job.folder / "2-shots.jpg", cells, columns=3)
    return {}


@stage("pictures")
def draw_proposals(job: Job, *, material: Material) -> Facts:
    footage, starts = Footage(material.films), material.starts()
    cells = []
    for index in spread_over(np.arange(len(starts)), FRAMES_SHOWN):
        frame, _, boxes = starts[index]
        best = enumerate(zip(boxes, PALETTE[:5], strict=False), 1)
        marks = [Mark(box, colour, str(rank)) for rank, (box, colour) in best]
        cells.append(Cell(footage.frame(frame), f"frame {frame}", marks))
    save_sheet(job.folder / "proposals.jpg", cells, columns=2)
    return {}


@stage("pictures")
def draw_pairs(job: Job, *, films: list[Artifact], pairs: Artifact) -> Facts:
    """As in the paper's Figure 3: each first frame beside its second."""
    footage, found = Footage(films), Pairs(**read_table(pairs.folder / PAIRS))
    rejected = found.rejected(pairs.facts["min_score"])
    ends = np.stack([found.frame_a, found.frame_b], 1)
    telling = found.kept & np.isin(found.frame_a, found.frame_a[rejected])
    candidates = np.flatnonzero(telling if telling.any() else found.kept)
    one_a_frame = candidates[np.unique(found.frame_a[candidates], return_index=True)[1]]
    cells = []
    for row in spread_over(one_a_frame, PAIRS_SHOWN):
        rows = np.flatnonzero((ends == ends[row]).all(1))
        rows = rows[np.unique(found.box_a[rows], axis=0, return_index=True)[1]]  # each box once
        largest = rows[np.argsort(-found.box_a[rows, 2:].prod(1))]
        good, bad = largest[found.kept[largest]][:2], largest[rejected[largest]][:1]
        shown = [*((each, GREEN) for each in good), *((each, RED) for each in bad)]
        first, second = (
            [Mark(boxes[each], colour, str(n)) for n, (each, colour) in enumerate(shown, 1)]
            for boxes in (found.box_a, found.box_b)
        )
        back = [Mark(found.box_back[each], YELLOW) for each in bad]
        a, b = ends[row].tolist()
        cells.append(Cell(footage.frame(a), f"from frame {a}", back + first))
        cells.append(Cell(footage.frame(b), f"to frame {b}", second))
    legend = {"kept": GREEN, "rejected": RED, "where a rejected one came back to": YELLOW}
    save_sheet(job.folder / "pairs.jpg", cells, columns=2, legend=legend)
    return {}


@stage("pictures")
def draw_losses(job: Job, *, checkpoints: list[Artifact]) -> Facts:
    """Of rounds that each hold a table of their steps' losses, and its mean as a fact."""
    plot = figure(2.8)
    axes = plot.subplots()
    rounds = np.arange(len(checkpoints)) + 1
    losses = [read_table(each.folder / LOSSES)["loss"] for each in checkpoints]
    places = [
        number - 0.5 + (np.arange(len(loss)) + 0.5) / max(1, len(loss))
        for number, loss in zip(rounds, losses, strict=True)
    ]
    axes.plot(np.concatenate(places), np.concatenate(losses), color="#9dbcee", label="each step")
    means = [each.facts["loss"] for each in checkpoints]
    axes.plot(rounds, means, "o-", color=BLUE, linewidth=2, label="mean of the round")
    axes.set(xlabel="round", ylabel="loss", xlim=(0.5, len(rounds) + 0.5), ylim=(0, None))
    axes.locator_params("x", integer=True, min_n_ticks=1)
    plot.legend(loc="outside upper center", ncols=2, frameon=False)
    plot.savefig(job.folder / "loss.png")
    return {}
