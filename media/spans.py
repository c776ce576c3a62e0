"""Dividing a film among decoders, which share cores far better than one decoder's threads do."""

from itertools import compress
from math import ceil, prod
from pathlib import Path

from ultracker.media import pyav_decoder, stills
from ultracker.media.decode import chunk_count, estimated_bytes
from ultracker.media.facts import Facts
from ultracker.media.settings import DecodeSettings
from ultracker.media.workers import cores

Span = tuple[int, int | None]
"""A first chunk, and the one to stop before; None reads to the film's end."""

_SPAN_SECONDS = 120  # long enough that the frames decoded to reach its start cost little
_DETOUR_SECONDS = 15
_MEMORY_BYTES = 4 << 30
_FRAMES_HELD = 16  # by a decoder, at most, to predict others from


def decoder_count(facts: Facts, settings: DecodeSettings) -> int:
    """One for each core, or as many as fit in memory."""
    chunk_bytes = estimated_bytes(facts, settings) // (chunk_count(facts, settings) or 1)
    each = 3 * _FRAMES_HELD * prod(facts.size) + 2 * chunk_bytes
    return max(1, min(cores(), _MEMORY_BYTES // each))


def divide(path: Path, facts: Facts, settings: DecodeSettings, decoders: int) -> list[Span]:
    """Spans that give the chunks of one unbroken pass. There is one if seeking would not."""
    chunks = chunk_count(facts, settings)
    # A seek would also pass over the damage at which a truncated film ends.
    seeks = facts.seekable and settings.decoder == "pyav" and not settings.allow_truncated
    if facts.container == stills.CONTAINER or not (chunks and seeks and decoders > 1):
        return [(0, None)]
    length = ceil(min(chunks / decoders, _SPAN_SECONDS / settings.chunk_seconds))
    firsts = range(length, chunks, length)
    detours = pyav_decoder.detours(path, [first * settings.chunk_seconds for first in firsts])
    near = list(compress(firsts, (detour <= _DETOUR_SECONDS for detour in detours)))
    return list(zip([0, *near], [*near, None], strict=True))
