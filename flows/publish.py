"""What a run shows in the Prefect UI. Flows publish, because a cached task does not run."""

from collections.abc import Sequence
from typing import cast
from uuid import UUID

from prefect.artifacts import (
    create_markdown_artifact,
    create_progress_artifact,
    update_progress_artifact,
)

from ultracker.flows.markdown import literal, pictures, table
from ultracker.storage.artifacts import Artifact, folder_of
from ultracker.storage.sources import Source
from ultracker.storage.tables import read_table
from ultracker.tasks import pictures as draw
from ultracker.tasks.files import SCORES
from ultracker.tasks.material import Material
from ultracker.tasks.run import Run

FILMS_DRAWN = 4


def page(run: Run, key: str, *paragraphs: str) -> None:
    if not run.dry:
        create_markdown_artifact("\n\n".join(paragraphs), key)


class Progress:
    """The run's bar in the UI."""

    def __init__(self, run: Run) -> None:
        self._id = None if run.dry else cast(UUID, create_progress_artifact(0, "progress"))

    def update(self, share: float, description: str) -> None:
        if self._id:
            update_progress_artifact(self._id, 100 * share, description)


def movies(run: Run, sources: Sequence[Source], films: Sequence[Artifact]) -> None:
    rows = []
    for source, film in zip(sources, films, strict=True):
        video = film.facts["video"]
        kind = [video["codec"], *(flag for flag in ("interlaced", "hdr") if video[flag])]
        sizes = [
            "x".join(map(str, size))
            for size in ((video["width"], video["height"]), film.facts["stored_size"])
        ]
        name = literal(source.path.name)
        rows.append([name, film.facts["frames"], video["fps"], ", ".join(kind), *sizes])
    page(run, "movie", table(["Movie", "Frames", "fps", "Format", "Size", "Stored size"], rows))


def shots(
    run: Run,
    sources: Sequence[Source],
    films: Sequence[Artifact],
    found: Sequence[Artifact],
    cut_below: float,
) -> None:
    paragraphs = []
    for index, (source, film, each) in enumerate(zip(sources, films, found, strict=True)):
        reasons = ", ".join(f"{n} {why}" for why, n in each.facts["dropped"].items() if n)
        paragraphs.append(
            f"{literal(source.path.name)}: **{each.facts['shots']} shots**."
            f" {each.facts['dropped_share']:.1%} of the frames were dropped"
            + (f" ({reasons})." if reasons else ".")
        )
        if index < FILMS_DRAWN:
            drawn = draw.draw_shots(run, film=film, shots=each, cut_below=cut_below)
            paragraphs.append(pictures(drawn.folder))
    page(run, "shots", *paragraphs)


def proposals(run: Run, material: Material) -> None:
    text = "**{proposals} proposals** on {frames} frames. Each frame shows its best twelve."
    drawn = draw.draw_proposals(run, material=material)
    page(run, "proposals", text.format(**material.proposals.facts), pictures(drawn.folder))


def pairs(run: Run, films: list[Artifact], mined: Artifact) -> None:
    text = (
        "**{kept} pairs kept** of {tracked} proposals tracked. Each first frame is above its"
        " second. Green boxes are trained on. Red ones were rejected, and yellow shows where they"
        " came back to."
    )
    drawn = draw.draw_pairs(run, films=films, pairs=mined)
    page(run, "pairs", text.format(**mined.facts), pictures(drawn.folder))


def training(run: Run, mined: list[Artifact], checkpoints: list[Artifact]) -> None:
    header = ["Round", "Kept", "Rejected", "Median motion", "Steps", "Mean loss"]
    rows = [
        [
            number,
            found.facts["kept"],
            f"{found.facts['rejected_share']:.1%}",
            f"{found.facts['median_motion']:.1%} of the box",
            trained.facts["steps"],
            trained.facts["loss"],
        ]
        for number, (found, trained) in enumerate(zip(mined, checkpoints, strict=True), 1)
    ]
    drawn = draw.draw_curves(run, pairs=mined, checkpoints=checkpoints)
    page(run, "loss", pictures(drawn.folder), table(header, rows))


def scores(run: Run, key: str, report: Artifact, introduction: str) -> None:
    columns = read_table(report.folder / SCORES)
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    by_target = table(list(columns), ([literal(name), *rest] for name, *rest in rows))
    headline = f"{introduction}: **{report.facts['headline']}**"
    page(run, key, headline, pictures(report.folder), by_target)


def files(run: Run) -> None:
    names = dict.fromkeys(run.record.pinned())
    rows = [[name.partition("/")[0], literal(folder_of(run.store, name))] for name in names]
    page(run, "files", table(["Stage", "Folder"], rows))
