from dataclasses import astuple

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ultracker.media.pool import draw_start_frames
from ultracker.media.settings import ShotSettings
from ultracker.media.shots import REASONS, analyse
from ultracker.model.errors import InputError

UNTRIMMED = ShotSettings(trim_start_seconds=0, trim_end_seconds=0)


def take(seed, count=20):
    """(count, 36, 64) thumbnails of a pan."""
    coarse = np.random.default_rng(seed).integers(60, 200, (12, 22), np.uint8)
    view = cv2.resize(coarse, (64, 36))
    return np.stack([np.roll(view, step, 1) for step in range(count)])


def flat(level, count):
    return np.full((count, 36, 64), level, np.uint8)


def timeline(*takes, fps=24, **changes):
    film = np.concatenate(takes)
    return analyse([film], np.arange(len(film)) / fps, UNTRIMMED.override(changes))


def test_cuts_fall_exactly_and_drops_are_counted():
    found = timeline(take(0), take(1), flat(0, 15), take(2, 10), flat(128, 15), take(3))
    assert found.shots().tolist() == [[0, 19], [20, 39], [80, 99]]
    assert found.summary() == {
        "frames": 100,
        "shots": 3,
        "dropped_share": 0.4,
        "dropped": {"trimmed": 0, "credits": 0, "dark": 15, "flat": 15, "short": 10},
    }


@pytest.mark.parametrize("flash", [flat(255, 1), flat(255, 3), take(9, 2)])
def test_a_flash_is_not_a_cut_and_not_a_start(flash):
    film = take(0, 10).repeat(4, 0)
    film[20 : 20 + len(flash)] = flash
    found = timeline(film)
    assert found.shots().tolist() == [[0, 39]]
    assert not found.moves[19 : 20 + len(flash)].any()


def test_bars_hide_no_cut_and_may_change():
    first, second, third = take(0), take(1), take(2)
    for film in (first, second):
        film[:, :6] = film[:, -6:] = 16
    third[:, :, :20] = third[:, :, -20:] = 0
    assert np.corrcoef(first[-1].ravel(), second[0].ravel())[0, 1] > 0.3
    found = timeline(first, second, third)
    assert found.shots()[:, 0].tolist() == [0, 20, 40]
    assert (found.top[0], found.left[0]) == pytest.approx((7 / 36, 0))
    assert (found.top[50], found.left[50]) == pytest.approx((0, 21 / 64))


def test_a_dark_grainy_scene_is_kept():
    grain = np.random.default_rng(0).normal(0, 1, (40, 36, 64))
    found = timeline((take(0, 40) / 14 + grain).astype(np.uint8))
    assert found.shots().tolist() == [[0, 39]]
    assert found.moves[:-1].all() and not found.top.any()


@pytest.mark.parametrize(("fps", "kept"), [(0.05, [6, 342]), (24, [9, 333])])
def test_trims_are_the_papers_for_a_feature_and_shrink_for_a_short(fps, kept):
    found = timeline(take(0, 361), fps=fps, trim_start_seconds=120, trim_end_seconds=360)
    assert np.abs(found.shots() - kept).max() <= 1


def test_scrolling_is_credits_only_late_in_a_film():
    page = take(5, 1)[0]
    roll = np.stack([np.roll(page, -step, 0) for step in range(40)])
    found = timeline(roll, take(0, 100), roll, fps=2)
    assert (found.dropped[:130] == 0).all()
    assert (found.dropped[141:-1] == REASONS.index("credits")).all()


def test_without_grouping_pairs_may_cross_cuts():
    assert timeline(take(0), take(1)).last[[0, 20]].tolist() == [19, 39]
    assert timeline(take(0), take(1), group=False).last[[0, 20]].tolist() == [39, 39]


@given(st.lists(st.integers(0, 45), max_size=6))
def test_chunk_boundaries_change_nothing(boundaries):
    film = np.concatenate([take(0), flat(255, 2), take(0)[::-1], take(1, 3)])
    chunked = analyse(np.split(film, sorted(boundaries)), np.arange(45) / 24, UNTRIMMED)
    np.testing.assert_equal(astuple(chunked), astuple(timeline(film)))


def test_the_pool_skips_copies_and_numbers_frames_across_films():
    films = [timeline(take(0, 10).repeat(2, 0)), timeline(flat(0, 5), take(1, 12))]
    starts = draw_start_frames(films, 1000)
    assert [start.frame for start in starts] == [*range(1, 19, 2), *range(25, 36)]
    assert {start.last for start in starts} == {19, 36}


def test_pools_nest_and_a_long_take_does_not_swamp_them():
    films = [timeline(take(0, 900), take(1, 100))]
    small, large = draw_start_frames(films, 40), draw_start_frames(films, 80)
    assert set(small) < set(large)
    assert sum(start.frame >= 900 for start in large) == pytest.approx(20, abs=2)


@pytest.mark.parametrize(
    ("film", "cause"),
    [
        (flat(3, 40), "too dark"),
        (flat(200, 40), "too plain"),
        (take(0, 3), "too short"),
        (take(0, 1), "too short"),
        (take(0, 1).repeat(40, 0), "Nothing moves"),
    ],
)
def test_a_film_with_nothing_to_learn_says_why(film, cause):
    with pytest.raises(InputError, match=cause):
        draw_start_frames([analyse([film], np.arange(len(film)) / 24, ShotSettings())], 10)
