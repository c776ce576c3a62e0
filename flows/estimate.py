"""A rough guess at how long a run will take. The GPU's rates are not measured."""

from ultracker.flows.request import STAGES, Request
from ultracker.media.video import probe
from ultracker.media.workers import cores
from ultracker.tasks.run import NotStored

DECODED_PIXELS = 150e6  # a second, on each core
FRAME_SECONDS = 0.003  # to store a frame, on one core
PROPOSAL_SECONDS = 0.25  # for a frame of 256 pixels, on one core
SHOT_SECONDS = 5  # the length of a typical shot

# Seconds to mine one proposal, and to train on one pair. A CPU's are for one core.
COSTS = {
    ("dcfnet", "cpu"): (0.06, 0.052),
    ("compact", "cpu"): (0.0028, 0.003),
    ("dcfnet", "cuda"): (6e-5, 1e-4),
    ("compact", "cuda"): (2e-5, 5e-5),
    # To describe one sample, and to fit one for an epoch.
    ("traca", "cpu"): (0.013, 0.008),
    ("traca", "cuda"): (1e-3, 3e-4),
}


def seconds_left(request: Request, gap: NotStored, device: str) -> float:
    """From the first gap in the store on."""
    settings = request.settings
    videos = [probe(path, allow_truncated=True) for path in request.movies]
    shots = max(1, round(sum(video.seconds or 0 for video in videos) / SHOT_SECONDS))
    decoding = sum(
        (video.frames or 0) * (video.width * video.height / DECODED_PIXELS + FRAME_SECONDS)
        for video in videos
    )
    searching = PROPOSAL_SECONDS * (settings.proposals.size / 256) ** 2
    costs = {
        "decode": decoding / cores(),
        "proposals": settings.schedule.pool_size(shots) * searching / cores(),
    }
    speed = cores() ** 0.8 if device == "cpu" else 1
    learning = _learning(request, shots, device, (gap.round or 1) - 1)
    costs |= {stage: cost / speed for stage, cost in learning.items()}
    first = {"initial": "mine", "train": "mine", "pictures": "shots"}.get(gap.stage, gap.stage)
    left = STAGES[STAGES.index(first) :] if first in STAGES else ()
    return sum(costs.get(stage, 0) for stage in left if request.reaches(stage))


def _learning(request: Request, shots: int, device: str, rounds_done: int) -> dict[str, float]:
    """Seconds for each of the recipe's own stages."""
    settings = request.settings
    if traca := settings.compression:
        described, fitted = (cost * traca.samples for cost in COSTS["traca", device])
        base, experts = fitted * traca.base.epochs, fitted * traca.expert.epochs
        return {"features": described, "base": base, "experts": experts}
    frame_pairs = settings.mining.shots_per_round * settings.mining.pairs_per_shot
    steps = settings.training.steps
    trained = (
        frame_pairs * settings.mining.keep if steps is None else steps * settings.training.batch
    )
    mining, training = COSTS[settings.network.kind, device]
    rounds = max(1, settings.round_count(shots) - rounds_done) if request.reaches("train") else 1
    return {
        "mine": rounds * mining * frame_pairs * settings.mining.proposals,
        "train": rounds * training * trained,
    }


def in_words(seconds: float) -> str:
    if seconds < 60:
        return "under a minute"
    return (
        f"about {seconds / 60:.0f} min" if seconds < 5400 else f"about {seconds / 3600:.1f} hours"
    )
