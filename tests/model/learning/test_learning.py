from dataclasses import replace

import numpy as np
import pytest
import torch

from ultracker.model import InputError
from ultracker.model.core.frames import Frames
from ultracker.model.core.view import View
from ultracker.model.learning.augment import cut_pairs
from ultracker.model.learning.checkpoint import Checkpoint
from ultracker.model.learning.mining import FramePair, Start, draw_frame_pairs, mine
from ultracker.model.learning.rng import RoundRng
from ultracker.model.learning.training import train_round
from ultracker.model.learning.training_settings import AugmentSettings
from ultracker.model.methods.table import recipe

CPU = torch.device("cpu")
BOXES = np.array([[30, 30, 24, 24], [31, 30, 24, 24], [90, 50, 30, 20]], np.float32)


@pytest.fixture(params=["paper", "plus"])
def settings(request):
    return recipe(request.param, "smoke").override({"training.view.pixels": 48})


def reader(frames):
    return lambda numbers: [frames[number] for number in numbers]


def mined(settings, frames, device=CPU):
    checkpoint = Checkpoint.initial(settings.network, seed=0)
    return mine(
        checkpoint, [FramePair(0, 3, BOXES)], reader(frames), settings.mining, device=device
    )


def trained(checkpoint, pairs, frames, settings, round_index=0, device=CPU):
    return train_round(
        checkpoint,
        pairs,
        reader(frames),
        settings.training,
        seed=0,
        round_index=round_index,
        round_count=2,
        device=device,
    )


def test_frame_pairs_stay_in_their_shot_and_an_epoch_visits_every_shot():
    starts = [Start(20 * shot + at, 20 * shot + 6, BOXES) for shot in range(6) for at in (0, 5, 6)]
    mining = recipe("paper").mining.override({"shots_per_round": 3})
    pairs = [p for i in (0, 1) for p in draw_frame_pairs(starts, mining, seed=4, round_index=i)]
    assert sorted(pair.first // 20 for pair in pairs) == sorted(list(range(6)) * 4)
    assert all(pair.first < pair.second <= pair.first // 20 * 20 + 6 for pair in pairs)


@pytest.mark.parametrize("shots", [1, 7, 12])
def test_ten_epochs_visit_each_shot_ten_times_however_long_it_is(shots):
    starts = [
        Start(100 * shot + at, 100 * shot + 99, BOXES)
        for shot in range(shots)
        for at in range(1 + 8 * shot)
    ]
    settings = recipe("paper", "full").override({"shots_per_round": 4, "pairs_per_shot": 1})
    count = settings.round_count(shots)
    visits = [
        pair.first // 100
        for index in range(count)
        for pair in draw_frame_pairs(
            starts, settings.mining, seed=0, round_index=index, rounds_per_epoch=count // 10
        )
    ]
    assert (np.sort(np.reshape(visits, (10, shots))) == np.arange(shots)).all()


def test_mining_follows_the_motion_and_keeps_one_of_two_overlapping_boxes(settings, pan, device):
    pairs = mined(settings, pan, device)
    np.testing.assert_allclose(pairs.box_b, BOXES + np.array([6, 3, 0, 0]), atol=1.2)
    assert pairs.kept[:2].sum() == 1
    assert pairs.kept[2]
    summary = pairs.summary(min_score=0.7)
    assert summary["median_motion"] == pytest.approx(6.7 / 24, abs=0.04)
    assert [summary[name] for name in ("tracked", "kept", "spare", "rejected")] == [3, 2, 1, 0]
    assert pairs.summary(min_score=1)["rejected"] == 3


def test_a_round_without_pairs_gives_the_reason(settings, pan):
    with pytest.raises(InputError, match="still picture"):
        mined(settings, [pan[0]] * 4).require_some()
    with pytest.raises(InputError, match="kept none of 3"):
        mined(settings.override({"min_score": 1}), pan).require_some()


def test_the_label_follows_the_target_through_every_change():
    frame = np.zeros((200, 200, 3), np.uint8)
    frame[86:94, 106:114] = 255
    frames = Frames.pack([frame], CPU)[torch.zeros(16, dtype=torch.long)]
    boxes = torch.tensor([95.0, 70, 30, 40]).expand(16, 2, 4)
    settings = recipe("paper")
    view = View(Checkpoint.initial(settings.network, 0).network(), settings.training.view)
    changes = AugmentSettings(flip=0.5, rotate=1, shift=0.2, stretch=0.2, blur=0.5)
    crops, shift = cut_pairs((frames, frames), boxes, view, changes, RoundRng(0, 0, CPU))
    mass = crops[:, 1].sum(1) / crops[:, 1].sum((1, 2, 3))[:, None, None]
    ticks = (torch.arange(125) + 0.5) / 125 - 0.5
    found = torch.stack([mass.sum(1) @ ticks, mass.sum(2) @ ticks], 1)
    torch.testing.assert_close(found, shift, atol=2e-3, rtol=0)


def test_training_lowers_the_loss(settings, pan, device):
    # Without random changes and with both pairs in every batch, the loss has no noise.
    calm = {f"training.augment.{name}": 0 for name in AugmentSettings.model_fields}
    settings = settings.override(calm | {"blur_sigma": 1, "dropout": 0, "training.steps": 30})
    start = Checkpoint.initial(settings.network, 0)
    _, losses = trained(start, mined(settings, pan), pan, settings, device=device)
    assert losses[-1] < 0.95 * losses[0]


def test_a_round_resumed_from_disk_equals_an_unbroken_one(settings, pan, tmp_path):
    pairs = mined(settings, pan)
    first, _ = trained(Checkpoint.initial(settings.network, 0), pairs, pan, settings)
    first.save(tmp_path / "first")
    results = []
    for start in (
        first,
        Checkpoint.load(tmp_path / "first", settings.network),
        replace(first, optimiser={}),
    ):
        trained(start, pairs, pan, settings, round_index=1)[0].save(tmp_path / "second")
        results.append((tmp_path / "second").read_bytes())
    unbroken, resumed, without_momentum = results
    assert unbroken == resumed != without_momentum


def test_a_diverging_loss_stops_training(settings, pan):
    settings = settings.override({"training.learning_rate": 1e30, "final_learning_rate": 1e30})
    with pytest.raises(InputError, match="diverged in round 1"):
        trained(Checkpoint.initial(settings.network, 0), mined(settings, pan), pan, settings)
