"""From a video's packets to whole frames with their times, for files and streams alike."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import chain, groupby

import av
import av.filter
from av.packet import Packet
from av.video.frame import VideoFrame
from av.video.stream import VideoStream

from ultracker.media.facts import Facts
from ultracker.media.workers import cores

MAX_STEP_SECONDS = 10  # between two frames; more is a jump of the clock
_MAX_BAD_PACKETS = 12  # in a row; players ride over a glitch, and so do we

Timed = tuple[float, VideoFrame]


def use_all_cores(stream: VideoStream) -> None:
    """Decode several frames at once, which delays each by as many."""
    stream.codec_context.thread_type = "AUTO"
    stream.codec_context.thread_count = 1 if cores() == 1 else min(cores() + 1, 16)


def frames_of(
    packets: Iterable[Packet[VideoStream]], *, allow_truncated: bool
) -> Iterator[VideoFrame]:
    """The frames in `packets`. Serious damage raises FFmpeg's error, unless it is allowed."""
    started, bad = False, 0
    try:
        for packet in packets:
            try:
                frames = packet.decode()
            except av.FFmpegError:
                bad += started  # a recording may begin between key frames
                if bad > _MAX_BAD_PACKETS and not allow_truncated:
                    raise
                continue
            if frames:
                started, bad = True, 0
            yield from frames
    except av.FFmpegError:
        if not allow_truncated:
            raise


def timed(
    frames: Iterable[VideoFrame], facts: Facts, origin: float, start_seconds: float = 0
) -> Iterator[Timed]:
    """Each frame with its time, on a clock that never runs backwards.

    `origin` is the file's own time for its first frame, and `start_seconds` is how long after that
    the first of `frames` is shown.
    """
    seconds, previous = start_seconds, None
    for index, frame in enumerate(frames):
        # AVI stores no presentation times, and FFmpeg's guesses are out of order.
        ticks = frame.dts if facts.container == "avi" else frame.pts
        stamp = None if ticks is None or not frame.time_base else float(ticks * frame.time_base)
        if facts.seekable and stamp is not None:
            seconds = max(seconds, stamp - origin)
        elif index:
            # Stamps restart or jump where broadcasts and DVD titles are joined.
            step = 0 if stamp is None or previous is None else stamp - previous
            seconds += step if 0 < step < MAX_STEP_SECONDS else 1 / facts.fps
        previous = stamp
        yield round(seconds, 6), frame


def deinterlaced(frames: Iterable[Timed]) -> Iterator[Timed]:
    """One progressive frame for each frame, whether it came in two fields or whole."""

    def layout(item: Timed) -> tuple[int, int, str] | None:
        frame = item[1]
        return (frame.width, frame.height, frame.format.name) if frame.interlaced_frame else None

    for shape, run in groupby(frames, layout):
        if shape is None:
            yield from run
            continue
        graph = av.filter.Graph()
        source = graph.add_buffer(None, *shape, time_base=Fraction(1, 1000))
        filters = graph.add("bwdif", "mode=send_frame"), graph.add("buffersink")
        graph.link_nodes(source, *filters).configure()
        times: deque[float] = deque()
        for seconds, frame in chain(run, [(0, None)]):
            times.append(seconds)
            graph.vpush(frame)
            with suppress(av.BlockingIOError, av.EOFError):
                while True:
                    whole = graph.vpull()
                    yield times.popleft(), whole
