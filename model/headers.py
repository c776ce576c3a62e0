"""The header of a weights file, which is read without torch."""

from os import PathLike
from typing import Any

from ultracker.model.core.tensor_files import read_header
from ultracker.model.errors import InputError
from ultracker.model.methods.method import Method
from ultracker.model.methods.table import find_method
from ultracker.model.migrations import migrated


def read_description(path: str | PathLike[str]) -> tuple[Method, dict[str, Any]]:
    """The method that a weights file belongs to, and its header in the present format."""
    header = read_header(path, "weights")
    try:
        header = migrated(header)
        return find_method(header["method"]), header
    except (KeyError, TypeError, AttributeError, InputError) as error:
        raise InputError(f"{path} does not describe a usable tracker: {error}") from None
