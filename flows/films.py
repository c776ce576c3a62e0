"""Finding the user's own copy of a film that a deployment names."""

from pathlib import Path

from ultracker.flows.paths import whole_path
from ultracker.model.errors import InputError


def find_copy(film: str | Path) -> Path:
    """`movies/godfather` finds `movies/Godfather.mkv`, or a folder of that name with its parts."""
    from ultracker.media.video import VIDEO_SUFFIXES

    wanted = whole_path(str(film))
    if wanted.is_file():
        return wanted
    copies = [
        path
        for path in sorted(wanted.parent.glob("*"))
        if (path.is_dir() or path.suffix.lower() in VIDEO_SUFFIXES)
        and wanted.name.casefold() in {path.name.casefold(), _stem(path).casefold()}
    ]
    if not copies:
        named = wanted.suffix.lower() in VIDEO_SUFFIXES
        place = wanted if named else f"{wanted}.mp4 (or .mkv, .avi and so on)"
        raise InputError(
            f"ultracker ships no films. Put your own copy at {place}, or give its path as `movie`."
        )
    if len(copies) > 1:
        names = " and ".join(path.name for path in copies)
        raise InputError(f"{wanted.parent} holds {names}. Choose one, as `movie`.")
    return copies[0]


def _stem(path: Path) -> str:
    return path.name if path.is_dir() else path.stem
