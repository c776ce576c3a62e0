"""Train on a small rendered film, compare the scores before and after, and track a new clip."""

import argparse
import shutil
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
    "tracks.starts": 24,
    "head.passes": 1,
    "fit.updates": 500,
    "fit.pairs": 16,
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("ultracker-demo.mp4"),
        metavar="FILE.mp4",
        help="the tracked video (default: ultracker-demo.mp4); FILE-input.mp4 has no boxes",
    )
    options.add_force(parser)
    options.add_set(parser)
    options.add_device(parser)
    pipeline.add_store(parser)


def run(args: argparse.Namespace) -> None:
    from ultracker.flows.request import Request
    from ultracker.media.files import atomic_output, check_output
    from ultracker.media.synthetic import render_clips, render_film

    plain = args.out.with_stem(f"{args.out.stem}-input")
    for path in (args.out, plain):
        check_output(path, force=args.force)
    with tempfile.TemporaryDirectory() as folder:
        film = Path(folder) / "rendered-film.mp4"
        render_film(film)
        changes = SETTINGS | dict(args.set)
        request = Request([str(film)], set=changes, store=args.store, device=args.device)
        summary = train.train(request)
        (clip,) = render_clips(Path(folder) / "clips", count=1, frames=120, seed=1)
        _track(clip, summary["weights"], args)
        with atomic_output(plain, force=args.force) as partial:
            shutil.copyfile(clip, partial)
    print(train.describe(summary | {"video": args.out}))


def _track(clip: Path, weights: str, args: argparse.Namespace) -> None:
    from ultracker.evaluation import datasets
    from ultracker.jobs.follow import follow
    from ultracker.jobs.formats.base import Job
    from ultracker.jobs.outputs import Outputs
    from ultracker.jobs.prompts import Prompts
    from ultracker.media.video import Video
    from ultracker.model import MultiTracker

    tracker, video = MultiTracker.load(weights, device=args.device), Video(clip)
    prompts = Prompts.in_frame(0, [tuple(datasets.load(clip)[0].truth[0].tolist())])
    with Outputs(Job(clip.name, video.facts, prompts, args.force)) as outputs:
        outputs.add_render(args.out, None)
        for step in follow(tracker, video, prompts, 0):
            outputs.write(step)
