"""Benchmarks that keep a sequence's labels with its frames: as downloaded, with their quirks."""

import json
import re
from pathlib import Path

import numpy as np

from ultracker.evaluation import boxfile
from ultracker.evaluation.runs import Mark
from ultracker.evaluation.targets import ORIGINS, Target, check_rows
from ultracker.media.folders import list_files, list_images
from ultracker.media.stills import count_pages
from ultracker.model.errors import InputError

# OTB labels only these frames (1-based, inclusive) of five longer videos.
OTB_LABELLED = {
    "david": (300, 770),
    "diving": (1, 215),
    "football1": (1, 74),
    "freeman3": (1, 460),
    "freeman4": (1, 283),
}
ABSENCE_FILES = {
    "absence.label": "got10k",
    "full_occlusion.txt": "lasot",
    "out_of_view.txt": "lasot",
}
TC128_RANGE = "*_frames.txt"


def truth_files(folder: Path) -> list[Path]:
    """The label files that make `folder` one sequence of OTB, VOT, GOT-10k, LaSOT or TC-128."""
    pattern = r"groundtruth(_rect(\.\d+)?)?"
    files = list_files(folder, {".txt"})
    usual = [path for path in files if re.fullmatch(pattern, path.stem)]
    if usual or not any(path.match(TC128_RANGE) for path in files):
        return usual
    return [path for path in files if path.stem.endswith("_gt")]


def side_files(target: Target) -> list[Path]:
    """The files beside a target's labels that say where it is absent, or which frames count."""
    folder = target.truth_file.parent
    if target.layout == "tc128":
        return list(folder.glob(TC128_RANGE))
    return [folder / name for name in ABSENCE_FILES if (folder / name).exists()]


def sequence_folder(folder: Path) -> list[Target]:
    """The targets of one sequence. OTB's are named as got10k names its result files."""
    name, files = folder.resolve().name, truth_files(folder)
    if files[0].stem.endswith("_gt"):
        return [_tc128(name, path) for path in files]
    # Human4 has two label files, of which the first is empty.
    files = [path for path in files if boxfile.read_text(path).strip()] or files
    if len(files) == 1:
        return [_sequence(name, files[0])]
    return [_sequence(name + Path(path.stem).suffix, path) for path in files]


def plain(truth_file: Path, video: Path | None) -> Target:
    """`NAME.txt`, beside `NAME.mp4` unless it is only for scoring."""
    return Target(truth_file.stem, "plain", read_truth(truth_file, "plain"), truth_file, video)


def vot_json(path: Path) -> list[Target]:
    """A whole VOT data set in one file, such as the VOT2018.json that PySOT uses."""
    try:
        targets = [
            Target(
                Path(name).name,
                "vot",
                np.array(entry["gt_rect"], float).reshape(len(entry["gt_rect"]), -1),
                path,
                images=tuple(path.parent / image for image in entry.get("img_names", ())),
                size=(int(entry["width"]), int(entry["height"])) if "width" in entry else None,
            )
            for name, entry in json.loads(boxfile.read_text(path)).items()
        ]
        if all(target.truth.shape[1] in (4, 8) for target in targets):
            return targets
    except AttributeError, KeyError, TypeError, ValueError:
        pass
    raise InputError(f"{path} is not VOT's truth: expected {{name: {{'gt_rect': [boxes]}}}}.")


def read_truth(path: Path, layout: str) -> np.ndarray:
    file = boxfile.read(path, origin=ORIGINS[layout])
    if np.isin(file.marks, (Mark.START, Mark.FAILURE)).any():
        raise InputError(f"{path} has rows of a single 1 or 2: it is a VOT result, not the truth.")
    return file.regions


def numbered_frames(folder: Path, numbers: range, truth_file: Path) -> list[Path]:
    """The frames whose files have these `numbers`; none if the folder has no frames at all."""
    images = list_images(folder) if folder.is_dir() else []
    by_number = {int(path.stem): path for path in images if path.stem.isdecimal()}
    if images and (missing := [number for number in numbers if number not in by_number]):
        raise InputError(
            f"{truth_file} labels frames {numbers[0]} to {numbers[-1]},"
            f" but {folder} has no frame {missing[0]}."
        )
    return [by_number[number] for number in numbers] if images else []


def check_not_test_split(truth_file: Path, rows: int, frames: int) -> None:
    if rows == 1 < frames:
        raise InputError(
            f"{truth_file} has 1 row for {frames} frames. A test split, such as GOT-10k's,"
            " cannot be scored here: use a labelled split, or the got10k adapter to submit."
        )


def _sequence(name: str, truth_file: Path) -> Target:
    folder = truth_file.parent
    flag_files = [folder / file for file in ABSENCE_FILES if (folder / file).exists()]
    if truth_file.stem != "groundtruth":
        layout = "otb"
    else:
        layout = ABSENCE_FILES[flag_files[0].name] if flag_files else "vot"
    truth = read_truth(truth_file, layout)
    for path in flag_files:
        flags = re.findall(r"\d+", boxfile.read_text(path))
        check_rows(path, len(flags), len(truth), f"rows of {truth_file}")
        truth[np.array(flags) != "0"] = np.nan

    places = (folder / "img", folder / "color", folder)
    images = next(filter(None, (list_images(place) for place in places if place.is_dir())), [])
    if layout == "otb" and len(images) > len(truth):
        first, last = OTB_LABELLED.get(folder.resolve().name.lower(), (1, len(images)))
        images = images[first - 1 : last] if last - first + 1 == len(truth) else images
    # Counting the pages of stacks opens every TIFF, so it waits until the files alone are too few.
    frames = sum(count_pages(images)) if len(images) < len(truth) else len(images)
    check_not_test_split(truth_file, len(truth), frames)
    if images:
        check_rows(truth_file, len(truth), frames, f"frames in {images[0].parent}")
    return Target(name, layout, truth, truth_file, images=tuple(images))


def _tc128(name: str, truth_file: Path) -> Target:
    """`NAME_gt.txt` labels the frames from the first number in `NAME_frames.txt` to the second."""
    folder, truth = truth_file.parent, read_truth(truth_file, "tc128")
    range_file = min(folder.glob(TC128_RANGE))
    ends = re.findall(r"\d+", boxfile.read_text(range_file))
    if len(ends) != 2:
        raise InputError(f"{range_file} should hold the first and the last frame, such as 1,391.")
    numbers = range(int(ends[0]), int(ends[1]) + 1)
    check_rows(truth_file, len(truth), numbers.stop - numbers.start, f"frames of {range_file}")
    images = numbered_frames(folder / "img", numbers, truth_file)
    return Target(name, "tc128", truth, truth_file, images=tuple(images))
