"""The head's composed pairs have exact boxes, and training on them teaches it to draw them."""

import pytest
import torch
from torch.nn import functional

from ultracker.model.core.network import randomised
from ultracker.model.learning.compose import compose
from ultracker.model.learning.head_loss import head_loss
from ultracker.model.learning.head_settings import ComposeSettings, HeadTrainingSettings
from ultracker.model.learning.head_training import train_head
from ultracker.model.learning.rng import RoundRng
from ultracker.model.learning.sprites import random_discs
from ultracker.model.methods.table import recipe
from ultracker.model.tracking.head import CELLS

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def patches():
    return random_discs(64, RoundRng(0, 0, CPU))


def pairs_of(patches, seed, count=64, **settings):
    return compose(patches, None, count, ComposeSettings(**settings), RoundRng(seed, 1, CPU))


def test_a_seed_decides_the_pairs(patches):
    first, again, other = (pairs_of(patches, seed, 8) for seed in (0, 0, 1))
    assert all(map(torch.equal, first, again, strict=True))
    assert not torch.equal(first.crops, other.crops)


@pytest.mark.parametrize("turn", [lambda pairs: pairs, lambda pairs: pairs.mirrored().transposed()])
def test_the_edges_lie_around_the_pasted_target(patches, turn):
    pairs = turn(pairs_of(patches, 0, regions=0, absent=0, thin=0, inset=0))
    ticks = torch.linspace(-1, 1, CELLS + 1)
    errors = []
    for mask, edges in zip(pairs.masks[:, 1] > 0.1, pairs.edges.clamp(-1, 1), strict=True):
        rows, columns = mask.nonzero().T
        found = ticks[torch.stack([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1])]
        errors.append((found - edges).abs())
    assert torch.stack(errors).mean() < 1 / CELLS  # half a cell


@pytest.mark.parametrize("turn", ["mirrored", "transposed"])
def test_the_origins_carry_the_templates_mask_onto_the_search_crops(patches, turn):
    pairs = getattr(pairs_of(patches, 0, regions=0, absent=0, thin=1), turn)()
    before, now = pairs.masks.chunk(2, 1)
    carried = functional.grid_sample(before, pairs.origins.permute(0, 2, 3, 1), align_corners=False)
    assert (carried - now).abs().mean() < 0.4 * (before - now).abs().mean()


def test_an_absent_target_has_an_empty_mask(patches):
    pairs = pairs_of(patches, 0, regions=0)
    assert torch.equal(pairs.masks[:, 1].sum((1, 2)) > 0, pairs.present) and not pairs.present.all()


@pytest.mark.slow
def test_a_trained_head_draws_better_boxes_than_those_it_is_asked_about(patches, device):
    head, pairs = randomised(recipe("plus").network.build, 0).head, pairs_of(patches, 9, 256)
    settings, rng = HeadTrainingSettings(updates=800, pairs=16), RoundRng(0, 2, device)
    train_head(head, patches.to(device), None, settings, rng=rng, round_index=0, round_count=1)
    template = head.cpu().remember(pairs.crops[:, 0])
    match = head(template, pairs.crops[:, 1])
    unchanged = match._replace(edges=torch.tensor([-0.5, -0.5, 0.5, 0.5]).expand_as(match.edges))
    assert head_loss(template, match, pairs)[1] < 0.85 * head_loss(template, unchanged, pairs)[1]
