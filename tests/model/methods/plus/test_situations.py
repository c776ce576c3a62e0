"""What real footage does to a target, each staged in a rendered clip for the bundled tracker."""

from dataclasses import replace

import numpy as np
import pytest
from staging import HEIGHT, SKY, WIDTH, Outcome, actor, fading, film, path, scenery

from ultracker.evaluation.regions import iou
from ultracker.model import MultiTracker, Tracker

pytestmark = pytest.mark.parametrize("seed", [0, 1, 2])


def walk(seed, frames=60):
    clip, [truth] = film([actor(seed, path((0, 120, 130), (frames - 1, 200, 150)))], scenery(seed))
    return clip, truth


def other_shot(seed, frames):
    walkers = [actor(seed + 50, path((0, 150, 140), (frames - 1, 300, 100)))]
    return film(walkers, scenery(seed + 50))[0]


def test_a_target_that_leaves_stays_lost_where_it_was_last_seen(seed):
    route = path((0, 350, 130), (45, WIDTH + 60, 130), (200, WIDTH + 60, 130))
    frames, [truth] = film([actor(seed, route)], scenery(seed))
    outcome = Outcome(frames, truth)
    assert not outcome.lost[:25].any() and outcome.lost[50:].all()
    assert (outcome.boxes[50:] == outcome.boxes[50]).all()
    assert outcome.confidence[50:].max() < 0.3


def test_a_target_that_returns_on_the_other_side_is_found(seed):
    out = path((0, 380, 130), (35, WIDTH + 60, 130), (60, WIDTH + 60, 130))
    route = np.concatenate([out, path((0, 30, 180), (40, 110, 170))])
    frames, [truth] = film([actor(seed, route)], scenery(seed))
    assert Outcome(frames, truth).holds()


def test_a_cut_is_flagged_at_once_and_the_target_is_found_after_it(seed):
    before, truth = walk(seed, 20)
    after, [later] = film([actor(seed, path((0, 380, 80), (29, 350, 100)), 38)], scenery(seed))
    outcome = Outcome(
        before + other_shot(seed, 30) + after, np.concatenate([truth, later[[0] * 30], later])
    )
    assert outcome.lost[20:50].all() and outcome.holds()


def test_a_target_whose_look_has_changed_is_found_by_its_last_look(seed):
    first, later = actor(seed, path((0, 120, 130), (79, 200, 150))), actor(seed + 20, [(0, 0)])
    before, truth = fading(first, later.paint, np.linspace(0, 1.5, 80).clip(max=1), scenery(seed))
    back = replace(actor(seed, path((0, 380, 80), (29, 350, 100))), paint=later.paint)
    after, [there] = film([back], scenery(seed))
    frames = before + other_shot(seed, 10) + after
    assert Outcome(frames, np.concatenate([truth, there[[0] * 10], there])).holds()


def test_a_target_that_turned_while_away_is_found_when_its_shot_returns(seed):
    before, [truth] = film([actor(seed, path((0, 180, 130), (19, 200, 135)))], scenery(seed))
    turned = actor(seed, path((0, 215, 135), (19, 225, 140)), angles=1.3)
    after, [later] = film([turned], scenery(seed))
    outcome = Outcome(
        before + other_shot(seed, 30) + after, np.concatenate([truth, later[[0] * 30], later])
    )
    assert outcome.lost[20:50].all() and outcome.holds(slice(53, None), least=0.5)


def test_a_target_is_found_after_a_long_time_behind_a_wall(seed):
    frames, [truth] = film([actor(seed, path((0, 60, 130), (119, 420, 140)))], scenery(seed))
    for frame in frames:
        frame[:, 130:330] = scenery(seed + 9)[:, 130:330]
    outcome = Outcome(frames, truth)
    assert outcome.lost[38:78].all() and outcome.holds()


def test_the_box_waits_through_dark_noise(seed):
    frames, truth = walk(seed, 90)
    noise = np.random.default_rng(seed).normal(6, 4, (40, HEIGHT, WIDTH, 3))
    frames[20:60] = noise.clip(0).astype(np.uint8)
    outcome = Outcome(frames, truth)
    assert outcome.lost[20:60].all() and (outcome.boxes[20:60] == outcome.boxes[19]).all()
    assert outcome.holds()


def test_a_lost_target_does_not_take_its_twin_from_another(seed):
    leaver, stayer = (
        path((0, 400, 130), (30, WIDTH + 60, 130), (90, WIDTH + 60, 130)),
        path((0, 250, 130), (90, 280, 150)),
    )
    frames, truth = film([actor(seed, leaver), actor(seed, stayer)], scenery(seed))
    tracker = MultiTracker.load(device="cpu")
    tracker.init(frames[0], truth[:, 0])
    results = [tracker.update(frame) for frame in frames[1:]]
    assert all(gone.lost and not kept.lost for gone, kept in results[35:])
    assert iou(np.array([results[-1][1].box]), truth[1, -1:]) > 0.6


@pytest.mark.parametrize(("first", "last", "count"), [(30, 90, 30), (20, 200, 200)])
def test_the_size_follows_an_approach(seed, first, last, count):
    sides = np.geomspace(first, last, count)[:, None]
    frames, [truth] = film(
        [actor(seed, path((0, 220, 130), (count - 1, 250, 135)), sides)], scenery(seed)
    )
    outcome = Outcome(frames, truth)
    assert (
        outcome.boxes[-1, 2:] == pytest.approx(truth[-1, 2:], rel=0.15) and not outcome.lost.any()
    )


def test_the_box_changes_shape_as_a_thin_target_turns(seed):
    rod = actor(seed, path((0, 200, 130), (89, 260, 140)), (110, 28), np.linspace(0, np.pi / 2, 90))
    frames, [truth] = film([rod], SKY)
    outcome = Outcome(frames, truth)
    assert outcome.holds() and outcome.boxes[-1, 3] > 2 * outcome.boxes[-1, 2]


def test_a_still_target_on_a_plain_sky_keeps_its_size(seed):
    [still], [[box]] = film([actor(seed, [(240, 130)], 36)], SKY)
    grain = np.random.default_rng(seed).normal(0, 2, (7, HEIGHT, WIDTH, 1))
    frames = list((still + grain).clip(0, 255).astype(np.uint8)) * 85
    assert Outcome(frames, np.tile(box, (len(frames), 1))).boxes[-1, 2:] == pytest.approx(
        box[2:], rel=0.1
    )


def test_a_box_on_bare_ground_stays_put_while_nothing_moves(seed):
    [still], _ = film([actor(seed, [(240, 170)], 36)], SKY)
    grain = np.random.default_rng(seed).integers(-2, 3, (7, HEIGHT, WIDTH, 1))
    frames = list((still + grain).clip(0, 255).astype(np.uint8)) * 30
    assert Outcome(frames, np.tile((222.0, 110, 36, 36), (len(frames), 1))).holds(least=0.95)


def test_a_target_at_a_steady_speed_on_a_plain_sky_is_not_taken_for_still(seed):
    frames, [truth] = film([actor(seed, path((0, 60, 130), (59, 355, 130)))], SKY)
    assert Outcome(frames, truth).overlap.min() > 0.85


def test_a_target_that_creeps_is_not_taken_for_still(seed):
    frames, [truth] = film([actor(seed, path((0, 200, 130), (299, 215, 130)))], scenery(seed))
    assert Outcome(frames, truth).holds(least=0.85)


def test_lost_below_trades_misses_against_false_alarms(seed):
    frames, truth = walk(seed)
    for time, frame in enumerate(frames[20:]):  # a fog thickens until nothing is left
        frame[:] = frame + (scenery(seed + 9) - frame) * min(time / 30, 1)
    trackers = (
        Tracker.load(device="cpu", settings={"lost_below": each}, eager=True)
        for each in (0.02, 0.3, 0.85)
    )
    rarely, usually, often = (Outcome(frames, truth, tracker).lost.sum() for tracker in trackers)
    assert rarely <= usually <= often and rarely < often
