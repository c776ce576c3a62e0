"""Text files with one box a row, as benchmarks ship them and as people save them."""

import csv
import math
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ultracker.evaluation.regions import as_polygons, present
from ultracker.evaluation.runs import Mark
from ultracker.model.errors import InputError

TRACK_COLUMNS = ("frame", "seconds", "target", "x", "y", "w", "h", "confidence", "lost")
MAX_BYTES = 200 * 2**20

_SPELLINGS = {
    "x": "x x0 left xmin bboxx bbleft topleftx",
    "y": "y y0 top ymin bboxy bbtop toplefty",
    "w": "w width bboxw bboxwidth bbwidth",
    "h": "h height bboxh bboxheight bbheight",
    "x2": "right xmax",
    "y2": "bottom ymax",
    "cx": "xc centerx centrex xcenter xcentre",
    "cy": "yc centery centrey ycenter ycentre",
}
_COLUMN = {word: name for name, words in _SPELLINGS.items() for word in words.split()}
_POLYGON = [axis + corner for corner in "1234" for axis in "xy"]
_WORDS = dict.fromkeys(("", "na", "n/a", "#n/a", "null", "none"), math.nan)
_WORDS |= {"true": 1.0, "false": 0.0}

Row = tuple[int, list[str]]  # a line's number and its cells


@dataclass(frozen=True)
class BoxFile:
    regions: np.ndarray  # (N, 4) boxes or (N, 8) polygons, 0-based; NaN where a row has none
    marks: np.ndarray  # (N,) of `Mark`
    lost: np.ndarray | None = None  # (N,) bool
    confidence: np.ndarray | None = None  # (N,)
    first_frame: int = 0  # where `ultracker track` started


def read(path: Path, *, origin: int, target: int | None = None) -> BoxFile:
    """Read boxes whose first pixel is `origin`. The CSV of `track` is 0-based whatever that is."""
    header, rows = _rows(path)
    if not rows:
        raise InputError(f"{path} has no boxes; expected one row of x,y,w,h a frame.")
    if not _names_a_box(header):
        regions, marks = _by_position(path, rows)
        return BoxFile(shifted(regions, -origin), marks)
    columns, from_track = _by_name(path, header, rows, target), _is_from_track(header)
    regions, lost = _regions(path, columns), columns.get("lost")
    if not present(regions).any():
        raise InputError(f"{path} has no boxes: every row has an empty or NaN coordinate.")
    return BoxFile(
        shifted(regions, 0 if from_track else -origin),
        np.full(len(regions), Mark.TRACKED),
        None if lost is None or np.isnan(lost).all() else lost > 0,
        columns.get("confidence"),
        int(columns["frame"][0]) if from_track else 0,
    )


def read_text(path: Path) -> str:
    """A small text file. Only its digits matter, so a stray byte in a title does no harm."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over {MAX_BYTES >> 20} MB, the limit for a box file.")
    text = path.read_text("utf-8-sig", errors="replace")
    if "\0" in text:
        raise InputError(f"{path} is not text in UTF-8, as a box file must be. Save it as CSV.")
    return text


def shifted(regions: np.ndarray, by: float) -> np.ndarray:
    """(N, 4) boxes or (N, 8) polygons moved right and down."""
    return np.asarray(regions + (by if regions.shape[1] == 8 else (by, by, 0, 0)))


def _rows(path: Path) -> tuple[list[str], list[Row]]:
    """The header's column names, if there is one, and the rows under it."""
    header: list[str] = []
    rows: list[Row] = []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        cells = _cells(line)
        if not rows and cells[-4:] == list("0123") and cells[:-4] in ([], [""]):
            cells[-4:] = "xywh"  # pandas heads unnamed columns with their numbers
        comment = re.match(r"\s*(#(?!N/A)|```)", line) and not _names_a_box(_headings(cells))
        if comment or not any(cells):
            continue
        if re.match(r"m\d+,\d", line):
            raise InputError(f"{path} holds masks, as VOT does from 2020; only boxes are scored.")
        if rows or not _is_text(cells):
            rows.append((number, cells))
        elif not _names_a_box(header):
            header = _headings(cells)
    return header, rows


def _headings(cells: list[str]) -> list[str]:
    names = (re.sub(r"\(.*|\[.*|[\W_]", "", cell).lower() for cell in cells)
    return [_COLUMN.get(name, name) for name in names]


def _cells(line: str) -> list[str]:
    line = line.strip(" \ufeff\x1a[]()").replace("\u2212", "-").removeprefix("# ")
    if corner_and_size := re.fullmatch(r"([-\d.]+),([-\d.]+)\s+([\d.]+),([\d.]+)\s*", line):
        return list(corner_and_size.groups())  # not decimal commas: no row has just two numbers
    delimiter = next((mark for mark in ";\t," if mark in line.strip()), None)
    if delimiter is None or len(line) > csv.field_size_limit():
        return [cell.strip('"') for cell in line.split()]
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    return [cell.strip().strip(",") for cell in cells]


def _is_text(cells: list[str]) -> bool:
    """Whether a row is a title or a header: at least half of it is words."""
    filled = [cell for cell in cells if cell]
    return 2 * sum(_number(cell) is None for cell in filled) >= len(filled)


def _names_a_box(header: list[str]) -> bool:
    return any({x, y} <= set(header) for x, y in (("x", "y"), ("x1", "y1"), ("cx", "cy")))


def _is_from_track(header: list[str]) -> bool:
    return set(TRACK_COLUMNS[:3]) <= set(header)


def _number(cell: str) -> float | None:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return _WORDS.get(cell.lower())


def _numbers(path: Path, line: int, cells: list[str]) -> list[float]:
    values = []
    for cell in cells:
        value = _number(cell)
        if value is None or math.isinf(value):
            raise InputError(f"{path}, line {line}: expected a number or NaN, got {cell[:40]!r}.")
        if re.fullmatch(r"[1-9],\d{3}", cell) and sum("," in other for other in cells) < 3:
            raise InputError(
                f"{path}, line {line}: {cell!r} could be {value} or {value * 1000:.0f}."
                " Write decimal points, and no thousands separators."
            )
        values.append(value)
    return values


def _by_position(path: Path, rows: list[Row]) -> tuple[np.ndarray, np.ndarray]:
    regions, marks = [], []
    for line, cells in rows:
        filled = [index for index, cell in enumerate(cells) if cell]
        values = _numbers(path, line, cells[filled[0] : filled[-1] + 1])
        marked = len(values) == 1 and values[0] in (Mark.SKIPPED, Mark.START, Mark.FAILURE)
        marks.append(Mark(int(values[0])) if marked else Mark.TRACKED)
        if marked or all(map(math.isnan, values)):
            values = [math.nan] * 4
        if len(values) not in (4, 8) or "" in cells[filled[0] : filled[-1]]:
            raise InputError(
                f"{path}, line {line}: got {len(filled)} numbers; expected 4 side by side"
                " (x,y,w,h) or 8 (corners), or a header that names the columns x, y, w and h."
            )
        regions.append(values)
    if len(set(map(len, regions))) > 1:
        regions = [as_polygons(np.array([values]))[0].tolist() for values in regions]
    return _whole(np.array(regions)), np.array(marks)


def _by_name(
    path: Path, header: list[str], rows: list[Row], target: int | None
) -> dict[str, np.ndarray]:
    """The columns that matter, for one target, in the order of their frames."""
    wanted = {*_SPELLINGS, *_POLYGON, "frame", "target", "lost"}
    if _is_from_track(header):  # another tracker's confidence may be on any scale, or in words
        wanted.add("confidence")
    places = [place for place, name in enumerate(header) if name in wanted]
    names = [header[place] for place in places]
    if len(set(names)) < len(names):
        raise InputError(f"{path} names a column twice: {', '.join(names)}. Keep one box a row.")
    values = []
    for line, cells in rows:
        if [cell.lower() for cell in cells] == ["nan"]:
            cells = cells * len(header)
        if len(cells) <= places[-1] or any(cells[len(header) :]):
            raise InputError(
                f"{path}, line {line}: got {len(cells)} values under {len(header)} headings."
            )
        values.append(_numbers(path, line, [cells[place] for place in places]))
    table = np.array(values)
    if "target" in names:
        ids = table[:, names.index("target")]
        present = np.unique(ids)
        if (len(present) > 1) if target is None else (target not in present):
            listed = ", ".join(f"{number:g}" for number in present[:20])
            raise InputError(f"{path} holds the targets {listed}; choose one with --target.")
        table = table if target is None else table[ids == target]
    if "frame" in names:
        table = table[np.argsort(table[:, names.index("frame")])]
        frames = table[:, names.index("frame")]
        for gap in np.flatnonzero(np.diff(frames, prepend=frames[0] - 1) != 1)[:1]:
            raise InputError(
                f"{path} goes from frame {frames[gap - 1]:g} to {frames[gap]:g}; expected one row"
                " a frame, with NaN where the target is absent."
            )
    return dict(zip(names, table.T, strict=True))


def _regions(path: Path, columns: dict[str, np.ndarray]) -> np.ndarray:
    def take(*choices: str) -> np.ndarray | None:
        for names in map(str.split, choices):
            if set(names) <= set(columns):
                return np.column_stack([columns[name] for name in names])
        return None

    if (polygons := take(" ".join(_POLYGON))) is not None:
        return _whole(polygons)
    if (boxes := take("x y w h", "x1 y1 w h")) is not None:
        return _whole(boxes)
    if (corners := take("x y x2 y2", "x1 y1 x2 y2", "x y x1 y1")) is not None:
        return _whole(np.hstack([corners[:, :2], corners[:, 2:] - corners[:, :2]]))
    if (centred := take("cx cy w h")) is not None:
        return _whole(np.hstack([centred[:, :2] - centred[:, 2:] / 2, centred[:, 2:]]))
    raise InputError(f"{path} has the columns {', '.join(columns)}; expected x, y, w and h.")


def _whole(regions: np.ndarray) -> np.ndarray:
    """One NaN in a row makes the whole row absent."""
    return np.where(np.isnan(regions).any(1, keepdims=True), np.nan, regions)
