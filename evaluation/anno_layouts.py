"""UAV123 and TrackingNet, which keep every label file in `anno/`, away from the frames."""

import re
from pathlib import Path

from ultracker.evaluation.layouts import check_not_test_split, numbered_frames, read_truth
from ultracker.evaluation.targets import Target, check_rows
from ultracker.media.folders import list_files, list_images
from ultracker.model.errors import InputError

# Each set of labels with its folder of frames, and how many of the original frames make one there.
UAV_SETS = {"UAV123": ("UAV123", 1), "UAV123_10fps": ("UAV123_10fps", 3), "UAV20L": ("UAV123", 1)}
# UAV123 cuts these videos into NAME_1, NAME_2 and so on. The parts after the first start here.
UAV_PARTS = {
    "bird1": (775, 1573),
    "car1": (751, 1627),
    "car6": (487, 1807, 2953, 3925),
    "car8": (1357,),
    "car16": (415,),
    "group1": (1333, 2515, 3925),
    "group2": (907, 1771),
    "group3": (1567, 2827, 4369),
    "person2": (1189,),
    "person4": (1501,),
    "person5": (877,),
    "person7": (1249,),
    "person8": (1075,),
    "person12": (601,),
    "person14": (847, 1813),
    "person17": (1501,),
    "person19": (1243, 2791),
    "truck4": (577,),
    "uav1": (1555, 2473),
}


def truth_files(folder: Path) -> list[Path]:
    """The label files, if `folder` is the root of such a data set or its folder of labels.

    UAV123 comes with UAV20L's labels too, which count only where their folder is named.
    """
    for labels in (folder, folder / "anno", *(folder / "anno" / name for name in UAV_SETS)):
        if layout_of(labels):
            return list_files(labels, {".txt"})
    return []


def layout_of(labels: Path) -> str | None:
    """Which data set keeps its label files in the folder `labels`."""
    if not labels.is_dir():
        return None
    labels = labels.resolve()
    if labels.parent.name == "anno" and labels.name in UAV_SETS:
        return "uav123"
    if labels.name == "anno" and any(labels.with_name(n).is_dir() for n in ("frames", "zips")):
        return "trackingnet"
    return None


def sequence(truth_file: Path) -> Target:
    """The target of one of `truth_files`. It has no images if its frames are not there."""
    labels = truth_file.parent.resolve()
    if layout_of(labels) == "uav123":
        return _uav123(truth_file, labels)
    truth = read_truth(truth_file, "trackingnet")
    folder = labels.with_name("frames") / truth_file.stem
    images = list_images(folder) if folder.is_dir() else []
    check_not_test_split(truth_file, len(truth), len(images))
    if images:
        check_rows(truth_file, len(truth), len(images), f"frames in {folder}")
    return Target(truth_file.stem, "trackingnet", truth, truth_file, images=tuple(images))


def _uav123(truth_file: Path, labels: Path) -> Target:
    truth, (frames, step) = read_truth(truth_file, "uav123"), UAV_SETS[labels.name]
    video, first = truth_file.stem, 1
    if part := re.fullmatch(r"(.+)_([1-9])", video):
        video, number = part[1], int(part[2])
        starts = (1, *UAV_PARTS.get(video, ()))
        if number > len(starts):
            raise InputError(f"{truth_file} is no part of UAV123, so its first frame is unknown.")
        first = (starts[number - 1] - 1) // step + 1
    folder = labels.parents[1] / "data_seq" / frames / video
    images = numbered_frames(folder, range(first, first + len(truth)), truth_file)
    return Target(truth_file.stem, "uav123", truth, truth_file, images=tuple(images))
