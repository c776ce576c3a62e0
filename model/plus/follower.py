"""What `plus` adds to the tracking loop: colour, expected motion, and trust in each frame."""

import torch
from torch import Tensor

from ultracker.model.boxes import around, centres
from ultracker.model.config import TrackerSettings
from ultracker.model.filters import State
from ultracker.model.follower import Follower, Look
from ultracker.model.frames import Frames
from ultracker.model.networks import Network
from ultracker.model.plus.colour import ColourModel
from ultracker.model.plus.config import PlusFilterSettings
from ultracker.model.plus.filters import RegularisedFilter

_USUAL_PEAK_RATE = 0.03
_VELOCITY_RATE = 0.5
_MATCH_RATE = 0.3
_TRUST_SOFTNESS = 0.12


class PlusFollower(Follower):
    def __init__(self, network: Network, settings: TrackerSettings, device: torch.device) -> None:
        super().__init__(network, settings, device)
        assert isinstance(settings.filter, PlusFilterSettings)
        self.rules = settings.filter
        self.filter = RegularisedFilter(self.rules, self.view)
        self.colour = ColourModel(self.rules.colour, self.view.fourier)
        in_targets = self.view.fourier.fine_shifts * settings.view.context
        nearness = torch.exp(-(in_targets[:, None] ** 2 + in_targets**2) / 2)
        self.prior = 1 - self.rules.prior * (1 - nearness)

    def step(self, state: State, frames: Frames) -> State:
        before, size = centres(state["box"]), state["box"][:, 2:]
        ahead = around(before + self.rules.momentum * state["velocity"], size)
        found = self._search(state | {"box": ahead}, frames)
        seen, sample = found.visible, self._centred(found)

        new, age = state["age"] == 0, state["age"] + seen
        usual = found.peak.where(new, state["usual"])
        surprise = self.rules.half_trust - found.peak / usual.clamp(min=1e-3)
        trust = torch.sigmoid(-surprise / _TRUST_SOFTNESS) * seen
        moved = (centres(found.box) - before) * trust[:, None]
        # Confidence is the filter's word alone: colour is too easily satisfied by the background.
        answer = self.view.fourier.at_origin(self.filter.respond(state, sample[:, None])[:, 0])
        match = answer.where(new, state["match"]).lerp(answer, _MATCH_RATE * seen)

        counted = age.clamp(min=1)
        return (
            state
            | self.filter.learn(state | {"age": counted}, sample, trust)
            | self.colour.learn(state, self._unzoomed(found.look["bins"]), found.shift, trust)
            | {
                "box": found.box.where(seen[:, None], state["box"]),
                "confidence": match.clamp(0, 1) * seen,
                "match": match,
                "age": age,
                "usual": usual.lerp(found.peak, (1 / counted).clamp(min=_USUAL_PEAK_RATE) * seen),
                "velocity": state["velocity"].lerp(moved, _VELOCITY_RATE),
            }
        )

    def _meet(self, state: State, crops: Tensor) -> State:
        return self.colour.start(self.colour.bins(crops), state["extent"]) | {
            "age": torch.zeros_like(state["confidence"]),
            "match": torch.zeros_like(state["confidence"]),
            "usual": torch.zeros_like(state["confidence"]),
            "velocity": torch.zeros_like(state["extent"]),
        }

    def _look(self, state: State, crops: Tensor) -> Look:
        bins = self.colour.bins(crops)
        likelihood = self.colour.likelihood(state, bins)
        features = self.colour.attend(self.view.network.quickly(crops), likelihood)
        return {"features": features, "bins": bins, "likelihood": likelihood}

    def _score(self, state: State, look: Look, responses: Tensor) -> Tensor:
        colour = self.colour.respond(state, self._unzoomed(look["likelihood"]))
        return super()._score(state, look, responses + colour[:, None]) * self.prior

    def _unzoomed(self, rows: Tensor) -> Tensor:
        """Of a row for each crop of a search, the one for each target's present size."""
        return rows[self.unzoomed % self.crops_each :: self.crops_each]
