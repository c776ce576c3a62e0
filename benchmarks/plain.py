"""The paper's method in plain eager float32 PyTorch.

It is the baseline of the benchmarks and the reference of the tests, so it shares no code with
`ultracker`. Frames are (1, 3, H, W) floats, boxes are (N, 4), and maps peak at (0, 0) for no shift.
"""

from collections.abc import Mapping
from math import pi

import numpy as np
import torch
from torch import Tensor, nn
from torch.fft import irfft2, rfft2
from torch.nn import functional

SIDE, CONTEXT, SIGMA = 125, 3.0, 0.1
REGULARISER, UPDATE_RATE = 1e-4, 0.01
ZOOMS, PENALTIES = (1 / 1.0275, 1.0, 1.0275), (0.9925, 1.0, 0.9925)


class Network(nn.Module):
    def __init__(self, tensors: Mapping[str, Tensor]) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(3, 32, 3, padding=1)
        self.conv2 = nn.Conv2d(32, 32, 3, padding=1)
        self.load_state_dict(tensors)

    def forward(self, crops: Tensor) -> Tensor:
        centred = crops - crops.new_tensor([123, 117, 104])[:, None, None]
        features = self.conv2(functional.relu(self.conv1(centred)))
        return functional.local_response_norm(features, 5, alpha=1e-4, beta=0.75)


def as_frame(image: np.ndarray, device: torch.device | str = "cpu") -> Tensor:
    return torch.from_numpy(image).to(device).permute(2, 0, 1)[None].float()


def crop(frame: Tensor, boxes: Tensor, zoom: float = 1.0) -> Tensor:
    """(N, 3, SIDE, SIDE) windows around the boxes, with the frame's edges repeated."""
    frame_size = boxes.new_tensor([frame.shape[3], frame.shape[2]])
    centre = 2 * (boxes[:, :2] + boxes[:, 2:] / 2) / frame_size - 1
    scale = boxes[:, 2:] * CONTEXT * zoom / frame_size
    theta = torch.cat([scale.diag_embed(), centre[..., None]], 2)
    grid = functional.affine_grid(theta, [len(boxes), 3, SIDE, SIDE], align_corners=False)
    frames = frame.expand(len(boxes), -1, -1, -1)
    return functional.grid_sample(frames, grid, padding_mode="border", align_corners=False)


def label(device: torch.device) -> Tensor:
    offsets = torch.fft.fftfreq(SIDE, device=device) * CONTEXT
    return torch.exp(-(offsets[:, None] ** 2 + offsets**2) / (2 * SIGMA**2))


def respond(template: Tensor, energy: Tensor, search: Tensor, regulariser: float) -> Tensor:
    """(N, SIDE, SIDE) responses, from (N, C, ...) spectra and the template's (N, ...) energy."""
    gain = rfft2(label(search.device)) / (energy + regulariser)
    response: Tensor = irfft2((template.conj() * search).sum(1) * gain, (SIDE, SIDE))
    return response


def energy_of(spectrum: Tensor) -> Tensor:
    return (spectrum.real**2 + spectrum.imag**2).sum(1)


def peak(responses: Tensor) -> Tensor:
    """The (N, 2) shifts of the highest points, in pixels, refined by a parabola."""
    each, index = torch.arange(len(responses)), responses.flatten(1).argmax(1)
    y, x = index // SIDE, index % SIDE
    before = torch.stack([responses[each, y, x - 1], responses[each, y - 1, x]], 1)
    after = torch.stack([responses[each, y, (x + 1) % SIDE], responses[each, (y + 1) % SIDE, x]], 1)
    curvature = 2 * responses[each, y, x, None] - before - after
    shift = torch.stack([x, y], 1) + (after - before) / (2 * curvature + 1e-12)
    return (shift + SIDE / 2) % SIDE - SIDE / 2


class Tracker:
    """Follows N boxes of one frame."""

    @torch.no_grad()
    def __init__(self, network: Network, frame: Tensor, boxes: Tensor) -> None:
        hann = torch.sin(pi * (torch.arange(SIDE, device=frame.device) + 0.5) / SIDE) ** 2
        self.network, self.window, self.boxes = network, hann[:, None] * hann, boxes
        self.template = self.spectrum(frame)
        self.energy = energy_of(self.template)

    def spectrum(self, frame: Tensor, zoom: float = 1.0) -> Tensor:
        spectrum: Tensor = rfft2(self.network(crop(frame, self.boxes, zoom)) * self.window)
        return spectrum

    def response(self, frame: Tensor, zoom: float = 1.0) -> Tensor:
        return respond(self.template, self.energy, self.spectrum(frame, zoom), REGULARISER)

    @torch.no_grad()
    def locate(self, frame: Tensor) -> Tensor:
        responses = torch.stack([self.response(frame, zoom) for zoom in ZOOMS], 1)
        best = (responses.amax((2, 3)) * frame.new_tensor(PENALTIES)).argmax(1)
        size = self.boxes[:, 2:] * frame.new_tensor(ZOOMS)[best, None]
        shift = peak(responses[torch.arange(len(best)), best]) * size * CONTEXT / SIDE
        centre = self.boxes[:, :2] + self.boxes[:, 2:] / 2 + shift
        self.boxes = torch.cat([centre - size / 2, size], 1)
        return self.boxes

    @torch.no_grad()
    def update(self, frame: Tensor) -> Tensor:
        self.locate(frame)
        sample = self.spectrum(frame)
        self.template = (1 - UPDATE_RATE) * self.template + UPDATE_RATE * sample
        self.energy = (1 - UPDATE_RATE) * self.energy + UPDATE_RATE * energy_of(sample)
        return self.boxes


def overlap(a: Tensor, b: Tensor) -> Tensor:
    far = torch.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:])
    shared = (far - torch.maximum(a[..., :2], b[..., :2])).clamp(min=0).prod(-1)
    return shared / (a[..., 2:].prod(-1) + b[..., 2:].prod(-1) - shared)


def mine(
    network: Network, first: Tensor, second: Tensor, boxes: Tensor
) -> tuple[Tensor, Tensor, list[int]]:
    """Where the boxes go in the second frame, where they come back to, and which to keep."""
    forward = Tracker(network, first, boxes).locate(second)
    back = Tracker(network, second, forward).locate(first)
    scores, clashes = overlap(boxes, back).tolist(), (overlap(boxes[:, None], boxes) > 0.3).tolist()
    kept: list[int] = []
    for index in sorted(range(len(boxes)), key=lambda index: -scores[index]):
        if len(kept) < 16 and scores[index] > 0.7 and not any(clashes[index][k] for k in kept):
            kept.append(index)
    return forward, back, kept


def loss(network: Network, templates: Tensor, searches: Tensor, dropout: float) -> Tensor:
    """The squared error of the response, summed over its map and averaged over N pairs of crops."""
    features = [functional.dropout(network(crops), dropout) for crops in (templates, searches)]
    template, search = map(rfft2, features)
    response = respond(template, energy_of(template), search, REGULARISER * features[0][0].numel())
    return (response - label(response.device)).square().sum((1, 2)).mean()


def train_step(
    network: Network, optimiser: torch.optim.Optimizer, templates: Tensor, searches: Tensor
) -> None:
    optimiser.zero_grad()
    loss(network, templates, searches, dropout=0.5).backward()
    nn.utils.clip_grad_norm_(network.parameters(), 100)
    optimiser.step()
