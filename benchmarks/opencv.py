"""OpenCV's trackers. Run as a module, with CSRT, it is the baseline of `track`."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np

PEERS = "nano", "vit", "csrt"


def started(name: str, weights: str | None, image: np.ndarray, box: Any) -> Any:
    """One of the `PEERS` on a box in a BGR image. `weights` is the folder of their ONNX files."""
    tracker = _create(name, weights)
    x, y, w, h = (round(float(value)) for value in box)
    tracker.init(image, (x, y, max(w, 1), max(h, 1)))
    return tracker


def _create(name: str, weights: str | None) -> Any:
    def file(name: str) -> str:
        if weights is None or not Path(weights, name).is_file():
            raise ImportError(f"needs --peers, a folder with {name}")
        return str(Path(weights, name))

    if name == "nano":
        nano = cv2.TrackerNano.Params()
        nano.backbone, nano.neckhead = map(
            file, ("nanotrack_backbone_sim.onnx", "nanotrack_head_sim.onnx")
        )
        return cv2.TrackerNano.create(nano)
    if name == "vit":
        vit = cv2.TrackerVit.Params()
        vit.net = file("object_tracking_vittrack_2023sep.onnx")
        vit.tracking_score_threshold = 0  # it then always gives a box, and scores higher
        return cv2.TrackerVit.create(vit)
    if not hasattr(cv2, "TrackerCSRT"):
        raise ImportError("this OpenCV has no CSRT: install opencv-contrib-python-headless")
    return cv2.TrackerCSRT.create()


def csrt(image: np.ndarray, boxes: np.ndarray) -> Callable[[np.ndarray], list[object]]:
    """Starts a tracker on each box, and gives their update."""
    trackers = [started("csrt", None, image, box) for box in boxes]
    return lambda image: [tracker.update(image)[1] for tracker in trackers]


def follow(video: str, boxes: np.ndarray) -> None:
    capture = cv2.VideoCapture(video)
    update = csrt(capture.read()[1], boxes)
    while (frame := capture.read())[0]:
        print(*update(frame[1]), sep="\n", flush=True)


if __name__ == "__main__":
    follow(sys.argv[1], np.loadtxt(sys.argv[2:], delimiter=",", ndmin=2))
