"""Train on a small rendered film, compare the scores before and after, and track a new clip."""

import argparse
import tempfile
from pathlib import Path

from ultracker.cli import options, pipeline, train

# About a minute on two cores.
SETTINGS = {
    "schedule.start_frames": 48,
    "schedule.rounds": 2,
    "mining.shots_per_round": 12,
    "mining.proposals": 16,
    "training.steps": 100,
    "training.batch": 16,
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("ultracker-demo.mp4"),
        metavar="FILE.mp4",
        help="the tracked video (default: ultracker-demo.mp4)",
    )
    options.add_force(parser)
    options.add_set(parser)
    options.add_device(parser)
    pipeline.add_store(parser)


def run(args: argparse.Namespace) -> None:
    from ultracker.flows.request import Request
    from ultracker.media.files import atomic_output, check_output
    from ultracker.media.synthetic import render_clips, render_film

    check_output(args.out, force=args.force)
    with tempfile.TemporaryDirectory() as folder:
        film = Path(folder) / "rendered-film.mp4"
        render_film(film)
        changes = SETTINGS | dict(args.set)
        request = Request([str(film)], set=changes, store=args.store, device=args.device)
        summary = train.train(request)
        (clip,) = render_clips(Path(folder) / "clips", count=1, frames=120, seed=1)
        with atomic_output(args.out, force=args.force) as partial:
            _track(clip, summary["weights"], args.device, partial)
    print(train.describe(summary | {"video": args.out}))


def _track(clip: Path, weights: str, device: str | None, out: Path) -> None:
    from ultracker.evaluation import datasets, tracks
    from ultracker.media import synthetic, video, writer
    from ultracker.model import MultiTracker

    tracker = MultiTracker.load(weights, device=device)
    box = datasets.load(clip)[0].truth[0].tolist()
    with writer.VideoWriter(out, synthetic.FPS) as film:
        for frame, results in tracks.follow(tracker, video.read_frames(clip), [box]):
            film.write(tracks.drawn(frame, results))
