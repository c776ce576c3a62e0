"""Reading `--boxes`: a CSV file as people type it, spreadsheets save it, or `track` writes it."""

import csv
import io
import math
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from ultracker.jobs.cells import from_cell, tidy
from ultracker.jobs.prompts import Prompts
from ultracker.jobs.rows import Row
from ultracker.model.errors import InputError

MAX_BYTES = 200 << 20
NEEDED = ("frame", "target", "x", "y", "w", "h")

_SPELLINGS = {
    "frame": "frame frameid frameindex frameno framenumber",
    "target": "target targetid id track trackid objectid",
    "x": "x left xmin",
    "y": "y top ymin",
    "w": "w width",
    "h": "h height",
    "label": "label class category",
    "confidence": "confidence",
    "lost": "lost",
}
_COLUMN = {word: name for name, words in _SPELLINGS.items() for word in words.split()}
_WORDS = dict.fromkeys(("", "na", "n/a", "#n/a", "null", "none"), math.nan)
_WORDS |= {"true": 1.0, "false": 0.0}
_TITLE_LINES = 50  # the header may have this many above it
_MAYBE_THOUSANDS = re.compile(r"-?[1-9]([.,])[0-9]{3}")
_SURELY_THOUSANDS = re.compile(r"(?<=\d)(\s(?=\d{3})|,(?=\d{3}\.)|\.(?=\d{3},))")
_DECIMAL_COMMA = re.compile(r'[;\t"] *-?(\d+,(\d\d?|\d{4,})|(0|\d\d+),\d{3}) *([;\t"]|$)', re.M)


def read_prompts(paths: Sequence[Path]) -> Prompts:
    """The rows of some files. Where two files place one target in one frame, the later holds."""
    rows: dict[int, dict[str, Row]] = {}
    labels: dict[str, str] = {}
    for file in map(_File, paths):
        for index, found in file.rows.items():
            rows.setdefault(index, {}).update(found)
        labels |= file.labels
    if all(row.lost for found in rows.values() for row in found.values()):
        raise InputError(f"{paths[0]} has no box to start from.")
    return Prompts(rows, labels)


class _File:
    def __init__(self, path: Path) -> None:
        self._path, self._text = path, _read_text(path)
        self.rows: dict[int, dict[str, Row]] = {}
        self.labels: dict[str, str] = {}
        self._line = 0
        try:
            for cells in self._records():
                self._add(cells)
        except (InputError, csv.Error) as error:
            where = f"{path}, line {self._line}" if self._line else path
            raise InputError(f"{where}: {error}") from None

    def _records(self) -> Iterator[dict[str, str]]:
        """The cells of each row under the header, by their column."""
        lines = io.StringIO(self._text)
        above, delimiter, header = _find_header(lines)
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=False)
        for cells in reader:
            self._line = above + reader.line_num
            cells = [cell.strip(" \t\xa0\x1a\u200b\ufeff") for cell in cells]
            first = next(filter(None, cells), "#")
            if not first[0].isdigit() and (
                re.match("#(?!N/A)|```", first) or _names(cells) == header
            ):
                continue  # a blank row, a comment, or the header again where files were joined
            record = dict(zip(header, cells, strict=False))
            if any(cells[len(header) :]) or not record.keys() >= set(NEEDED):
                raise InputError(f"got {len(cells)} values under {len(header)} headings.")
            yield record

    def _add(self, cells: dict[str, str]) -> None:
        index = self._frame(cells["frame"])
        target = re.sub(r"^([0-9]+)[.,]0+$", r"\1", from_cell(cells["target"]))  # as pandas saves
        if not target:
            raise InputError("the target has no id.")
        row = self._row(target, cells)
        earlier = self.rows.setdefault(index, {}).setdefault(target, row)
        if earlier.box != row.box and not (earlier.gone and row.gone):
            raise InputError(f"target {target} already has another box in frame {index}.")
        label = from_cell(cells.get("label", ""))
        if label and (known := self.labels.setdefault(target, label)) != label:
            raise InputError(f"target {target} has the label {label!r} here, and {known!r} above.")

    def _row(self, target: str, cells: dict[str, str]) -> Row:
        x, y, w, h = box = [self._number(cells.get(name, "")) for name in "xywh"]
        if all(map(math.isnan, box)):
            return Row(target, (x, y, w, h), 0.0, True)
        if any(map(math.isnan, box)):
            raise InputError("a box needs all of x, y, w and h; leave all empty to end a target.")
        if min(w, h) <= 0:
            raise InputError(f"a box needs a width and a height above 0; got {w:g} and {h:g}.")
        lost = self._number(cells.get("lost", "")) > 0
        confidence = self._number(cells.get("confidence", ""), is_share=True)
        return Row(target, (x, y, w, h), confidence if 0 <= confidence <= 1 else 1.0, lost)

    def _frame(self, cell: str) -> int:
        if re.fullmatch(r"[1-9][0-9]{0,2}[.,][0-9]{3}", cell):
            raise InputError(f"the frame {cell!r} is ambiguous. Write it with digits alone.")
        number = self._number(cell)
        if not (0 <= number < 1e9 and number.is_integer()):
            raise InputError(f"expected a frame's number, counted from 0; got {cell[:40]!r}.")
        return int(number)

    def _number(self, cell: str, *, is_share: bool = False) -> float:
        plain = cell.replace("\u2212", "-").removeprefix("'")
        plain = _SURELY_THOUSANDS.sub("", plain)
        try:
            number = float(plain.replace(",", "."))
        except ValueError:
            number = _WORDS.get(plain.lower(), math.inf)
        if math.isinf(number):
            raise InputError(f"expected a number, got {cell[:40]!r}.")
        unsure = None if is_share else _MAYBE_THOUSANDS.fullmatch(plain)
        if unsure and unsure[1] != self._decimal_mark:
            raise InputError(
                f"{cell!r} could be {number} or {number * 1000:.0f}."
                " Write decimal points, and no thousands separators."
            )
        return number

    @cached_property
    def _decimal_mark(self) -> str:
        return "," if _DECIMAL_COMMA.search(self._text) else "."


def _read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over {MAX_BYTES >> 20} MB, the limit for a box file.")
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not text in UTF-8. Save it as CSV in UTF-8.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def _find_header(lines: Iterator[str]) -> tuple[int, str, list[str]]:
    """Take `lines` up to the header. Returns its line's number, its delimiter and its columns."""
    nearest: list[str] = []
    for number, line in zip(range(1, _TITLE_LINES), lines, strict=False):
        for delimiter in ",;\t| ":
            cells = next(csv.reader([line[:2000]], delimiter=delimiter, skipinitialspace=True), [])
            names = _names(cells)
            if set(NEEDED) <= set(names):
                if twice := [name for name in _SPELLINGS if names.count(name) > 1]:
                    raise InputError(f"two columns could be {twice[0]}; keep one of them.")
                return number, delimiter, names
            nearest = max(nearest, [name for name in NEEDED if name in names], key=len)
    missing = ", ".join(name for name in NEEDED if name not in nearest)
    lacks = f" It lacks {missing}." if len(nearest) > 1 else ""
    raise InputError(f"expected a header with the columns {','.join(NEEDED)}.{lacks}")


def _names(cells: list[str]) -> list[str]:
    """The columns that headings such as `Width (px)` stand for; empty for those of no use."""
    words = [re.sub(r"\(.*|\[.*|[\W_]", "", tidy(cell)).lower() for cell in cells]
    # A file may have a column `id` of its own beside `target`.
    return ["" if _COLUMN.get(w) in set(words) - {w} else _COLUMN.get(w, "") for w in words]
