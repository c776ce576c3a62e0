"""Opening a stream, and saying why that failed."""

import os

import av
from av.container import InputContainer

from ultracker.media.addresses import SCHEMES, Address
from ultracker.model.errors import InputError

SILENCE_SECONDS = 15  # a camera or a server that sends nothing for this long is broken
# Not `file`, so that a server's playlist cannot name the files of this machine.
_NETWORK = ",".join([*SCHEMES, "crypto", "httpproxy", "tls"])
_PROBE_MICROSECONDS = "500000"  # FFmpeg would listen for five seconds before the first frame


def connect(address: Address) -> InputContainer:
    """The stream's container. This waits for its first bytes."""
    options = {"analyzeduration": _PROBE_MICROSECONDS}
    try:
        if address.kind == "camera":
            return av.open(address.location, "r", "v4l2", container_options=options)
        if address.kind == "url":
            options["protocol_whitelist"] = _NETWORK
            if address.location.startswith("rtsp"):
                options["rtsp_flags"] = "prefer_tcp"  # UDP loses parts of pictures
            return av.open(
                address.location, "r", container_options=options, timeout=SILENCE_SECONDS
            )
        with open(os.dup(0) if address.location == "-" else address.location, "rb") as pipe:  # noqa: PTH123
            options |= {"protocol_whitelist": "fd", "fd": str(pipe.fileno())}
            return av.open("fd:", "r", container_options=options)  # which copies the descriptor
    except (av.FFmpegError, OSError) as error:
        raise InputError(f"Cannot read {address.name}: {reason(error)}.") from None


def reason(error: av.FFmpegError | OSError) -> str:
    """Why a stream failed. The error's own text would show the whole address."""
    if isinstance(error, av.ExitError):
        return f"it sent nothing for {SILENCE_SECONDS} seconds"
    if isinstance(error, av.InvalidDataError):
        return "it holds no video that FFmpeg knows"
    return str(error.strerror)
