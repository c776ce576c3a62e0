"""A rough guess at how long a run will take. The GPU's rates are not measured."""

from collections.abc import Mapping

from ultracker.flows.request import Request
from ultracker.media.video import probe
from ultracker.media.workers import cores

DECODED_PIXELS = 150e6  # a second, on each core
FRAME_SECONDS = 0.003  # to store a frame, on one core
PROPOSAL_SECONDS = 0.25  # for a frame of 256 pixels, on one core
SHOT_SECONDS = 5  # the length of a typical shot


def stage_seconds(request: Request, shots: int | None, device: str) -> dict[str, float]:
    """For the whole of each long stage. Until the `shots` are counted, they are guessed."""
    settings, costs = request.settings, {}
    if shots is None:
        videos = [probe(path, allow_truncated=True) for path in request.movies]
        shots = max(1, round(sum(video.seconds or 0 for video in videos) / SHOT_SECONDS))
        decoding = sum(
            (video.frames or 0) * (video.width * video.height / DECODED_PIXELS + FRAME_SECONDS)
            for video in videos
        )
        costs["decode"] = decoding / cores()
    searching = PROPOSAL_SECONDS * (settings.proposals.size / 256) ** 2
    costs["proposals"] = settings.schedule.pool_size(shots) * searching / cores()
    learning = request.method.seconds(settings, shots=shots, device=device)
    if device == "cpu" and request.learns:
        learning = _on_this_cpu(learning, request.method.without_bfloat16)
    return costs | learning


def _on_this_cpu(seconds: dict[str, float], slower: Mapping[str, float]) -> dict[str, float]:
    from ultracker.model.core.devices import has_bfloat16

    slower = {} if has_bfloat16() else slower
    return {stage: cost * slower.get(stage, 1) / cores() ** 0.8 for stage, cost in seconds.items()}


def in_words(seconds: float) -> str:
    if seconds < 60:
        return "under a minute"
    return (
        f"about {seconds / 60:.0f} min" if seconds < 5400 else f"about {seconds / 3600:.1f} hours"
    )
