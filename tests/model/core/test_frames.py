from math import pi

import pytest
import torch
from torch.nn import functional

from ultracker.model.core.frames import Frames


@pytest.mark.parametrize("angle", [None, 0.4])
def test_crops_match_grid_sample_in_frames_of_different_sizes(texture, device, angle):
    images = [texture(40, 60), texture(75, 31, seed=1)]
    windows = torch.tensor([[[-8.5, 3.2, 50, 60]], [[10.0, 20.25, 12, 9]]])
    angles = None if angle is None else torch.full((2, 1), angle, device=device)
    crops = Frames.pack(images, device).crop(windows.to(device), 16, angles).cpu()

    turn = torch.tensor(angle or 0.0)
    rotation = torch.tensor([[turn.cos(), -turn.sin()], [turn.sin(), turn.cos()]])
    for image, window, crop in zip(images, windows[:, 0], crops, strict=True):
        size = torch.tensor(image.shape[1::-1])
        centre = (2 * window[:2] + window[2:]) / size - 1
        theta = torch.cat([rotation * window[2:] / size[:, None], centre[:, None]], 1)
        grid = functional.affine_grid(theta[None], (1, 3, 16, 16), align_corners=False)
        source = torch.tensor(image).permute(2, 0, 1)[None].float()
        expected = functional.grid_sample(source, grid, padding_mode="border", align_corners=False)
        torch.testing.assert_close(crop, expected[0], atol=0.01, rtol=0)


def test_a_negative_width_mirrors_and_half_a_turn_inverts(texture):
    frames = Frames.pack([texture(40, 60)], torch.device("cpu"))
    window = torch.tensor([[[10.0, 5, 20, 20]]])
    plain = frames.crop(window, 20)
    torch.testing.assert_close(frames.crop(torch.tensor([[[30.0, 5, -20, 20]]]), 20), plain.flip(3))
    turned = frames.crop(window, 20, torch.tensor([[pi]]))
    torch.testing.assert_close(turned, plain.flip(2, 3), atol=0.01, rtol=0)
