"""Where the bundled weights are."""

from pathlib import Path

BUNDLED = Path(__file__).with_name("bundled.safetensors")
