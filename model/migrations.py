"""Bringing the header of an older weights file up to the present format."""

from copy import deepcopy
from typing import Any

_METHOD_OF_NETWORK = {"dcfnet": "paper", "compact": "plus", "traca": "traca"}
_ONE_CROP = {"one_crop": True, "glide": 0.035, "lean": 0.32}


def migrated(header: dict[str, Any]) -> dict[str, Any]:
    """A header of any released version, as this release writes it."""
    if header["format_version"] >= 3:
        return header
    # Versions 1 and 2 named the kinds of their network and filter, in place of their method.
    header = deepcopy(header)
    header["method"] = _METHOD_OF_NETWORK[header["architecture"].pop("kind")]
    tracker = header["tracker"]
    del tracker["filter"]["kind"]
    if header["method"] == "plus" and not tracker["pyramid"].get("one_crop"):
        tracker["pyramid"] |= _ONE_CROP  # version 1 ran the network on a crop at each size
    return header
