"""Telling a stream from a file by what the user typed, and opening it."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

import av
from av.container import InputContainer

from ultracker.model.errors import InputError

SCHEMES = ("http", "https", "rtmp", "rtmps", "rtp", "rtsp", "rtsps", "srt", "tcp", "udp")
SILENCE_SECONDS = 15  # a camera or a server that sends nothing for this long is broken
# Not `file`, so that a server's playlist cannot name the files of this machine.
_NETWORK = ",".join([*SCHEMES, "crypto", "httpproxy", "tls"])
_PROBE_MICROSECONDS = "500000"  # FFmpeg would listen for five seconds before the first frame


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

    def open(self) -> InputContainer:
        """The stream's container. This waits for its first bytes."""
        options = {"analyzeduration": _PROBE_MICROSECONDS}
        try:
            if self.kind == "camera":
                return av.open(self.location, "r", "v4l2", container_options=options)
            if self.kind == "url":
                options["protocol_whitelist"] = _NETWORK
                if self.location.startswith("rtsp"):
                    options["rtsp_flags"] = "prefer_tcp"  # UDP loses parts of pictures
                return av.open(
                    self.location, "r", container_options=options, timeout=SILENCE_SECONDS
                )
            with open(os.dup(0) if self.location == "-" else self.location, "rb") as pipe:  # noqa: PTH123
                options |= {"protocol_whitelist": "fd", "fd": str(pipe.fileno())}
                return av.open("fd:", "r", container_options=options)  # which copies the descriptor
        except (av.FFmpegError, OSError) as error:
            raise InputError(f"Cannot read {self.name}: {reason(error)}.") from None


def reason(error: av.FFmpegError | OSError) -> str:
    """Why a stream failed. The error's own text would show the whole address."""
    if isinstance(error, av.ExitError):
        return f"it sent nothing for {SILENCE_SECONDS} seconds"
    if isinstance(error, av.InvalidDataError):
        return "it holds no video that FFmpeg knows"
    return str(error.strerror)
