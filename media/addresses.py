"""Telling a stream from a file by what the user typed."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from ultracker.model.errors import InputError

SCHEMES = ("http", "https", "rtmp", "rtmps", "rtp", "rtsp", "rtsps", "srt", "tcp", "udp")


@dataclass(frozen=True)
class Address:
    """Where a stream comes from."""

    kind: Literal["pipe", "camera", "url"]
    location: str
    name: str  # for messages and files, so without a password or a key

    @classmethod
    def parse(cls, text: str) -> Self | None:
        """`-`, a named pipe, a camera's device or number, or a URL. None for anything else."""
        if text == "-":
            return cls("pipe", text, "standard input")
        path = Path(text)
        if re.match(r"[A-Za-z][A-Za-z0-9+]+://", text):
            return cls._of_url(text)
        if path.is_fifo():
            return cls("pipe", text, text)
        if re.fullmatch("[0-9]{1,2}", text) and not path.exists():
            text = f"/dev/video{text}"  # as OpenCV numbers them
        if path.is_char_device() or re.fullmatch("/dev/video[0-9]+", text):
            return cls("camera", text, f"the camera {text}")
        return None

    @classmethod
    def _of_url(cls, text: str) -> Self:
        scheme, _, rest = text.partition("://")
        if scheme.lower() not in SCHEMES:
            raise InputError(f"Cannot read {scheme}:// addresses; only {', '.join(SCHEMES)}.")
        host = re.split("[/?#]", rest.rpartition("@")[2])[0]
        return cls("url", f"{scheme.lower()}://{rest}", f"{scheme}://{host}")
