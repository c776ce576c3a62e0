"""What is measured, on which inputs, and beside what."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import product
from typing import Any

SECONDS = "s"
MINUTE, TEN_MINUTES, TWO_HOURS = 60, 600, 7200


@dataclass(frozen=True)
class Plan:
    """The command's options."""

    device: str
    quick: bool
    sizes: list[str]
    targets: list[int]
    effort: str
    clips: list[str]
    peers: str | None

    def scaled(self, quick: Any, cpu: Any, gpu: Any) -> Any:
        """The amount of work that takes a few seconds here."""
        return quick if self.quick else cpu if self.device == "cpu" else gpu


@dataclass(frozen=True)
class Race:
    """One function of `benchmarks`, called with each method on the same input."""

    input: str
    function: str
    unit: str
    methods: tuple[str, ...]
    baseline: str | None
    arguments: dict[str, Any] = field(default_factory=dict)
    film: tuple[str, float] | None = None  # its size and seconds
    dataset: tuple[int, int] | None = None  # its clips and their frames


def mining(plan: Plan) -> Iterator[Race]:
    pairs, proposals = plan.scaled((1, 8), (8, 32), (160, 100))
    arguments = {"device": plan.device, "frame_pairs": pairs, "proposals": proposals}
    label = f"{pairs} frame pairs x {proposals}"
    yield Race(label, "model_trials.mining", "proposals/s", ("paper", "plus"), "plain", arguments)


def training(plan: Plan) -> Iterator[Race]:
    steps = plan.scaled(1, 8, 400)
    label, arguments = f"{steps} steps of 32", {"device": plan.device, "steps": steps}
    yield Race(label, "model_trials.training", "steps/s", ("paper", "plus"), "plain", arguments)


def paper_round(plan: Plan) -> Iterator[Race]:
    # The paper's size takes the baseline hours on a CPU.
    pairs, steps = plan.scaled((1, 1), (8, 4), (1600, 800))
    label = f"{pairs} frame pairs x 100, {steps} steps"
    arguments = {"device": plan.device, "frame_pairs": pairs, "steps": steps}
    yield Race(label, "model_trials.whole_round", SECONDS, ("paper",), "plain", arguments)


def _updates(plan: Plan, methods: tuple[str, ...], baseline: str, size: str, targets: int) -> Race:
    arguments = {"device": plan.device, "size": size, "targets": targets}
    arguments["seconds"] = plan.scaled(0.5, 5, 2)
    label, unit = f"{size}, {targets} target(s)", "target-frames/s"
    return Race(label, "model_trials.tracking", unit, methods, baseline, arguments)


def updates(plan: Plan, method: str, baseline: str) -> Iterator[Race]:
    for size, targets in product(plan.sizes, plan.targets):
        yield _updates(plan, (method,), baseline, size, targets)


def recipes(plan: Plan) -> Iterator[Race]:
    yield _updates(plan, ("plus", "paper", "traca", "traca, raw"), "csrt", "360p", 1)


def endurance(plan: Plan) -> Iterator[Race]:
    frames = 300 if plan.quick else 50_000
    arguments = {"device": plan.device, "frames": frames}
    yield Race(f"{frames} frames", "model_trials.endurance", "fps", ("plus",), None, arguments)


def _beside_peers(
    plan: Plan, label: str, function: str, unit: str, methods: tuple[str, ...], **arguments: Any
) -> Race:
    arguments |= {"clips": plan.clips, "peers": plan.peers}
    rendered = None if plan.clips else plan.scaled((2, 10), (8, 300), (8, 300))
    return Race(
        label, f"peer_trials.{function}", unit, methods, "nano", arguments, dataset=rendered
    )


def accuracy(plan: Plan) -> Iterator[Race]:
    yield _beside_peers(
        plan, "one pass", "accuracy", "AUC", ("plus", "vit", "csrt"), protocol="otb"
    )


def long_term(plan: Plan) -> Iterator[Race]:
    yield _beside_peers(plan, "with absences", "accuracy", "F", ("plus", "vit"), protocol="long")


def update_peers(plan: Plan) -> Iterator[Race]:
    for targets in plan.targets:
        every, frames = (3, 300) if targets == 1 else (12, 20)
        yield _beside_peers(
            plan,
            f"{targets} target(s)",
            "updating",
            "target-frames/s",
            ("plus", "vit"),
            targets=targets,
            every=every,
            frames=frames,
        )


def decode(plan: Plan) -> Iterator[Race]:
    for size in plan.sizes:
        film, methods = (size, 5 if plan.quick else MINUTE), ("ultracker", "decord")
        yield Race(_named(film), "film_trials.decoding", "fps", methods, "ffmpeg", film=film)


def long_decode(plan: Plan) -> Iterator[Race]:
    for size in plan.sizes:
        film = size, 5 if plan.quick else TEN_MINUTES
        yield Race(_named(film), "film_trials.decoding", "fps", ("ultracker",), "ffmpeg", film=film)


def shots(plan: Plan) -> Iterator[Race]:
    film = "360p", 5 if plan.quick else MINUTE
    yield Race(_named(film), "film_trials.finding_shots", "fps", ("ultracker",), "plain", film=film)


def proposals(plan: Plan) -> Iterator[Race]:
    frames, film = (2, ("360p", 5)) if plan.quick else (32, ("360p", MINUTE))
    function, arguments = "film_trials.proposing", {"frames": frames}
    yield Race(f"{frames} frames", function, "fps", ("ultracker",), "plain", arguments, film)


def startup(plan: Plan) -> Iterator[Race]:
    yield Race("--help", "command_trials.helping", SECONDS, ("ultracker",), "python")
    label, function, film = "track, to its first box", "command_trials.first_box", ("360p", 5)
    yield Race(label, function, SECONDS, ("plus",), "import torch", {"device": plan.device}, film)


def track(plan: Plan) -> Iterator[Race]:
    for size in plan.sizes:
        for targets in plan.targets:
            film = size, 1 if plan.quick or targets > 1 else MINUTE
            label = f"{_named(film)}, {targets} target(s)"
            arguments = {"device": plan.device, "targets": targets}
            baseline = "csrt" if targets > 1 else "decoding alone"
            yield Race(
                label, "command_trials.tracking", SECONDS, ("plus",), baseline, arguments, film
            )


def evaluate(plan: Plan) -> Iterator[Race]:
    clips = plan.scaled((2, 10), (8, 300), (32, 300))
    label, function = "{} clips of {} frames".format(*clips), "command_trials.evaluating"
    yield Race(label, function, SECONDS, ("plus",), "csrt", {"device": plan.device}, dataset=clips)


def _trainings(plan: Plan, films: list[tuple[str, float]]) -> Iterator[Race]:
    arguments = {"device": plan.device, "effort": plan.effort}
    for film in films:
        label = f"{_named(film)}, {plan.effort}"
        yield Race(label, "command_trials.training", SECONDS, ("plus",), None, arguments, film)


def rerun(plan: Plan) -> Iterator[Race]:
    film, methods = ("360p", 5 if plan.quick else MINUTE), ("train, served", "deployment")
    function, arguments = "command_trials.rerunning", {"device": plan.device, "effort": "smoke"}
    yield Race(
        f"{_named(film)}, smoke", function, SECONDS, methods, "train, no server", arguments, film
    )


def _named(film: tuple[str, float]) -> str:
    return f"{film[0]}, {film[1]:g} s"


CASES: dict[str, Callable[[Plan], Iterator[Race]]] = {
    "mining": mining,
    "training": training,
    "round": paper_round,
    "update-paper": lambda plan: updates(plan, "paper", "plain"),
    "update-plus": lambda plan: updates(plan, "plus", "csrt"),
    "recipes": recipes,
    "endurance": endurance,
    "decode": decode,
    "decode-long": long_decode,
    "shots": shots,
    "proposals": proposals,
    "startup": startup,
    "track": track,
    "evaluate": evaluate,
    "rerun": rerun,
    "train": lambda plan: _trainings(plan, [(s, 5 if plan.quick else MINUTE) for s in plan.sizes]),
    "accuracy": accuracy,
    "long-term": long_term,
    "update-peers": update_peers,
    "feature": lambda plan: _trainings(plan, [("1080p", 30 if plan.quick else TWO_HOURS)]),
}
GROUPS = {
    "model": list(CASES)[:7],
    "film": list(CASES)[7:11],
    "commands": list(CASES)[11:16],
    "peers": list(CASES)[16:19],
}
