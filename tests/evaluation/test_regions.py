import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ultracker.evaluation.regions import as_boxes, as_polygons, iou, pixel_overlap

boxes = st.tuples(*[st.integers(-20, 40)] * 2, *[st.integers(2, 40)] * 2).map(np.float64)


@given(boxes, boxes)
def test_whole_pixel_boxes_overlap_by_their_iou(a, b):
    assert pixel_overlap(a, b, None) == pytest.approx(iou(a, b))


@given(boxes)
def test_a_box_survives_being_a_polygon(box):
    np.testing.assert_allclose(as_boxes(as_polygons(box[None]))[0], box, atol=1e-9)


def test_a_diamond_counts_the_pixels_on_and_inside_it():
    diamond = np.array([2, 0, 4, 2, 2, 4, 0, 2.0])
    assert pixel_overlap(diamond, np.array([0, 0, 5, 5.0]), None) == 13 / 25
    assert pixel_overlap(diamond, np.array([0, 0, 1, 1.0]), None) == 0
    np.testing.assert_allclose(as_boxes(diamond[None])[0, 2:], 4 / 2**0.5 + 1)


def test_pixels_outside_the_frame_do_not_count():
    a, b = np.array([-10, 0, 20, 10.0]), np.array([0, 0, 10, 10.0])
    assert (pixel_overlap(a, b, None), pixel_overlap(a, b, (50, 50))) == (0.5, 1)


@pytest.mark.parametrize("box", [[np.nan] * 4, [1, 1, 0, 5], [1, 1, -3, -3], [1e12, 1e12, 5, 1e12]])
def test_an_empty_or_wild_box_overlaps_nothing(box):
    assert pixel_overlap(np.array(box, float), np.array([0, 0, 9, 9.0]), None) == 0
    assert iou(np.array(box, float), np.array([0, 0, 9, 9.0])) == 0
