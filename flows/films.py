"""Finding the user's own copy of a film that a deployment names."""

from pathlib import Path

from ultracker.model.errors import InputError


def find_copy(stem: Path) -> Path:
    """`movies/godfather` finds `movies/godfather.mkv`, or a folder of that name with its parts."""
    from ultracker.media.video import VIDEO_SUFFIXES

    stem = stem.expanduser().absolute()
    copies = [
        path
        for path in sorted(stem.parent.glob("*"))
        if path.stem.lower() == stem.name
        and (path.suffix.lower() in VIDEO_SUFFIXES or path.is_dir())
    ]
    if not copies:
        raise InputError(
            f"ultracker ships no films. Put your own copy at {stem}.mp4 (or .mkv, .avi and so on),"
            " or pass -p movie=PATH."
        )
    if len(copies) > 1:
        names = " and ".join(path.name for path in copies)
        raise InputError(f"{stem.parent} holds {names}. Choose one with -p movie=PATH.")
    return copies[0]
