"""HDR to ordinary colours. Shown as it is stored, HDR video looks grey and washed out."""

from functools import cache, reduce

import cv2
import numpy as np
from av.video.reformatter import ColorTrc

_WHITE_NITS = 203  # a white sheet of paper, by ITU-R BT.2408
_KNEE = 0.5  # light below this share of white is left as it is
_GLARE = 2  # light above this many times white pales towards white, as on film
_BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], np.float32
)


def tone_map(signal: np.ndarray, transfer: int) -> np.ndarray:
    """(H, W, 3) uint16 BT.2020 RGB to uint8 BT.709, with highlights rolled off, not clipped."""
    light = np.maximum(cv2.transform(_light(transfer).take(signal), _BT2020_TO_BT709), 0)
    luminance = np.maximum(cv2.cvtColor(light, cv2.COLOR_RGB2GRAY), _GLARE)[..., None]
    light += (luminance - light) * (1 - _GLARE / luminance)
    # One gain for the three channels keeps the hue of a highlight.
    peak = reduce(np.maximum, np.unstack(light, axis=-1)).clip(min=_KNEE)
    over = peak - _KNEE
    light *= ((_KNEE + (1 - _KNEE) * over / (over + 1 - _KNEE)) / peak)[..., None]
    return np.asarray(cv2.convertScaleAbs(light ** np.float32(1 / 2.4), alpha=255))


@cache
def _light(transfer: int) -> np.ndarray:
    """Light for each 16-bit signal value, where white is 1. The curves are ITU-R BT.2100's."""
    signal = np.linspace(0, 1, 65536)
    if transfer == ColorTrc.SMPTE2084:
        root = signal ** (1 / 78.84375)
        ratio = np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)
        nits = 10000 * ratio ** (1 / 0.1593017578125)
    else:
        bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        nits = 1000 * np.where(signal <= 0.5, signal**2 / 3, bright) ** 1.2
    return np.asarray(nits / _WHITE_NITS, np.float32)
