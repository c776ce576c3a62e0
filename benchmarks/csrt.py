"""OpenCV's CSRT, with its default settings. Run as a module, it is the baseline of `track`."""

import sys
from collections.abc import Callable

import cv2
import numpy as np


def start(image: np.ndarray, boxes: np.ndarray) -> Callable[[np.ndarray], list[object]]:
    """Starts a tracker on each box, and gives their update."""
    if not hasattr(cv2, "TrackerCSRT"):
        raise ImportError("this OpenCV has no CSRT: install opencv-contrib-python-headless")
    trackers = [cv2.TrackerCSRT.create() for _ in boxes]
    for tracker, box in zip(trackers, boxes.round().astype(int).tolist(), strict=True):
        tracker.init(image, box)
    return lambda image: [tracker.update(image)[1] for tracker in trackers]


def follow(video: str, boxes: np.ndarray) -> None:
    capture = cv2.VideoCapture(video)
    update = start(capture.read()[1], boxes)
    while (frame := capture.read())[0]:
        print(*update(frame[1]), sep="\n", flush=True)


if __name__ == "__main__":
    follow(sys.argv[1], np.loadtxt(sys.argv[2:], delimiter=",", ndmin=2))
