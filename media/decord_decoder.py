"""The optional decoder, decord, for the formats that it reads right."""

from collections.abc import Iterator
from pathlib import Path

from ultracker.media.container import open_video
from ultracker.media.facts import Decoded, Facts
from ultracker.media.images import Size
from ultracker.model.errors import InputError

NOT_INSTALLED = "decord is not installed: pip install 'ultracker[decord]'."


def _frame_times(path: Path, facts: Facts) -> list[float]:
    """Refuse what decord would misread, and give the time of each frame."""
    with open_video(path) as (container, stream):
        pixels = stream.codec_context.pix_fmt
        problems = {
            f"the {facts.container} container": facts.container not in {"mov", "matroska"},
            "a file with no stated length": facts.seconds is None,
            f"{facts.codec} video": facts.codec not in {"h264", "vp9"},
            f"{pixels} pixels": pixels not in {"yuv420p", "yuvj420p"},
            "rotated video": facts.rotated,
            "HDR": facts.hdr,
            "interlaced video": facts.interlaced,
            "a file with several video streams": len(container.streams.video) > 1,
        }
        ticks = []
        if not any(problems.values()):
            for packet in container.demux(stream):
                if packet.is_discard or packet.is_corrupt:
                    problems["a file that was cut without encoding it again"] = True
                elif packet.pts is not None:
                    ticks.append(packet.pts)
        for problem, present in problems.items():
            if present:
                raise InputError(
                    f"decord is not reliable on {problem}, as in {path}. Use --set decoder=pyav."
                )
        ticks.sort()
        return [round(float((tick - ticks[0]) * (stream.time_base or 0)), 6) for tick in ticks]


def decode(
    path: Path, facts: Facts, size: Size, *, start_seconds: float = 0, allow_truncated: bool = False
) -> Iterator[Decoded]:
    """Frames at `size`, always from the first: decord's seeks can land on the wrong frame."""
    times = _frame_times(path, facts)
    try:
        import decord  # type: ignore[import-untyped]
    except ImportError:
        raise InputError(NOT_INSTALLED) from None

    del start_seconds, allow_truncated
    try:
        reader = decord.VideoReader(str(path.resolve()), width=size[0], height=size[1])
        if len(reader) != len(times):
            raise decord.DECORDError(f"it counts {len(reader)} frames, not {len(times)}")
        for seconds in times:
            yield Decoded(seconds, reader.next().asnumpy().copy)
    except (decord.DECORDError, RuntimeError) as error:
        raise InputError(f"decord cannot read {path} ({error}). Use --set decoder=pyav.") from None
