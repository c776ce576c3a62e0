"""Each benchmark's files as downloaded, with their quirks."""

import json
import re
from pathlib import Path

import numpy as np

from ultracker.evaluation import boxfile
from ultracker.evaluation.runs import Mark
from ultracker.evaluation.targets import ORIGINS, Target, check_rows
from ultracker.media.folders import list_files, list_images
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


def truth_files(folder: Path) -> list[Path]:
    """The label files that make `folder` one sequence of OTB, VOT, GOT-10k or LaSOT."""
    pattern = r"groundtruth(_rect(\.\d+)?)?"
    return [path for path in list_files(folder, {".txt"}) if re.fullmatch(pattern, path.stem)]


def sequence_folder(folder: Path) -> list[Target]:
    """The targets of one sequence. OTB's are named as got10k names its result files."""
    name, files = folder.resolve().name, truth_files(folder)
    # Human4 has two label files, of which the first is empty.
    files = [path for path in files if boxfile.read_text(path).strip()] or files
    if len(files) == 1:
        return [_sequence(name, files[0])]
    return [_sequence(name + Path(path.stem).suffix, path) for path in files]


def plain(truth_file: Path, video: Path | None) -> Target:
    """`NAME.txt`, beside `NAME.mp4` unless it is only for scoring."""
    return Target(truth_file.stem, "plain", _truth(truth_file, "plain"), truth_file, video)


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
    except (AttributeError, KeyError, TypeError, ValueError):
        pass
    raise InputError(f"{path} is not VOT's truth: expected {{name: {{'gt_rect': [boxes]}}}}.")


def _sequence(name: str, truth_file: Path) -> Target:
    folder = truth_file.parent
    flag_files = [folder / file for file in ABSENCE_FILES if (folder / file).exists()]
    if truth_file.stem != "groundtruth":
        layout = "otb"
    else:
        layout = ABSENCE_FILES[flag_files[0].name] if flag_files else "vot"
    truth = _truth(truth_file, layout)
    for path in flag_files:
        flags = re.findall(r"\d+", boxfile.read_text(path))
        check_rows(path, len(flags), len(truth), f"rows of {truth_file}")
        truth[np.array(flags) != "0"] = np.nan

    places = (folder / "img", folder / "color", folder)
    images = next(filter(None, (list_images(place) for place in places if place.is_dir())), [])
    if layout == "otb" and len(images) > len(truth):
        first, last = OTB_LABELLED.get(folder.resolve().name.lower(), (1, len(images)))
        images = images[first - 1 : last] if last - first + 1 == len(truth) else images
    if len(truth) == 1 < len(images):
        raise InputError(
            f"{truth_file} has 1 row for {len(images)} frames. A test split, such as GOT-10k's,"
            " cannot be scored here: use its validation split, or the got10k adapter to submit."
        )
    if images:
        check_rows(truth_file, len(truth), len(images), f"frames in {images[0].parent}")
    return Target(name, layout, truth, truth_file, images=tuple(images))


def _truth(path: Path, layout: str) -> np.ndarray:
    file = boxfile.read(path, origin=ORIGINS[layout])
    if np.isin(file.marks, (Mark.START, Mark.FAILURE)).any():
        raise InputError(f"{path} has rows of a single 1 or 2: it is a VOT result, not the truth.")
    return file.regions
