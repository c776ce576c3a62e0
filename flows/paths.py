"""Paths as they are typed into a form, where no shell has expanded them."""

import os
from pathlib import Path


def whole_path(text: str) -> Path:
    """With `~` as the home folder, and from the root."""
    # `Path.expanduser` would raise for a file named like `~clip.mp4`.
    return Path(os.path.expanduser(text)).absolute()  # noqa: PTH111
