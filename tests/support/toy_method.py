"""The method of docs/architecture.md: one convolution, trained and tracked as the paper's is."""

from torch import Tensor, nn

from ultracker.model.core.architecture import Architecture
from ultracker.model.core.network import Network
from ultracker.model.methods.method import EFFORTS
from ultracker.model.methods.recipe import SMOKE_SIZES, RoundsRecipe
from ultracker.model.methods.rounds import RoundsMethod
from ultracker.model.tracking.settings import PlainTrackerSettings


class ToyNet(Network):
    stride = 2

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.channels = channels
        self.conv = nn.Conv2d(3, channels, 3, stride=2)

    def forward(self, crops: Tensor) -> Tensor:
        return self.conv(self.centred(crops) / 50).tanh()


class ToyNetSettings(Architecture):
    channels: int = 8

    def build(self) -> Network:
        return ToyNet(self.channels)


RECIPE = RoundsRecipe(network=ToyNetSettings(), tracker=PlainTrackerSettings())


class Toy(RoundsMethod):
    name = "toy"
    efforts = dict.fromkeys(EFFORTS, RECIPE) | {"smoke": RECIPE.override(SMOKE_SIZES)}
