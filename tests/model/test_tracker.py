import multiprocessing
import weakref
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image

from ultracker.model import InputError, MultiTracker, Tracker
from ultracker.model.weights import Weights

BOX = (40.0, 30.0, 30.0, 24.0)


@pytest.fixture(scope="module", params=["paper", "bundled"])
def weights(request):
    if request.param == "bundled":
        return Weights.load()
    return Weights.untrained("paper", {"tracker.view.pixels": 63})


def track(weights, frames, box=BOX, device="cpu", eager=False):
    tracker = Tracker(weights, device=device, eager=eager)
    tracker.init(frames[0], box)
    return [tracker.update(frame) for frame in frames[1:]]


def test_it_follows_a_pan(weights, pan, device):
    last = track(weights, pan, device=device)[-1]
    assert last.box == pytest.approx((62, 41, 30, 24), abs=1.5)
    assert not last.lost


@pytest.mark.parametrize("rate", [0.99, 1.01])
def test_the_box_follows_a_zoom(texture, rate):
    picture = Image.fromarray(texture(240, 240))
    reaches = 80 / rate ** np.arange(30)
    frames = [picture.resize((160, 160), box=(120 - r, 120 - r, 120 + r, 120 + r)) for r in reaches]
    side = 40 * rate**29
    last = track(Weights.load(), frames, (60, 60, 40, 40))[-1]
    # The size lags a steady zoom. A box that kept its size would be off by a quarter or more.
    assert last.box == pytest.approx((80 - side / 2, 80 - side / 2, side, side), abs=0.12 * side)


def test_grey_arrays_pil_images_and_views_give_the_same_boxes(weights, pan):
    grey = [frame[..., 0] for frame in pan[:3]]
    expected = track(weights, [np.dstack([frame] * 3) for frame in grey])
    assert track(weights, grey) == expected
    assert track(weights, [Image.fromarray(frame) for frame in grey]) == expected
    assert track(weights, [np.dstack([frame] * 4)[..., ::-1] for frame in grey]) == expected


def test_colours_survive_a_reversed_view_and_an_alpha_channel(weights, pan):
    expected = track(weights, pan[:3])
    assert track(weights, [frame[..., ::-1].copy()[..., ::-1] for frame in pan[:3]]) == expected
    for mode in ("RGB", "RGBA"):
        pictures = [Image.fromarray(frame).convert(mode) for frame in pan[:3]]
        assert track(weights, pictures) == track(weights, list(map(np.array, pictures))) == expected


@pytest.mark.parametrize("eager", [False, True])
def test_a_batch_equals_its_targets_tracked_alone(weights, pan, device, eager):
    small = [frame[:90, :100] for frame in pan]
    boxes = [BOX, (70, 50, 20, 40), (20, 20, 25, 25)]
    tracker = MultiTracker(weights, eager=eager, device=device)
    tracker.init([pan[0], pan[0], small[0]], boxes)
    for index in range(1, 6):
        tracker.update([pan[index], pan[index], small[index]])
    tracker.keep([2, 1])
    together = tracker.update([small[6], pan[6]])
    alone = track(weights, small[:7], boxes[2])[-1], track(weights, pan[:7], boxes[1])[-1]
    for found, expected in zip(together, alone, strict=True):
        assert found.box == pytest.approx(expected.box, abs=0.25)


@pytest.mark.parametrize("eager", [False, True])
def test_restarting_one_target_leaves_the_other(weights, pan, device, eager):
    tracker = MultiTracker(weights, eager=eager, device=device)
    tracker.init(pan[0], [BOX, (90, 60, 20, 20)])
    for frame in pan[1:5]:
        tracker.update(frame)
    tracker.restart(1, pan[4], (20, 70, 24, 24))
    first, second = tracker.update(pan[5])
    assert first.box == pytest.approx((50, 35, 30, 24), abs=1)
    assert second.box == pytest.approx((22, 71, 24, 24), abs=1)


def test_a_dropped_tracker_frees_its_memory_at_once(weights, pan):
    tracker = MultiTracker(weights)
    tracker.init(pan[0], [BOX])
    tracker.update(pan[1])
    alive = weakref.ref(tracker)
    del tracker
    assert alive() is None


def test_a_still_target_keeps_its_box(weights, pan):
    assert track(weights, [pan[0]] * 150)[-1].box == pytest.approx(BOX, abs=0.5)


def test_black_frames_are_lost_and_change_nothing(weights, pan):
    results = track(weights, [pan[0], *[np.zeros_like(pan[0])] * 100, pan[1]])
    assert all(result.lost and result.box == BOX for result in results[:-1])
    assert results[-1].box == pytest.approx((42, 31, 30, 24), abs=1)
    assert not results[-1].lost


def test_a_target_first_seen_on_black_gives_finite_results(weights, pan):
    results = track(weights, [np.zeros_like(pan[0]), *pan[:3]])
    assert np.isfinite([(*result.box, result.confidence) for result in results]).all()


def test_a_target_that_vanishes_is_lost_and_its_box_stays_bounded(weights, pan, texture):
    results = track(weights, [*pan[:4], *(texture(120, 160, seed) for seed in range(1, 60))])
    assert not results[2].lost
    assert any(result.lost for result in results[3:13])
    x, y, w, h = np.array([result.box for result in results]).T
    assert (abs(x + w / 2 - 80) <= 80.01).all() and (abs(y + h / 2 - 60) <= 60.01).all()
    assert w.min() >= 6 and w.max() <= 150


@pytest.mark.parametrize("box", [(5, 5, 500, 10), (10.25, 20.5, 7.5, 9.75), (0, 0, 640, 120)])
def test_odd_boxes_are_tracked(weights, texture, box):
    scene = texture(120, 640)
    found = track(weights, [scene, np.roll(scene, 1, 0)], box)[0].box
    assert found == pytest.approx((box[0], box[1] + 1, *box[2:]), abs=0.03 * box[2] + 0.5)


@pytest.mark.parametrize(
    ("box", "message"),
    [
        ((10, 10, 0, 5), "at least 1 pixel"),
        ((10, 10, 5, -5), "at least 1 pixel"),
        ((159.5, 10, 20, 20), "less than a pixel inside the 160x120 frame"),
        ((10, 10, float("nan"), 5), "finite"),
        ((0, 0, 1e9, 5), "over 10 times"),
        ((1, 2, 3), "four numbers"),
    ],
)
def test_bad_boxes_name_the_cause(pan, box, message):
    with pytest.raises(InputError, match=message):
        Tracker.load().init(pan[0], box)


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (np.zeros((1, 1, 3), np.uint8), "1x1 pixels is too small"),
        (np.zeros((40, 40, 3), bool), "bool"),
        (torch.zeros(3, 40, 40, dtype=torch.uint8), r"shape \(3, 40, 40\)"),
        (None, "NoneType"),
    ],
)
def test_bad_frames_name_the_cause(frame, message):
    with pytest.raises(InputError, match=message):
        Tracker.load().init(frame, (0, 0, 1, 1))


def test_update_needs_init(pan):
    with pytest.raises(InputError, match="call init"):
        Tracker.load().update(pan[0])


def test_bgr_frames_give_the_same_boxes(weights, pan):
    tracker = Tracker(weights, device="cpu")
    first, *rest = (frame[..., ::-1].copy() for frame in pan[:3])
    tracker.init(first, BOX, bgr=True)
    assert [tracker.update(frame, bgr=True) for frame in rest] == track(weights, pan[:3])


def test_deep_frames_are_tracked_by_the_range_of_the_first(weights, pan):
    deep = [Image.fromarray(7000 + 2 * frame[..., 0].astype(np.uint16)) for frame in pan]
    last = track(weights, deep)[-1]
    assert last.box == pytest.approx((62, 41, 30, 24), abs=2) and not last.lost


def test_the_box_follows_frames_that_double_in_size(weights, pan):
    larger = [Image.fromarray(frame).resize((320, 240)) for frame in pan[6:]]
    last = track(weights, pan[:6] + larger)[-1]
    assert last.box == pytest.approx((124, 82, 60, 48), abs=3) and not last.lost


def test_targets_come_and_go_under_their_ids(weights, pan):
    tracker = MultiTracker(weights)
    assert tracker.update(pan[0]) == []
    first, second = tracker.add(pan[0], (90, 60, 20, 20)), tracker.add(pan[0], BOX)
    tracker.update(pan[1])
    tracker.remove(first)
    third = tracker.add(pan[1], (20, 70, 24, 24))
    assert tracker.ids == [second, third] == [1, 2]
    boxes = [result.box for result in tracker.update(pan[2])]
    np.testing.assert_allclose(boxes, [(44, 32, 30, 24), (22, 71, 24, 24)], atol=1)


def test_a_bad_index_or_id_is_an_input_error(pan):
    tracker = MultiTracker.load()
    tracker.init(pan[0], [BOX])
    for call in (
        lambda: tracker.restart(1, pan[0], BOX),
        lambda: tracker.keep([3]),
        lambda: tracker.remove(7),
    ):
        with pytest.raises(InputError, match="no target"):
            call()
    assert len(tracker.update(pan[1])) == 1


@pytest.mark.parametrize("eager", [False, True])
def test_a_callers_torch_settings_change_nothing(weights, pan, eager):
    expected = track(weights, pan[:3], eager=eager)
    torch.set_default_dtype(torch.float64)
    try:
        with torch.autocast("cpu", torch.float16):
            assert track(weights, pan[:3], eager=eager) == expected
        assert torch.get_default_dtype() == torch.float64
    finally:
        torch.set_default_dtype(torch.float32)


def test_weights_that_overflow_give_a_lost_target_and_no_nan(pan):
    weights = Weights.untrained("paper", {"tracker.view.pixels": 32})
    huge = replace(weights, tensors={name: 1e30 * each for name, each in weights.tensors.items()})
    assert all(result.lost and np.isfinite(result.box).all() for result in track(huge, pan[:3]))


@pytest.mark.parametrize("eager", [False, True])
def test_a_forked_worker_can_track_after_its_parent(weights, pan, eager):
    def work():
        tracker = MultiTracker(weights, eager=eager, device="cpu")
        tracker.init(pan[0], [BOX] * 8)
        tracker.update(pan[1])

    work()
    child = multiprocessing.get_context("fork").Process(target=work, daemon=True)
    child.start()
    child.join(120)
    assert child.exitcode == 0
