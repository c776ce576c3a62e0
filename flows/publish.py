"""The pages of a run's Artifacts tab. Flows publish them, because a cached task does not run."""

from collections.abc import Mapping, Sequence

from ultracker.flows.cards import Cards
from ultracker.flows.markdown import literal, pictures, table
from ultracker.flows.plan import Plan
from ultracker.storage.artifacts import MANIFEST, Artifact, folder_of
from ultracker.storage.sources import Source
from ultracker.storage.tables import read_table
from ultracker.tasks import pictures as draw
from ultracker.tasks.files import SCORES
from ultracker.tasks.material import Material
from ultracker.tasks.run import Run

FILMS_DRAWN = 4
FILES_LISTED = 3


def page(key: str, description: str, *paragraphs: str) -> None:
    """`description` is for the page's card, which shows about 36 letters. The rest is Markdown."""
    Cards().add("markdown", key, description, "\n\n".join(paragraphs))


def movies(sources: Sequence[Source], films: Sequence[Artifact]) -> None:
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
    header = ["Movie", "Frames", "fps", "Format", "Size", "Stored size"]
    frames = sum(film.facts["frames"] for film in films)
    page("movie", f"{frames:,} frames decoded.", table(header, rows))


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
            drawn = draw.draw_shots.quietly(run, film=film, shots=each, cut_below=cut_below)
            paragraphs.append(pictures(drawn.folder))
    count = sum(each.facts["shots"] for each in found)
    page("shots", f"{count:,} shots, and what was dropped.", *paragraphs)


def proposals(run: Run, material: Material) -> None:
    counts = "{proposals:,} regions to track, on {frames:,} frames.".format(
        **material.proposals.facts
    )
    drawn = draw.draw_proposals.quietly(run, material=material)
    page("proposals", counts, "Each frame here shows its best five.", pictures(drawn.folder))


def pairs(run: Run, films: list[Artifact], rounds: Mapping[int, Artifact]) -> None:
    """Each of the numbered `rounds` has a row, and the first and the last a picture."""
    columns = "tracked", "kept", "spare", "rejected"
    rows = [
        [number, *(each.facts[name] for name in columns), f"{each.facts['median_motion']:.1%}"]
        for number, each in rounds.items()
    ]
    least = rounds[max(rounds)].facts["min_score"]
    test = (
        "With the forward-backward test off, none is **rejected**."
        if least is None
        else f"It is **rejected** if it comes back with an IoU of {least:g} or less."
    )
    paragraphs = [
        f"Each proposal is tracked to a later frame and back. {test} Of the others, some are"
        " **kept** to train on. The rest are **spare**: they overlap a kept one, or their frame"
        " has enough. Motion is the kept boxes' median, as a share of their size.",
        table(["Round", *map(str.capitalize, columns), "Motion"], rows),
    ]
    for number in sorted({min(rounds), max(rounds)}):
        drawn = draw.draw_pairs.quietly(run, films=films, pairs=rounds[number])
        paragraphs += [f"**Round {number}**", pictures(drawn.folder)]
    kept, tracked = (sum(each.facts[n] for each in rounds.values()) for n in ("kept", "tracked"))
    page("pairs", f"{kept:,} pairs kept of {tracked:,} tracked.", *paragraphs)


def loss(run: Run, checkpoints: Sequence[Artifact], key: str = "loss") -> None:
    """One checkpoint a round, each with a table of losses, and the facts `steps` and `loss`."""
    steps = sum(each.facts["steps"] for each in checkpoints)
    if not steps:
        page(key, "There is no loss.", "No training steps were taken.")
        return
    rows = [[n, each.facts["steps"], each.facts["loss"]] for n, each in enumerate(checkpoints, 1)]
    page(
        key,
        f"The {key.replace('-', ' ')} over {steps:,} steps.",
        pictures(draw.draw_losses.quietly(run, checkpoints=list(checkpoints)).folder),
        table(["Round", "Steps", "Mean loss"], rows),
        "Each round has pairs of its own, so a higher loss may only mean harder pairs.",
    )


def rendered_clips(after: Artifact, before: Artifact | None) -> None:
    columns = read_table(after.folder / SCORES)
    shown = {"Clip": columns["name"], "Frames": columns["frames"]}
    if before:
        shown["AUC before training"] = read_table(before.folder / SCORES)["auc"]
    shown |= {"AUC": columns["auc"], "Precision": columns["precision"]}
    page(
        "rendered-clips",
        f"After training: {after.facts['headline']}.",
        "ultracker draws these clips itself, so their true boxes are known. The plots show the"
        " tracker after training.",
        table(list(shown), zip(*(column.tolist() for column in shown.values()), strict=True)),
        pictures(after.folder),
    )


def evaluation(report: Artifact, dataset: Source) -> None:
    columns = read_table(report.folder / SCORES)
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    page(
        "evaluation",
        f"{report.facts['headline']}.",
        f"On {literal(dataset.path.name)}: **{report.facts['headline']}**",
        f"The result files are in {literal(report.folder)}.",
        pictures(report.folder),
        table(list(columns), ([literal(name), *rest] for name, *rest in rows)),
    )


def files(plan: Plan) -> None:
    def contents(artifact: Artifact) -> str:
        names = sorted(path.name for path in artifact.folder.glob("*") if path.name != MANIFEST)
        return ", ".join(map(literal, names[:FILES_LISTED])) + ", ..." * (len(names) > FILES_LISTED)

    rows = ([step.label, f"{literal(step.name)}: {contents(step)}"] for step in plan.steps)
    page(
        "files",
        "Where each task's output is.",
        f"These folders are in {literal(folder_of(plan.run.store, ''))}."
        " `ul-round` takes their names as its parameters.",
        table(["Task", "Folder and files"], rows),
    )
