"""The benchmark's input films: one source, scaled and looped by FFmpeg, and kept between runs."""

import hashlib
import math
import shutil
import subprocess
from pathlib import Path

from ultracker.media import video
from ultracker.media.files import atomic_output

HEIGHTS = {"360p": 360, "1080p": 1080, "4K": 2160}


def ffmpeg(*arguments: object) -> None:
    if not shutil.which("ffmpeg"):
        raise ImportError("the ffmpeg program is not installed")
    subprocess.run(["ffmpeg", "-v", "error", "-nostdin", *map(str, arguments)], check=True)


def make(work: str, source: str | None, size: str, seconds: float) -> Path:
    """An H.264 film of this size and length. With no `source`, the product renders one."""
    original = Path(source).resolve() if source else _rendered(Path(work))
    stat = original.stat()
    digest = hashlib.sha256(f"{original} {stat.st_size} {stat.st_mtime}".encode()).hexdigest()
    film = Path(work) / f"{digest[:8]}-{size}-{seconds:g}s.mp4"
    if film.exists():
        return film
    length = math.floor(video.probe(original).seconds or seconds)
    with atomic_output(film, force=False) as partial:
        if seconds > length > 0:  # only the source's own length is encoded
            whole = make(work, source, size, length)
            ffmpeg("-stream_loop", -1, "-i", whole, "-t", seconds, "-c", "copy", partial)
        else:
            scale = f"scale={HEIGHTS[size] * 16 // 9}:{HEIGHTS[size]},setsar=1,format=yuv420p"
            encoding = "-an", "-vf", scale, "-c:v", "libx264", "-preset", "veryfast"
            ffmpeg("-i", original, "-t", seconds, *encoding, partial)
    return film


def _rendered(work: Path) -> Path:
    from ultracker.media.synthetic import render_film

    if not (film := work / "rendered.mp4").exists():
        with atomic_output(film, force=False) as partial:
            render_film(partial, shots=16, frames=30)
    return film
