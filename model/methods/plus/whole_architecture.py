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
    masks_template: bool = False
    """The head learns which cells of the first box are the target. Off, it takes them all."""

    def features(self) -> CompactNetSettings:
        return CompactNetSettings(**self.model_dump(include={*CompactNetSettings.model_fields}))

    def build(self) -> Network:
        from ultracker.model.methods.plus.with_head import PlusNet
        from ultracker.model.tracking.head import BoxHead

        if self.head_channels is None:
            return super().build()
        head = BoxHead(self.head_channels, masks_template=self.masks_template)
        return PlusNet(self.first_channels, self.hidden_channels, self.channels, head)
