"""Folders of frames, and folders of videos."""

import re
from collections.abc import Collection
from pathlib import Path

import cv2
import numpy as np

from ultracker.media.facts import check_size
from ultracker.media.files import IMAGE_SUFFIXES
from ultracker.media.images import size_of
from ultracker.model.errors import InputError


def list_files(folder: Path, suffixes: Collection[str], *, deep: bool = False) -> list[Path]:
    """The files in `folder` with one of `suffixes`, hidden ones aside, `2` before `10`."""
    try:
        entries = sorted(folder.iterdir(), key=_by_number)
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
    """The frames in `folder`, in order; empty if it has none."""
    return list_files(folder, IMAGE_SUFFIXES)


def read_image(path: Path) -> np.ndarray:
    """An image file as RGB (H, W, 3), upright."""
    try:
        data = np.fromfile(path, np.uint8)
        image = cv2.imdecode(data, cv2.IMREAD_COLOR_RGB) if data.size else None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except cv2.error:
        image = None
    if image is None:
        raise InputError(f"{path} is not an image, or is damaged.")
    check_size(path, size_of(image))
    return image


def _by_number(path: Path) -> tuple[list[str | int], str]:
    parts = re.split(r"([0-9]+)", path.stem.lower())
    return [int(part) if odd % 2 else part for odd, part in enumerate(parts)], path.name
