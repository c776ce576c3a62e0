"""Each part of the tracker has clips that it wins, and that are lost without it."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from staging import SKY, WIDTH, Outcome, actor, fading, film, path, scenery

from ultracker.model import Tracker
from ultracker.model.tracking import evidence, probation, recovery
from ultracker.model.tracking.camera import CameraModel, CameraMotion

SEEDS = range(4)


def twins_crossing(seed):
    ours, twin = path((0, 90, 130), (59, 315, 138)), path((0, 390, 140), (59, 165, 132))
    frames, [truth, _] = film([actor(seed, ours, 36), actor(seed, twin, 36)], scenery(seed))
    return frames, truth


def returning_elsewhere(seed):
    out = path((0, 400, 130), (20, WIDTH + 60, 130), (25, WIDTH + 60, 130))
    route = np.concatenate([out, path((0, 40, 200), (50, 90, 190))])
    frames, [truth] = film([actor(seed, route)], scenery(seed))
    return frames, truth


def beside_a_twin_on_other_ground(seed):
    """After a cut, the target has turned a little, and its twin has not."""
    before, [truth] = film([actor(seed, path((0, 120, 130), (9, 130, 135)))], scenery(seed))
    ours = actor(seed, path((0, 380, 80), (14, 370, 90)), angles=0.3)
    twin = actor(seed, path((0, 250, 200), (14, 260, 190)))
    ground = scenery(seed).copy()
    ground[130:, 185:325] += np.float32([40, 0, -40])
    after, [later, _] = film([ours, twin], ground)
    away = [scenery(seed + 50).astype(np.uint8)] * 4
    return before + away + after, np.concatenate([truth, later[[0] * 4], later])


def after_a_look_alike(seed):
    """After a cut, a look-alike is in view for a few frames before the target is."""
    before, [truth] = film([actor(seed, path((0, 120, 130), (9, 130, 135)))], scenery(seed))
    double, stranger = (actor(s, path((0, 200, 200), (29, 220, 190))) for s in (seed, seed + 20))
    double = replace(double, paint=0.75 * double.paint + 0.25 * stranger.paint)
    ours = actor(seed, path((0, WIDTH + 60, 80), (7, WIDTH + 60, 80), (8, 380, 80), (29, 360, 90)))
    after, [later, _] = film([ours, double], scenery(seed))
    away = [scenery(seed + 50).astype(np.uint8)] * 4
    return before + away + after, np.concatenate([truth, later[[0] * 4], later])


def changing_on_the_move(seed):
    """Most of the target's pattern is replaced within a few frames."""
    thing, other = (actor(s, path((0, 40, 130), (49, 430, 140)), 36) for s in (seed, seed + 20))
    return fading(thing, other.paint, ((np.arange(50) - 20) / 8).clip(0, 0.8), scenery(seed))


def speeding_up(seed):
    route = np.stack([30 + 1.05 * np.arange(30) ** 2, np.full(30, 130)], 1)
    frames, [truth] = film([actor(seed, route, 28)], scenery(seed, 1000))
    return frames, truth


def shimmering(seed):
    """A red target whose pattern is new in each frame, and slow enough for the scenery to hold."""
    route, backdrop = path((0, 100, 130), (39, 300, 140)), scenery(seed).mean(2, keepdims=True)
    frames = []
    for time, centre in enumerate(route):
        thing = actor(seed, [centre], 36)
        paint = scenery(100 + time, 96, 96) * np.float32(0.4) + np.float32([110, 55, 55])
        [frame], _ = film([replace(thing, paint=paint)], backdrop.repeat(3, 2))
        frames.append(frame)
    return frames, film([actor(seed, route, 36)], SKY)[1][0]


def shaking(seed):
    [still], [[box]] = film([actor(seed, [(240, 130)], 16)], scenery(seed))
    shifts = np.tile([[0, 0], [40, 0], [0, 0], [0, 36]], (5, 1))
    return [np.roll(still, shift, (1, 0)) for shift in shifts], box + np.pad(
        shifts, [(0, 0), (0, 2)]
    )


def stretching(seed):
    sides = np.geomspace((30, 70), (80, 30), 50)
    frames, [truth] = film([actor(seed, path((0, 200, 130), (49, 250, 135)), sides)], scenery(seed))
    return frames, truth


def wins(clip, tracker):
    return sum(Outcome(*clip(seed), tracker).holds() for seed in SEEDS)


def eager(settings):
    return Tracker.load(device="cpu", settings=settings, eager=True)


def assert_needed(clip, without, with_it=None):
    whole = wins(clip, with_it or Tracker.load(device="cpu"))
    assert whole >= len(SEEDS) - 1 and wins(clip, without) < whole


@pytest.mark.parametrize(
    ("clip", "changes"),
    [
        (twins_crossing, {"course": 0}),
        (returning_elsewhere, {"recovery.candidates": 0}),
        (speeding_up, {"filter.momentum": 0, "recovery.candidates": 0}),
        (stretching, {"shape.noise": 100}),
    ],
    ids=["course", "recovery", "motion", "shape"],
)
def test_a_part_is_needed(clip, changes):
    assert_needed(clip, eager(changes))


def test_the_filter_needs_colour():
    unaided = {"shape.noise": 100, "recovery.candidates": 0, "lost_below": 0}
    colourless = {"filter.colour.weight": 0, "filter.colour.attention": 0}
    assert_needed(shimmering, eager(unaided | colourless), eager(unaided))


def test_the_search_needs_colour(monkeypatch):
    monkeypatch.setattr(recovery, "_FOR_COLOURS", (0.0, 0.0))
    assert_needed(beside_a_twin_on_other_ground, eager({}))


def test_probation_is_needed(monkeypatch):
    monkeypatch.setattr(probation, "_SEARCHES", 0)
    assert_needed(after_a_look_alike, eager({}))


def test_the_evidence_needs_motion(monkeypatch):
    monkeypatch.setattr(evidence, "_MOVING_ODDS", 0)
    assert_needed(changing_on_the_move, eager({}))


def test_the_camera_is_needed(monkeypatch):
    def blind(self, state, frames):
        nothing = torch.zeros_like(state.pan)
        return state, CameraMotion(nothing, nothing, state.pan[:, 0] > 0)

    monkeypatch.setattr(CameraModel, "step", blind)
    assert_needed(shaking, eager({}))
