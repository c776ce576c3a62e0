"""Decoding, shots and proposals. `method` is `ultracker` or a baseline."""

import tempfile
import time
from itertools import islice, pairwise
from pathlib import Path

import cv2
import numpy as np

from benchmarks.films import ffmpeg
from benchmarks.trial import Figures
from ultracker.media import decode, proposals, shots, video
from ultracker.media.images import resize, shrunk, size_of
from ultracker.media.settings import DecodeSettings, ProposalSettings, ShotSettings
from ultracker.media.workers import thread_map


def decoding(method: str, film: str) -> Figures:
    """Frames a second. The baselines only decode and scale; ours also makes JPEG and stores it."""
    path = Path(film)
    facts = video.probe(path)
    width, height = decode.stored_size(facts, DecodeSettings())
    frames = facts.frames or 0
    if method == "ffmpeg":
        began = time.perf_counter()
        ffmpeg("-i", path, "-vf", f"scale={width}:{height}", "-pix_fmt", "rgb24", "-f", "null", "-")
    elif method == "decord":
        import decord  # type: ignore[import-untyped]

        began = time.perf_counter()
        reader = decord.VideoReader(film, width=width, height=height)
        frames = sum(reader.next() is not None for _ in range(len(reader)))
    else:
        import zarr  # noqa: F401 (loaded before the clock starts)

        from ultracker.storage.layout import Store
        from ultracker.storage.runs import RunRecord
        from ultracker.storage.sources import identify
        from ultracker.tasks.decode import decode_film
        from ultracker.tasks.run import Run

        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            store, settings = Store.open(Path(folder, "store")), DecodeSettings()
            inputs = {"movie": identify(store, path), "settings": settings, "library": ""}
            began = time.perf_counter()
            stored, _ = decode_film.obtain(Run(RunRecord(store, "benchmark")), inputs)
            return {"value": stored.facts["frames"] / (time.perf_counter() - began)}
    return {"value": frames / (time.perf_counter() - began)}


def finding_shots(method: str, film: str) -> Figures:
    """Thumbnails a second. The baseline only correlates neighbours."""
    chunks = [(c.thumbnails, c.seconds) for c in decode.decode_chunks(Path(film), DecodeSettings())]
    thumbnails, seconds = map(np.concatenate, zip(*chunks, strict=True))
    began = time.perf_counter()
    if method == "plain":
        with np.errstate(invalid="ignore"):
            for before, after in pairwise(thumbnails):
                np.corrcoef(before.ravel(), after.ravel())
    else:
        shots.analyse([thumbnails], seconds, ShotSettings())
    return {"value": len(seconds) / (time.perf_counter() - began)}


def proposing(method: str, film: str, frames: int) -> Figures:
    """Frames a second. The baseline is the authors' Selective Search at 500 pixels, unranked."""
    images = [frame.image for frame in islice(video.read_frames(Path(film)), 0, 20 * frames, 20)]
    began = time.perf_counter()
    if method == "plain":
        for image in images:
            search = cv2.ximgproc.segmentation.createSelectiveSearchSegmentation()
            search.setBaseImage(resize(image, shrunk(size_of(image), 500)))
            search.switchToSelectiveSearchFast()
            search.process()
    else:
        list(thread_map(lambda image: proposals.propose(image, ProposalSettings()), images))
    return {"value": len(images) / (time.perf_counter() - began)}
