"""Folders of frames or of videos: their files in the order that the names mean, and one image."""

import re
from collections.abc import Collection, Iterable
from decimal import Decimal
from pathlib import Path

import numpy as np

from ultracker.media.facts import check_size
from ultracker.media.files import IMAGE_SUFFIXES, STACK_SUFFIXES
from ultracker.media.images import size_of
from ultracker.model.errors import InputError

_WHOLE = re.compile(r"([0-9]+)")
_DECIMAL = re.compile(r"([0-9]+(?:[.,][0-9]+(?![.,]?[0-9]))?)")  # of 12.30.5, the last point


def list_files(folder: Path, suffixes: Collection[str], *, deep: bool = False) -> list[Path]:
    """The files in `folder` with one of `suffixes`, hidden ones aside, `2` before `10`."""
    try:
        entries = sorted(folder.iterdir(), key=lambda path: _by_number(path, _WHOLE))
    except OSError as error:
        raise InputError(f"Cannot read {folder}: {error.strerror}.") from None
    found = []
    for entry in entries:
        if entry.name.startswith("."):
            continue
        if not entry.is_dir():
            found += [entry] if entry.suffix.lower() in suffixes else []
        elif deep and not entry.is_symlink():
            found += list_files(entry, suffixes, deep=True)
    return found


def list_images(folder: Path) -> list[Path]:
    """The frames in `folder`, in order; empty if it has none. `1.04` comes before `1.2`."""
    images = list_files(folder, IMAGE_SUFFIXES)
    if _hold_decimals(image.stem for image in images):
        images.sort(key=lambda path: _by_number(path, _DECIMAL))
    return images


def read_image(path: Path) -> np.ndarray:
    """An image file, upright and at its own depth: RGB (H, W, 3), or (H, W) for a grey TIFF."""
    import cv2  # slow to import, and a video has no need of it

    # OpenCV cannot change the number of channels of a TIFF of floats.
    as_stored = path.suffix.lower() in STACK_SUFFIXES
    flags = cv2.IMREAD_UNCHANGED if as_stored else cv2.IMREAD_COLOR_RGB | cv2.IMREAD_ANYDEPTH
    try:
        data = np.fromfile(path, np.uint8)
        image = cv2.imdecode(data, flags) if data.size else None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except cv2.error:
        image = None
    if image is None:
        raise InputError(f"{path} is not an image, or is damaged.")
    check_size(path, size_of(image))
    return to_rgb(image) if as_stored else image


def to_rgb(page: np.ndarray) -> np.ndarray:
    """OpenCV's BGR or BGRA as RGB; grey stays grey."""
    return page if page.ndim == 2 else np.dstack([page[..., plane] for plane in (2, 1, 0)])


def _hold_decimals(names: Iterable[str]) -> bool:
    """Whether digits after a point are a fraction, and not a count as in `take1.9`, `take1.10`.

    Fractions are written either all to one length, or with no zeros at their end.
    """
    columns: dict[int, set[str]] = {}
    for name in names:
        for place, number in enumerate(_DECIMAL.findall(name)):
            if fraction := number.replace(",", ".").partition(".")[2]:
                columns.setdefault(place, set()).add(fraction)
    return bool(columns) and not any(
        len(set(map(len, column))) > 1 and any(digits.endswith("0") for digits in column - {"0"})
        for column in columns.values()
    )


def _by_number(path: Path, numbers: re.Pattern[str]) -> tuple[list[str | Decimal], str]:
    parts = enumerate(numbers.split(path.stem.lower()))
    return [Decimal(part.replace(",", ".")) if odd % 2 else part for odd, part in parts], path.name
