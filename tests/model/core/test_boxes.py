import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from ultracker.model.core.boxes import around, centres, iou, suppress

box = st.tuples(st.integers(0, 20), st.integers(0, 20), st.integers(1, 12), st.integers(1, 12))


def pixels(box):
    x, y, w, h = box
    return {(i, j) for i in range(x, x + w) for j in range(y, y + h)}


def overlap(a, b):
    return len(pixels(a) & pixels(b)) / len(pixels(a) | pixels(b))


@given(box, box)
def test_iou_counts_pixels(a, b):
    assert iou(*torch.tensor([a, b]).double()) == pytest.approx(overlap(a, b))


@given(box)
def test_centre_and_size_give_the_box_back(box):
    box = torch.tensor(box).float()
    assert torch.equal(around(centres(box), box[2:]), box)


@given(st.lists(box, min_size=1, max_size=12), st.integers(1, 6), st.randoms())
def test_suppression_is_greedy(boxes, limit, random):
    scores = random.sample(range(-3, 20), len(boxes))
    expected = []
    for index in sorted(range(len(boxes)), key=lambda index: -scores[index]):
        if scores[index] >= 0 and all(overlap(boxes[index], boxes[k]) <= 0.3 for k in expected):
            expected.append(index)
    kept = suppress(
        torch.tensor([boxes]).double(), torch.tensor([scores]).double(), overlap=0.3, limit=limit
    )
    assert kept[0].nonzero().flatten().tolist() == sorted(expected[:limit])
