import cv2
import numpy as np
import pytest
import torch

from ultracker.media.proposals import propose, require_selective_search
from ultracker.media.settings import ProposalSettings
from ultracker.media.workers import thread_map
from ultracker.model.core.boxes import iou
from ultracker.model.errors import InputError

SETTINGS = ProposalSettings(size=160)


def overlaps(a, b):
    return iou(torch.as_tensor(a)[:, None], torch.as_tensor(b))


def test_the_ranking_is_the_same_on_every_call_and_thread(scene):
    image = scene(size=(320, 192))[0]
    first, *others = thread_map(
        lambda _: propose(image, SETTINGS.override({"limit": 30})), range(4)
    )
    assert len(first[0]) == 30 and (np.diff(first[1]) <= 0).all()
    for other in others:
        np.testing.assert_equal(other, first)


def test_an_object_ranks_first_and_bars_get_no_boxes(scene):
    image = scene(size=(320, 192))[0] // 16 + 60
    image[70:120, 200:260] = (250, 220, 30)
    image[:24] = image[-24:] = 0
    boxes, _ = propose(image, SETTINGS, (0, 0.125, 1, 0.875))
    assert overlaps(boxes[:1], [[200.0, 70, 60, 50]]) > 0.7
    assert boxes[:, 1].min() >= 24 and (boxes[:, 1] + boxes[:, 3]).max() <= 168


def test_overlapping_boxes_go_only_when_nms_is_asked_for(scene):
    image = scene(size=(320, 192))[0]
    plain, suppressed = (propose(image, SETTINGS.override({"overlap": o}))[0] for o in (1, 0.3))
    assert overlaps(suppressed, suppressed).triu(1).max() <= 0.3001
    assert overlaps(plain, plain).triu(1).max() > 0.5


@pytest.mark.parametrize("shape", [(90, 160, 3), (1, 1, 3), (4, 900, 3)])
def test_a_frame_with_nothing_in_it_has_no_proposals(shape):
    boxes, scores = propose(np.full(shape, 90, np.uint8), SETTINGS)
    assert boxes.shape == (0, 4) and scores.shape == (0,)


def test_the_wrong_opencv_wheel_is_named(monkeypatch):
    require_selective_search()
    monkeypatch.delattr(cv2, "ximgproc")
    with pytest.raises(InputError, match="opencv-contrib-python-headless"):
        require_selective_search()
