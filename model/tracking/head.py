"""The box head: a small network that matches a template, and draws a box around what it finds.

Its crops show a window twice the box each way, so the box that was asked about is always the middle
square. Places in a crop run from -1 to 1, and *edges* are left, top, right and bottom.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from ultracker.model.core.frames import ticks
from ultracker.model.core.view import box_mask

PIXELS = 64
CELLS = PIXELS // 4
CONTEXT = 2
"""Side of the window over the box's."""

_LEVELS = 8  # for each of red, green and blue
_MARGIN = 2  # cells around a template that are not attended to
_SURE = 20  # log odds


class Template(NamedTuple):
    """What the head remembers of N targets."""

    keys: Tensor
    """(N, template cells, channels)."""
    values: Tensor
    """The same shape."""
    colours: Tensor
    """(N, bins) from -1 for the surround's colours to 1 for the target's."""
    mask: Tensor
    """(N, cells, cells) log odds that a cell of the template shows the target."""


class Match(NamedTuple):
    """What the head makes of N search crops."""

    edges: Tensor
    """(N, 4)."""
    log_error: Tensor
    """(N, 4) logarithm of the error expected in each."""
    presence: Tensor
    """(N,) log odds that the crop shows the target."""
    mask: Tensor
    """(N, cells, cells) log odds that a cell does."""
    affinity: Tensor
    """(N, cells * cells, template cells) the logits of each cell's attention."""


class BoxHead(nn.Module):
    places: Tensor
    contrast: Tensor

    def __init__(self, channels: int, *, masks_template: bool) -> None:
        super().__init__()
        half, wide = channels // 2, 2 * channels
        self.trunk = nn.Sequential(
            _halve(5, half), _halve(half, channels), _mix(channels, channels)
        )
        self.query = nn.Conv2d(channels, channels - 3, 1)
        self.key = nn.Conv2d(channels, channels - 3, 1)
        self.value = _mix(channels + 3, channels - 3)
        self.masker = _Masker(channels) if masks_template else None
        self.probe = nn.Conv2d(channels, channels, 1)
        self.locality = nn.Parameter(torch.ones(()))
        self.merge = _mix(3 * channels + 2, channels, size=1)
        self.middle = nn.Sequential(_mix(channels, wide, stride=2), _mix(wide, wide))
        self.coarse = nn.Sequential(_mix(wide, wide, stride=2), _mix(wide, wide))
        self.narrow = _mix(wide, channels, size=1)
        self.fine = _mix(channels, channels)
        self.maps = nn.Conv2d(channels, 9, 1)
        self.verdict = nn.Sequential(
            nn.Linear(wide + channels, wide), nn.ReLU(), nn.Linear(wide, 5)
        )

        line = 2 * ticks(CELLS, self.locality.device)
        x, y = torch.meshgrid(line, line, indexing="xy")
        middle = torch.full((2,), 1 / CONTEXT)
        places = torch.stack([x, y, box_mask(middle, CELLS)])
        core, near = (box_mask(middle * share, PIXELS // 2).flatten() for share in (0.8, 1.15))
        regions = functional.normalize(torch.stack([core, 1 - near]), p=1, dim=1)
        for name, value in {"places": places, "contrast": regions}.items():
            self.register_buffer(name, value, persistent=False)

    def remember(self, crops: Tensor) -> Template:
        """The templates of the targets in the middle of (N, 3, 64, 64) crops."""
        features, colours = self._extract_features(crops, None)
        places = self.places.expand(len(crops), -1, -1, -1).to(features.dtype)
        surveyed = (
            features + self.masker.survey(_joined(features, places)) if self.masker else features
        )
        learned = self.value(_joined(surveyed, places))
        mask = self.masker.draw(learned) if self.masker else _SURE * (2 * places[:, 2:] - 1)
        values = torch.cat([places[:, :2], mask.sigmoid(), learned], 1)
        # Against a query's (x, y, 1), this gives minus the squared distance, up to a constant.
        nearness = torch.cat([2 * places[:, :2], -places[:, :2].square().sum(1, keepdim=True)], 1)
        content = self.key(features) / features.shape[1] ** 0.5
        keys = torch.cat([content, (self.locality * nearness).to(content.dtype)], 1)
        inner = ..., slice(_MARGIN, -_MARGIN), slice(_MARGIN, -_MARGIN)
        return Template(_as_rows(keys[inner]), _as_rows(values[inner]), colours, mask[:, 0].float())

    def forward(self, template: Template, crops: Tensor) -> Match:
        """Look for each template's target in its (N, 3, 64, 64) crop."""
        features, _ = self._extract_features(crops, template.colours)
        # Each cell attends to the template's cells, with a learned preference for nearby ones.
        places = self.places[:2].expand(len(crops), -1, -1, -1).to(features.dtype)
        queries = torch.cat([self.query(features), places, torch.ones_like(places[:, :1])], 1)
        affinity = _as_rows(queries) @ template.keys.mT
        gathered = affinity.softmax(2) @ template.values
        gathered = gathered.reshape(len(crops), CELLS, CELLS, -1).permute(0, 3, 1, 2)
        agreement = gathered * self.probe(features)
        cells = self.merge(_joined(features, gathered, agreement, places))

        middle = self.middle(cells)
        coarse = self.coarse(middle)
        cells = self.fine(cells + _doubled(self.narrow(middle + _doubled(coarse))))
        verdict = self.verdict(torch.cat([coarse.mean((2, 3)), cells.mean((2, 3))], 1)).float()
        votes, offsets, mask = self.maps(cells).float().flatten(2).split([4, 4, 1], 1)
        # Every cell votes for each edge, as its own place and an offset.
        guesses = self.places[:2].flatten(1).repeat(2, 1) + offsets / 4
        edges = (votes.softmax(2) * guesses).sum(2)
        return Match(
            edges, verdict[:, :4] - 2.5, verdict[:, 4], mask.view(-1, CELLS, CELLS), affinity
        )

    def _extract_features(self, crops: Tensor, remembered: Tensor | None) -> tuple[Tensor, Tensor]:
        """The features, and the crops' own table of colours.

        Beside the pixels, the trunk sees how well each one's colour fits the template's target, and
        how well it fits the middle of its own crop.
        """
        red, green, blue = (crops * (_LEVELS / 256)).floor().unbind(1)
        bins = (blue + _LEVELS * (green + _LEVELS * red)).long()
        sampled = bins[:, None, ::2, ::2].flatten(2).expand(-1, 2, -1)
        counts = crops.new_zeros(len(crops), 2, _LEVELS**3)
        inside, outside = counts.scatter_add(2, sampled, self.contrast.expand_as(sampled)).unbind(1)
        own = (inside - outside) / (inside + outside + 2e-3)
        tables = own if remembered is None else remembered, own
        fits = [table.gather(1, bins.flatten(1)).view(-1, 1, PIXELS, PIXELS) for table in tables]
        return self.trunk(_joined((crops - 115) / 60, *fits)), own


class _Masker(nn.Module):
    """Tells the target from the background in its box. It runs on templates, so costs no frame."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        wide = 2 * channels
        self.survey = nn.Sequential(
            _mix(channels + 3, wide, stride=2),
            _mix(wide, wide),
            _mix(wide, channels, size=1),
            nn.Upsample(scale_factor=2.0),
        )
        self.draw = nn.Conv2d(channels - 3, 1, 1)


def key_places(device: torch.device) -> Tensor:
    """The places, across or down, of the template's cells that are attended to."""
    return 2 * ticks(CELLS, device)[_MARGIN:-_MARGIN]


def _mix(before: int, after: int, *, size: int = 3, stride: int = 1) -> nn.Module:
    conv = nn.Conv2d(before, after, size, stride, (size - 1) // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(after), nn.ReLU(inplace=True))


def _halve(before: int, after: int) -> nn.Module:
    return _mix(before, after, size=4, stride=2)


def _doubled(maps: Tensor) -> Tensor:
    return functional.interpolate(maps, scale_factor=2.0)


def _joined(*maps: Tensor) -> Tensor:
    return torch.cat(maps, 1).contiguous(memory_format=torch.channels_last)


def _as_rows(maps: Tensor) -> Tensor:
    """(N, C, H, W) maps as (N, H * W, C)."""
    return maps.flatten(2).mT.contiguous()
