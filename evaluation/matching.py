"""Which of a folder's result files belong to which target."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from ultracker.evaluation.datasets import BOX_SUFFIXES, listed, names_beside
from ultracker.evaluation.subsets import key
from ultracker.evaluation.targets import Target
from ultracker.media.folders import list_files
from ultracker.model.errors import InputError


def find(results: Path, targets: Sequence[Target], protocol: str) -> list[list[Path]]:
    """Each target's files, one a repeat: NAME.txt, NAME.csv, or NAME_001.txt and so on."""
    if not results.exists():
        raise InputError(f"There are no results at {results}.")
    if not results.is_dir():
        if len(targets) == 1:
            return [[results]]
        names = listed([target.name for target in targets])
        raise InputError(f"{results} is one file, but the truth has {names}. Choose with --only.")
    if protocol == "vot" and (results / "baseline").is_dir():
        results = results / "baseline"
    # Targets that are not being scored still own their files.
    owner = _owner_among({target.name for target in targets}, names_beside(targets))
    owned = defaultdict(list)
    for path in list_files(results, BOX_SUFFIXES, deep=True):
        owned[owner(path)].append(path)
    found = []
    for target in targets:
        files = owned[target.name]
        files = [path for path in files if path.stem == target.name] or files
        if len({(path.parent, path.suffix) for path in files}) > 1:
            raise InputError(f"{results} has several results for {target.name}: {listed(files)}.")
        found.append(files)
    if missing := [target.name for target, files in zip(targets, found, strict=True) if not files]:
        binary = any(results.rglob("*.bin"))
        advice = "Have vot-toolkit write text: VOT_RESULTS_BINARY=false" if binary else None
        raise InputError(
            f"{results} has no result for {listed(missing)}."
            f" {advice or 'To score part of a data set, name it with --only'}."
        )
    return found


def _owner_among(scored: Collection[str], others: Collection[str]) -> Callable[[Path], str | None]:
    """Gives a file's one target: by its exact name if there is one, else by another spelling."""
    names = {*scored, *others}
    spelt = {key(name): name for name in (*sorted(others), *sorted(scored))}

    def owner(path: Path) -> str | None:
        unnumbered = re.sub(r"_\d{3}$", "", path.stem)
        # take_001.txt is first of all take_001's, but take/take_001.txt is a repeat of take.
        stems = [unnumbered] if path.parent.name == unnumbered else [path.stem, unnumbered]
        matches = (stem if stem in names else spelt.get(key(stem)) for stem in stems)
        return next(filter(None, matches), None)

    return owner
