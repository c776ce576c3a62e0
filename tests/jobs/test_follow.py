"""The passes, with a tracker whose boxes tell where it started and which frames it has seen."""

from math import nan

import cv2
import numpy as np
import pytest

from ultracker.jobs.follow import follow, follow_both_ways
from ultracker.jobs.prompts import Prompts
from ultracker.jobs.rows import Row
from ultracker.media.video import Video
from ultracker.runtime.engine import Result
from ultracker.runtime.targets import ManyTargets

GONE, GUESS = "gone", "guess"


class Counting:
    """Moves a box right by one pixel for the next frame, and left for the one before."""

    def __init__(self, interrupt_at=None):
        self.states, self.interrupt_at = [], interrupt_at

    def add(self, pictures, boxes):
        self.states += [(int(pictures[0].pixels[0, 0, 0]), box) for box in boxes]

    def keep(self, indices):
        self.states = [self.states[index] for index in indices]

    def step(self, pictures, rivals):
        now = int(pictures[0].pixels[0, 0, 0])
        if now == self.interrupt_at:
            raise KeyboardInterrupt
        assert all(abs(now - then) == 1 for then, _ in self.states)
        self.states = [(now, (x + now - then, *rest)) for then, (x, *rest) in self.states]
        return [Result(box, 0.5, False) for _, box in self.states]


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    folder = tmp_path_factory.mktemp("frames")
    for index in range(8):
        cv2.imwrite(folder / f"{index}.png", np.full((16, 100), index, np.uint8))
    return Video(folder)


def prompts(**targets):
    """From each target's `{frame: x}`."""
    rows = {}
    for target, places in targets.items():
        for index, x in places.items():
            box = {GONE: (nan,) * 4, GUESS: (500, 1, 5, 5)}.get(x, (x, 1, 5, 5))
            rows.setdefault(index, {})[target] = Row(target, box, 1, x in (GONE, GUESS))
    return Prompts(rows, {})


def paths(steps):
    """Each target's `{frame: x}`."""
    found, indices = {}, []
    for step in steps:
        indices.append(step.index)
        for row in step.rows:
            x = GONE if row.gone else GUESS if row.lost else row.box[0]
            found.setdefault(row.target, {})[step.index] = x
    assert indices == list(range(indices[0], indices[-1] + 1))
    return found


def test_rows_start_correct_and_end_targets(video):
    given = prompts(a={0: 10, 3: 50, 5: GONE, 7: 20}, b={2: 30, 4: GUESS})
    assert paths(follow(ManyTargets(Counting()), video, given, 0)) == {
        "a": {0: 10, 1: 11, 2: 12, 3: 50, 4: 51, 5: GONE, 7: 20},
        "b": {2: 30, 3: 31, 4: GUESS, 5: 33, 6: 34, 7: 35},
    }


def test_a_stretch_is_tracked_from_the_last_boxes_before_it(video):
    given = prompts(a={0: 10, 2: 50}, b={0: 30, 1: GONE}, c={7: 9})
    steps = follow(ManyTargets(Counting(interrupt_at=1)), video, given, 4, 5)
    assert paths(steps) == {"a": {4: 52, 5: 53}}


@pytest.mark.parametrize("pictures", [False, True])
@pytest.mark.parametrize(("start", "end"), [(0, None), (1, 4), (3, 7), (0, 1), (6, None)])
def test_each_target_is_also_tracked_back_from_its_first_box(video, pictures, start, end):
    given = prompts(a={2: 10, 4: 50}, b={5: 30})
    tracker = ManyTargets(Counting())
    steps = list(follow_both_ways(tracker, video, given, start, end, pictures=pictures))
    whole = {"a": [8, 9, 10, 11, 50, 51, 52, 53], "b": range(25, 33)}
    wanted = range(start, (end or 7) + 1)
    assert paths(steps) == {name: {i: xs[i] for i in wanted} for name, xs in whole.items()}
    assert [step.seconds for step in steps] == pytest.approx(np.divide(wanted, 30), abs=1e-5)
    assert not pictures or [step.image[0, 0, 0] for step in steps] == list(wanted)


def test_a_row_without_a_box_ends_the_way_back_too(video):
    steps = follow_both_ways(
        ManyTargets(Counting()), video, prompts(a={3: GONE, 5: 30}), 0, 6, pictures=False
    )
    assert paths(steps) == {"a": {3: GONE, 4: 29, 5: 30, 6: 31}}


def test_an_interrupted_backward_pass_gives_up_what_it_has(video):
    tracker, steps = ManyTargets(Counting(interrupt_at=2)), []
    with pytest.raises(KeyboardInterrupt):
        steps.extend(follow_both_ways(tracker, video, prompts(a={5: 30}), 0, pictures=True))
    assert paths(steps) == {"a": {3: 28, 4: 29, 5: 30}}
