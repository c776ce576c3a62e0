import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra import numpy as arrays

from ultracker.runtime.levels import Levels

SCENE = np.random.default_rng(0).integers(0, 256, (60, 80))


@pytest.mark.parametrize(
    "deep",
    [
        (7700 + 2 * SCENE).astype(np.uint16),
        (4 * SCENE).astype(">u2"),
        (257 * SCENE).astype(np.int32),
        (SCENE - 1000).astype(np.int16),
        (SCENE / 255).astype(np.float32),
        293 + SCENE * 1e-7,
    ],
    ids=lambda deep: str(deep.dtype),
)
def test_a_scene_looks_the_same_in_any_units(deep):
    usual = Levels.fit(SCENE)(SCENE).astype(int)
    assert np.abs(Levels.fit(deep)(deep) - usual).max() <= 1
    assert np.corrcoef(usual.ravel(), SCENE.ravel())[0, 1] > 0.999 and np.ptp(usual) > 190


def test_grey_colour_and_alpha_give_one_mapping():
    grey = (7700 + SCENE).astype(np.uint16)
    with_alpha = np.dstack([grey, grey, grey, 200 * SCENE.astype(np.uint16)])
    assert Levels.fit(grey) == Levels.fit(with_alpha[..., :3]) == Levels.fit(with_alpha)


def test_hot_pixels_blank_borders_and_holes_cost_no_contrast():
    frame = 7700.0 + SCENE
    frame[:10], frame[20, :20], frame[30:33] = 0, 60000 + np.arange(20), np.nan
    image = Levels.fit(frame)(frame)
    assert np.ptp(image[40:]) > 180 and not image[30:33].any()


def test_what_is_later_brighter_than_the_first_frame_keeps_detail():
    assert len(np.unique(Levels.fit(SCENE)(SCENE + 255))) > 20


def test_eight_bits_stay_as_they_are():
    frame = (SCENE // 9).astype(np.uint8)
    assert Levels.fit(frame)(frame) is frame


@given(arrays.arrays(arrays.integer_dtypes() | arrays.floating_dtypes(sizes=(16, 32)), (4, 5)))
def test_any_frame_keeps_its_shape_and_the_order_of_its_values(frame):
    image = Levels.fit(frame)(frame)
    assert (image.dtype, image.shape) == (np.uint8, frame.shape)
    known = ~np.isnan(frame)
    assert (np.diff(image[known][frame[known].argsort()].astype(int)) >= 0).all()
