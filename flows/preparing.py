"""The stages that every method shares: decode, shots and proposals."""

from dataclasses import dataclass

from ultracker.flows import publish
from ultracker.flows.plan import Plan
from ultracker.flows.request import Request
from ultracker.media import decode, proposals
from ultracker.storage.artifacts import Artifact
from ultracker.storage.sources import Source
from ultracker.tasks.decode import decode_film
from ultracker.tasks.material import Material
from ultracker.tasks.proposals import find_proposals
from ultracker.tasks.shots import find_shots


@dataclass(frozen=True)
class Films:
    """One entry for each movie."""

    movies: list[Source]
    frames: list[Artifact]
    shots: list[Artifact]

    def shot_count(self) -> int:
        return sum(each.facts["shots"] for each in self.shots)


def plan_films(plan: Plan, request: Request, movies: list[Source]) -> Films:
    """Up to `shots`. Their number decides the size of all that follows."""
    settings, library = request.settings, decode.library(request.settings.decode)
    parts = [plan.numbered(at + 1) for at in range(len(movies))] if movies[1:] else [plan]
    frames: list[Artifact] = [
        part.add(decode_film, movie=movie, settings=settings.decode, library=library)
        for part, movie in zip(parts, movies, strict=True)
    ]
    plan.then(_note_names, plan, movies, frames)
    plan.then(publish.movies, movies, frames)
    shots: list[Artifact] = [
        part.add(find_shots, film=film, settings=settings.shots)
        for part, film in zip(parts, frames, strict=True)
    ]
    plan.then(publish.shots, plan.run, movies, frames, shots, settings.shots.cut_below)
    return Films(movies, frames, shots)


def plan_proposals(plan: Plan, request: Request, films: Films) -> Material:
    found = plan.add(
        find_proposals,
        films=films.frames,
        shots=films.shots,
        count=request.settings.schedule.pool_size(films.shot_count()),
        settings=request.settings.proposals,
        library=proposals.library(),
    )
    material = Material(films.frames, found)
    plan.then(publish.proposals, plan.run, material)
    return material


def _note_names(plan: Plan, movies: list[Source], frames: list[Artifact]) -> None:
    """For `ultracker status`."""
    names = {film.name: movie.path.name for film, movie in zip(frames, movies, strict=True)}
    plan.run.record.update(films=names)
