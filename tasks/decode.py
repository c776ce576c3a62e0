"""`decode`: a movie becomes scaled frames in Zarr, committed a chunk at a time."""

import shutil
from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from functools import partial
from itertools import chain, count

from ultracker.media import decode as media
from ultracker.media.settings import DecodeSettings
from ultracker.media.spans import Span, decoder_count, divide
from ultracker.media.video import Facts as VideoFacts
from ultracker.media.video import probe
from ultracker.media.workers import thread_map
from ultracker.model.errors import InputError
from ultracker.storage import frames
from ultracker.storage.artifacts import Artifact, Facts
from ultracker.storage.sources import Source
from ultracker.tasks.run import Run
from ultracker.tasks.stage import Job, stage
from ultracker.tasks.submit import spread

VERSION = 1
DASK_DECODERS = 8  # the fewest spans that a cluster is given, if the film has as many chunks


@stage("decode", version=VERSION)
def decode_film(job: Job, *, movie: Source, settings: DecodeSettings, library: str) -> Facts:
    video = probe(movie.path, allow_truncated=settings.allow_truncated)
    if job.run.dask:
        spans = divide(movie.path, video, settings, DASK_DECODERS)
        calls = [(replace(job.run, dask=None), movie, settings, library, *span) for span in spans]
        job.parts += chain(*spread(job.run.dask, decode_span, calls, job.progress))
    else:
        decoders = decoder_count(video, settings)
        spans = divide(movie.path, video, settings, decoders)
        done, expected = count(), media.chunk_count(video, settings)

        def advance() -> None:
            job.progress(next(done), expected)

        def decode(span: Span) -> list[Artifact]:
            return decode_span(job.run, movie, settings, library, *span, advance)

        advance()
        job.parts += chain(*thread_map(decode, spans, threads=min(decoders, len(spans))))
    if not job.parts:
        raise InputError(f"{movie.path} holds no frame that can be decoded.")
    return {
        "frames": frames.write_index(job.folder, job.parts),
        "stored_size": list(media.stored_size(video, settings)),
        "video": asdict(video),
    }


@stage("decode", version=VERSION)
def store_chunk(job: Job, *, chunk: media.Chunk) -> Facts:
    """Keyed by where the chunk comes from, not by its argument: see `decode_span`."""
    names = "jpeg", "offsets", "seconds", "thumbnails"
    frames.write_chunk(job.folder, {name: getattr(chunk, name) for name in names})
    return {"frames": len(chunk.seconds), "last": chunk.last}


def decode_span(
    run: Run,
    movie: Source,
    settings: DecodeSettings,
    library: str,
    first: int,
    stop: int | None,
    advance: Callable[[], None] = lambda: None,
) -> list[Artifact]:
    """Chunks `first` to `stop`. The film is read in order, and only where chunks are missing."""
    video = probe(movie.path, allow_truncated=settings.allow_truncated)
    chunks: list[Artifact] = []
    stream: Iterator[media.Chunk] | None = None
    for number in count(first) if stop is None else range(first, stop):
        origin = {"movie": movie, "settings": settings, "library": library, "number": number}
        if found := store_chunk.find(run, origin):
            stream = None
        else:
            if stream is None:
                _check_space(run, video, settings, number)
                stream = media.decode_chunks(movie.path, settings, first=number, stop=stop)
            try:
                chunk = next(stream, None)
            finally:
                movie.check_unchanged()  # a movie still being copied is not a truncated one
            if chunk is None:
                break
            found, _ = store_chunk.obtain(run, origin, partial(store_chunk.body, chunk=chunk))
        chunks.append(found)
        advance()
        if found.facts["last"]:
            break
    return chunks


def _check_space(run: Run, video: VideoFacts, settings: DecodeSettings, first: int) -> None:
    share_left = 1 - first / (media.chunk_count(video, settings) or 1)
    needed = media.estimated_bytes(video, settings) * share_left
    free = shutil.disk_usage(run.store.root).free
    if needed > free:
        raise InputError(
            f"The frames need about {needed / 1e6:,.0f} MB, but the disk that holds"
            f" {run.store.root} has {free / 1e6:,.0f} MB free. Free some space, for instance with"
            " `ultracker clean`, or use another --store."
        )
