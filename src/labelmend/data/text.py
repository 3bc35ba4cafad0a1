"""The lines of a text file."""

from io import BytesIO, TextIOWrapper
from pathlib import Path
from typing import TextIO

import webencodings

from labelmend.errors import InputError


def open_text(path: Path) -> TextIO:
    """UTF-8, or what a byte-order mark says. Older encodings cannot be told from one another."""
    try:
        text, _ = webencodings.decode(path.read_bytes(), "utf-8", errors="strict")
    except UnicodeDecodeError as error:
        raise _not_text(path, error.object.count(b"\n", 0, error.start)) from None
    if "\0" in text:
        raise _not_text(path, text.count("\n", 0, text.index("\0")))
    # A StringIO would take four bytes a character.
    return TextIOWrapper(BytesIO(text.encode()), "utf-8", newline="")


def _not_text(path: Path, lines_before: int) -> InputError:
    return InputError(
        f'Line {lines_before + 1} of {path} is not UTF-8 text. Save it as UTF-8 ("CSV UTF-8").'
    )
