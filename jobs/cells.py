"""A user's text in a cell of a CSV file, where a spreadsheet must not take it for a formula."""

import re
import unicodedata

_FORMULA = re.compile(r"'*[=+\-@]")
_UNPRINTABLE = re.compile(r"[\0-\x1f\x7f-\x9f\ud800-\udfff\u200b\ufeff\ufffe\uffff]")


def to_cell(text: str) -> str:
    """`text`, guarded by an apostrophe if it looks like a formula, and quoted if need be."""
    guarded = f"'{text}" if _FORMULA.match(text) else text
    return '"' + guarded.replace('"', '""') + '"' if re.search('[,;"]', text) else guarded


def from_cell(cell: str) -> str:
    """The text in a cell that has been unquoted: on one line, without a guard."""
    text = tidy(cell)
    return text.removeprefix("'") if _FORMULA.match(text) else text


def tidy(text: str) -> str:
    """`text` on one line, with no control characters, and with its accents in one form."""
    return " ".join(unicodedata.normalize("NFC", _UNPRINTABLE.sub(" ", text)).split())
