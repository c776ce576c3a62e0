"""Opening a video file safely, and telling what is wrong with one that will not do."""

from collections.abc import Generator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import av
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from ultracker.model.errors import InputError

ALLOW_TRUNCATED = (
    "To use the part that is there, pass --set allow_truncated=true to train,"
    " or --allow-truncated to track."
)
_PLAYLISTS = (b"#EXTM3U", b"ffconcat", b"<MPD", b"[playlist]", b"m=video")
_TEXT_FORMATS = {"tty", "bin", "xbin", "adf", "idf"}  # FFmpeg renders text files as video


@contextmanager
def open_video(path: Path) -> Generator[tuple[InputContainer, VideoStream]]:
    """The container of `path` and its first video stream, cover art aside."""
    with _open_file(path) as file:
        head = file.read(512)
        if not head:
            raise InputError(f"{path} is empty.")
        file.seek(0)
        try:
            # FFmpeg gets our open file and no protocol, so a playlist can reach nothing else.
            options = {"protocol_whitelist": "none"}
            container = av.open(file, "r", container_options=options, buffer_size=1 << 18)
        except av.FFmpegError, OSError:
            raise InputError(_why_unreadable(path, head)) from None
        with container:
            yield container, video_stream(path, container, head)


def family(container: InputContainer) -> str:
    """The container's format, such as `mov` (which covers MP4), `matroska` or `mpegts`."""
    return container.format.name.split(",")[0]


def declared_seconds(container: InputContainer, stream: VideoStream) -> float | None:
    """How long the header says that the video lasts."""
    # FFmpeg shortens an AVI's duration to fit a cut-off file, but leaves its frame count.
    ticks = stream.frames if family(container) == "avi" else stream.duration
    if ticks and stream.time_base:
        return float(ticks * stream.time_base)
    return container.duration / av.time_base if container.duration else None


def slack_seconds(stream: VideoStream) -> float:
    """How far short of its declared length a whole video may end."""
    return max(0.25, 2 / float(stream.guessed_rate or 25))


def check_whole(path: Path, container: InputContainer, stream: VideoStream) -> None:
    """Refuse an open file that stops short of what its header promises. Decodes nothing."""
    declared = declared_seconds(container, stream)
    if not declared:
        return
    if family(container) == "mov":
        reached = _indexed_share(stream, path.stat().st_size) * declared
        whole = reached == declared
    elif family(container) in {"matroska", "avi", "flv", "asf"}:
        enough = declared - slack_seconds(stream)
        reached = _reach(container, declared - 5)
        if reached < enough:  # the seek may have failed, or passed a long subtitle
            with open_video(path) as (fresh, _):
                reached = _reach(fresh, 0)
        whole = reached >= enough
    else:
        return  # the other formats promise nothing: their length is measured from the file
    if not whole:
        raise InputError(
            f"{path} is truncated: it holds {reached:.1f} of its {declared:.1f} seconds."
            f" It may be an unfinished download or copy. {ALLOW_TRUNCATED}"
        )


def _indexed_share(stream: VideoStream, file_size: int) -> float:
    """The share of the frames in the index that lie inside the file."""
    entries = stream.index_entries
    if not len(entries) or entries[-1].pos + entries[-1].size <= file_size:
        return 1
    return sum(entry.pos + entry.size <= file_size for entry in entries) / len(entries)


def _reach(container: InputContainer, start_seconds: float) -> float:
    """When the last packet of any stream ends, reading from `start_seconds`."""
    reached = 0.0
    with suppress(av.FFmpegError):
        if start_seconds > 0:
            container.seek(int(start_seconds * av.time_base))
        for packet in container.demux():
            ticks = packet.dts if packet.pts is None else packet.pts
            if ticks is not None:
                reached = max(reached, float((ticks + (packet.duration or 0)) * packet.time_base))
    return reached


def _open_file(path: Path) -> BinaryIO:
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is not a regular file.")
        return path.open("rb")
    except FileNotFoundError:
        raise InputError(f"{path} does not exist.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def _why_unreadable(path: Path | str, head: bytes) -> str:
    if any(mark in head for mark in _PLAYLISTS):
        return f"{path} is a playlist, and playlists are not followed. Give the video itself."
    if head[4:8] == b"ftyp" or head.startswith((b"\x1aE\xdf\xa3", b"RIFF")):
        return f"{path} is truncated or damaged: its index is missing, so none of it can be read."
    return f"{path} is not a video in any format that FFmpeg knows."


def video_stream(path: Path | str, container: InputContainer, head: bytes = b"") -> VideoStream:
    """The first video stream, cover art aside. `head`, the first bytes, sharpens a refusal."""
    name = family(container)
    if name.endswith("_pipe") or name.startswith("image2") or head[8:12] in {b"avif", b"heic"}:
        raise InputError(f"{path} is an image, not a video.")
    streams = [s for s in container.streams.video if Disposition.attached_pic not in s.disposition]
    if not streams and container.streams.audio:
        raise InputError(f"{path} holds only audio, and no video.")
    if not streams or name in _TEXT_FORMATS:
        raise InputError(_why_unreadable(path, head))
    if streams[0].codec_context is None:
        raise InputError(f"{path} is in a codec that FFmpeg cannot decode.")
    return streams[0]
