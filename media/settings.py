"""Settings of the stages that read a film: decode, shots and proposals."""

from typing import Literal

from pydantic import Field

from ultracker.model.core.settings import Settings


class DecodeSettings(Settings):
    """How a film becomes stored frames."""

    decoder: Literal["pyav", "decord"] = "pyav"
    size: int = Field(640, ge=64, le=4096, description="Longest side of a stored frame, at most.")
    quality: int = Field(90, ge=1, le=100, description="JPEG quality; higher takes more disk.")
    grey: bool = Field(False, description="Store the film in black and white.")
    allow_truncated: bool = Field(False, description="Use what there is of a cut-off film.")
    chunk_seconds: float = Field(30, ge=0.1, le=600, description="Film stored by one commit.")
    thumbnail_factor: int = Field(10, ge=1, le=32, description="Stored frame over thumbnail.")


class ShotSettings(Settings):
    """How frames are grouped into shots, and which are dropped."""

    group: bool = Field(True, description="Off: ignore cuts, so that pairs may straddle them.")
    cut_below: float = Field(0.3, ge=-1, le=1, description="Correlation; higher finds more cuts.")
    min_frames: int = Field(11, ge=2, description="Shorter shots are dropped.")
    trim_start_seconds: float = Field(120, ge=0, description="Opening titles of a feature film.")
    trim_end_seconds: float = Field(360, ge=0, description="Closing credits of a feature film.")
    feature_seconds: float = Field(4800, gt=0, description="Shorter films have shorter trims.")
    flat_below: float = Field(1.5, ge=0, description="Deviation of grey levels in a flat frame.")
    flash_frames: int = Field(3, ge=0, le=12, description="The longest flash that is not a cut.")
    credits_seconds: float = Field(
        15, ge=0, description="Steady scrolling this long, late in a film, is credits; 0: never."
    )


class ProposalSettings(Settings):
    """Which regions of a start frame are tracked."""

    size: int = Field(256, ge=64, le=2048, description="Longest side that Selective Search sees.")
    limit: int = Field(100, ge=1, description="Proposals kept for each frame.")
    overlap: float = Field(1, gt=0, le=1, description="IoU for NMS by objectness; 1 turns it off.")
    min_side: float = Field(0.05, ge=0, le=1, description="As a share of the frame's short side.")
    max_area: float = Field(0.2, gt=0, le=1, description="As a share of the frame's area.")
    max_aspect: float = Field(3, ge=1, description="Long side over short side.")
