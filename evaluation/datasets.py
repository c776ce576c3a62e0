"""Finding the labelled targets under a path."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from ultracker.evaluation import anno_layouts, boxfile, layouts
from ultracker.evaluation.subsets import SUBSETS, key
from ultracker.evaluation.targets import Target
from ultracker.media.files import IMAGE_SUFFIXES
from ultracker.media.folders import list_files
from ultracker.media.video import VIDEO_SUFFIXES
from ultracker.model.errors import InputError

BOX_SUFFIXES = (".txt", ".csv", ".tsv")
SCORES_TABLE = "sequences.csv"  # of ours, which may have been written beside the labels
_NOT_LABELS = {"readme", "license", "licence", "notes", "list", "training_set", "testing_set"}
_DEPTH = 3  # LaSOT nests deepest: root, class, sequence


def load(path: Path, *, only: Sequence[str] = (), need_frames: bool = True) -> list[Target]:
    """The targets of a data set, a single sequence, or a single box file.

    `only` names targets, subsets of OTB, or files that list names one a line.
    """
    if not path.exists():
        raise InputError(f"There is no data set at {path}.")
    wanted = _wanted(only)
    targets = _in_folder(path, _DEPTH, wanted) if path.is_dir() else _in_file(path)
    targets = [target for target in targets if not only or key(target.name) in wanted]
    if missing := sorted(wanted - {key(target.name) for target in targets}):
        raise InputError(
            f"{path} has no target named {listed(missing)}. A target is named like its folder or"
            f" label file (Jogging-1, if there are two); the subsets are {', '.join(SUBSETS)}."
        )
    if not targets:
        raise InputError(
            f"Found no labelled sequence in {path}. Expected NAME.mp4 beside NAME.txt, or OTB, VOT,"
            " GOT-10k, LaSOT, UAV123, TrackingNet or TC-128 as downloaded."
        )
    for name, count in Counter(target.name for target in targets).items():
        if count > 1:
            files = [target.truth_file for target in targets if target.name == name]
            raise InputError(f"Two targets are named {name}: {listed(files)}.")
    for target in targets:
        if not target.startable.any():
            raise InputError(f"{target.truth_file} has no box with a positive width and height.")
        if need_frames and not (target.video or (target.images and target.images[0].exists())):
            zipped = target.layout == "trackingnet"
            advice = f" Unpack zips/{target.name}.zip into frames/{target.name}." if zipped else ""
            raise InputError(f"Found no video or frames for {target.truth_file}.{advice}")
    return targets


def files(targets: Iterable[Target]) -> list[Path]:
    """Every file that decides the targets' scores."""
    found = set()
    for target in targets:
        found |= {target.truth_file, target.video, *target.images, *layouts.side_files(target)}
    return sorted(filter(None, found))


def names_beside(targets: Iterable[Target]) -> set[str]:
    """The names of the targets' neighbours in their data set, whether or not they were loaded."""
    names = set()
    for folder, loose in {(t.truth_file.parent.resolve(), _is_loose(t)) for t in targets}:
        if loose:
            names |= {path.stem for path in _labels(folder)}
        else:
            names |= {path.name for path in folder.parent.glob("*/")}
    return names


def would_join(targets: Sequence[Target], paths: Iterable[Path]) -> list[Path]:
    """Those of `paths` that, once written, would be read as the targets' frames or labels."""
    frame_folders = {target.images[0].parent.resolve() for target in targets if target.images}
    label_folders = {target.truth_file.parent.resolve() for target in targets if _is_loose(target)}
    return [
        path
        for path in paths
        if (path.suffix in IMAGE_SUFFIXES and path.parent.resolve() in frame_folders)
        or (path.suffix == ".txt" and path.parent.resolve() in label_folders)
    ]


def listed(names: Sequence[object]) -> str:
    """The first few of `names`, for a message."""
    more = f" and {len(names) - 5} more" if len(names) > 5 else ""
    return ", ".join(map(str, names[:5])) + more


def _is_loose(target: Target) -> bool:
    """Whether its labels lie among other targets', in a file that is named after it."""
    return target.truth_file.stem == target.name


def _labels(folder: Path) -> list[Path]:
    return [
        path
        for path in list_files(folder, BOX_SUFFIXES)
        if path.stem.lower() not in _NOT_LABELS
        and not (path.name == SCORES_TABLE and boxfile.read_text(path).startswith("tracker,"))
    ]


def _in_file(path: Path) -> list[Target]:
    if path.suffix.lower() == ".json":
        return layouts.vot_json(path)
    if path.name in (file.name for file in layouts.truth_files(path.parent)):
        return [t for t in layouts.sequence_folder(path.parent) if t.truth_file.samefile(path)]
    if anno_layouts.layout_of(path.parent):
        return [anno_layouts.sequence(path)]
    if path.suffix.lower() in VIDEO_SUFFIXES:
        return _pairs(_named(path, BOX_SUFFIXES), [path])
    return _pairs([path], _named(path, VIDEO_SUFFIXES))


def _in_folder(folder: Path, depth: int, wanted: set[str]) -> list[Target]:
    if layouts.truth_files(folder):
        # LaSOT's test set is a fifth of its 3.5 million frames, so the rest is never listed.
        name = key(folder.resolve().name)
        needed = not wanted or any(f"{other}-".startswith(f"{name}-") for other in wanted)
        return layouts.sequence_folder(folder) if needed else []
    if apart := anno_layouts.truth_files(folder):
        return [anno_layouts.sequence(f) for f in apart if not wanted or key(f.stem) in wanted]
    labels, videos = _labels(folder), list_files(folder, VIDEO_SUFFIXES)
    if labels and videos:
        return _pairs(labels, videos)
    children = _children(folder) if depth else []
    nested = [target for child in children for target in _in_folder(child, depth - 1, wanted)]
    if nested or depth < _DEPTH:
        return nested
    # Labels with no frames are the truth only in the very folder that was named.
    whole = [target for file in sorted(folder.glob("VOT*.json")) for target in _in_file(file)]
    return whole or _pairs(labels, videos)


def _children(folder: Path) -> list[Path]:
    children = [path for path in sorted(folder.iterdir()) if path.is_dir()]
    children = [path for path in children if not path.name.startswith((".", "__MACOSX"))]
    if not (index := folder / "list.txt").exists():
        return children
    names = _lines(index)
    if missing := sorted(set(names) - {c.name for c in children if layouts.truth_files(c)}):
        raise InputError(f"{index} lists sequences that are missing: {listed(missing)}.")
    return [path for path in children if path.name in names]


def _pairs(labels: list[Path], videos: list[Path]) -> list[Target]:
    by_name = {path.stem: path for path in videos}
    if len(by_name) < len(videos):
        twin = next(path for path in videos if by_name[path.stem] != path)
        raise InputError(f"{twin} and {by_name[twin.stem]} share a name; keep one of them.")
    if unlabelled := [path for path in videos if path.stem not in {f.stem for f in labels}]:
        raise InputError(f"No NAME.txt with boxes lies beside {listed(unlabelled)}.")
    return [layouts.plain(path, by_name.get(path.stem)) for path in labels]


def _named(path: Path, suffixes: Iterable[str]) -> list[Path]:
    return [other for other in list_files(path.parent, set(suffixes)) if other.stem == path.stem]


def _wanted(only: Sequence[str]) -> set[str]:
    wanted: set[str] = set()
    for name in only:
        names = _lines(Path(name)) if Path(name).is_file() else [name]
        if not names:
            raise InputError(f"{name} is empty; expected one target's name a line.")
        wanted |= SUBSETS.get(name) or {key(each.strip()) for each in names}
    return wanted


def _lines(path: Path) -> list[str]:
    return [line.strip() for line in boxfile.read_text(path).splitlines() if line.strip()]
