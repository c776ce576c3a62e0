"""Which frames do without the head, the learning and the search, and that nothing is missed."""

import numpy as np
import pytest
import torch
from staging import WIDTH, Outcome, actor, film, path, scenery

from ultracker.model import Weights
from ultracker.model.core.frames import Frames


@pytest.fixture(scope="module")
def stroll():
    frames, [truth] = film([actor(0, path((0, 120, 130), (39, 170, 150)))], scenery(0))
    return frames, truth


@torch.no_grad()
def work_done(frames, box, settings=None):
    """For each frame after the first, whether it took the short way, and whether it searched."""
    weights, cpu = Weights.load().with_settings(settings or {}), torch.device("cpu")
    loop, rivals = (
        weights.method.loop(weights.network(), weights.tracker, cpu),
        torch.zeros(1, 1, 5),
    )
    first, *rest = (Frames.pack([image], cpu) for image in frames)
    state, searches, rows = loop.start(first, torch.tensor(box[None]).float()), False, []
    for frame in rest:
        fork = loop.fork(
            loop.search_frame(state, frame, rivals) if searches else state, frame, rivals
        )
        rows.append((bool(fork.easy), searches))
        state, estimate = fork.joined()
        searches = bool(estimate.wants_search)
    return np.array(rows).T


@pytest.mark.parametrize("most", [0, 2, 4])
def test_a_steady_target_takes_as_many_shortcuts_in_a_row_as_it_may(stroll, most):
    frames, truth = stroll
    short, _ = work_done(frames, truth[0], {"shortcuts": most})
    assert np.diff(np.flatnonzero(~short)).max() == most + 1


def test_a_target_that_changes_fast_takes_few(stroll):
    sides = 48 * 1.5 ** np.stack([np.sin(np.arange(40) / 3), np.cos(np.arange(40) / 3)], 1)
    frames, [truth] = film([actor(0, path((0, 120, 130), (39, 170, 150)), sides)], scenery(0))
    changing, steady = work_done(frames, truth[0]), work_done(stroll[0], stroll[1][0])
    assert changing[0].mean() < steady[0].mean() / 2


@pytest.mark.parametrize("moment", range(30, 35))
@pytest.mark.parametrize(("then", "delay"), [(1, 0), (0, 1)], ids=["a cut", "a vanishing"])
def test_a_loss_is_noticed_wherever_it_falls_among_the_shortcuts(stroll, moment, then, delay):
    frames, truth = stroll
    outcome = Outcome(frames[:moment] + [scenery(then).astype(np.uint8)] * (40 - moment), truth)
    assert not outcome.lost[:moment].any() and outcome.lost[moment + delay :].all()


def test_a_long_search_slackens_until_the_next_cut(stroll):
    frames, truth = stroll
    elsewhere = [scenery(1).astype(np.uint8)] * 100 + [scenery(2).astype(np.uint8)] * 10
    _, searched = work_done(frames[:11] + elsewhere, truth[0])
    assert searched[11:70].all() and searched[80:110].mean() == 0.5 and searched[111:].all()


def test_a_target_that_walks_back_in_after_long_is_found():
    out = path((0, 380, 130), (35, WIDTH + 60, 130), (500, WIDTH + 60, 130))
    route = np.concatenate([out, path((0, 30, 180), (60, 130, 170))])
    frames, [truth] = film([actor(0, route)], scenery(0))
    outcome = Outcome(frames, truth)
    assert outcome.lost[50:500].all() and outcome.holds()
