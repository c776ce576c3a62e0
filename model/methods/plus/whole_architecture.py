"""The shape of all the weights of `plus`. It stands apart, to stay out of the rounds' keys."""

from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from ultracker.model.methods.plus.architecture import CompactNetSettings

if TYPE_CHECKING:
    from ultracker.model.core.network import Network


class PlusNetSettings(CompactNetSettings):
    """The feature network, and a box head."""

    head_channels: Annotated[int, Field(ge=8, le=256)] | None = None
    """Unset, there is no head: boxes keep their shape, and a lost target is not searched for."""

    def features(self) -> CompactNetSettings:
        return CompactNetSettings(**self.model_dump(exclude={"head_channels"}))

    def build(self) -> Network:
        from ultracker.model.methods.plus.with_head import PlusNet

        if self.head_channels is None:
            return super().build()
        return PlusNet(self.first_channels, self.hidden_channels, self.channels, self.head_channels)
