"""Any class as a folder name that is safe on Linux, macOS and Windows, and back."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from urllib.parse import unquote

from labelmend.data.words import JUNK_NAMES, SPLIT_WORDS, UNLABELLED_WORDS
from labelmend.dataset import Label
from labelmend.errors import InputError, some

_DEVICE = r"(?i:(?:con|prn|aux|nul|conin\$|conout\$|(?:com|lpt)[0-9¹²³]))"
_UNSAFE = re.compile(r'[<>:"/\\|?*%\x00-\x1f\x7f]|\A[. ]|[. ]\Z')
_RESERVED = {*SPLIT_WORDS, *UNLABELLED_WORDS, *JUNK_NAMES}


def folder_names(classes: Iterable[Label]) -> dict[Label, str]:
    """A folder for each class, distinct even where the file system ignores case.

    `a/b` becomes `a%2Fb`, `train` becomes `train%`, and ordinary names stay as they are.
    """
    plain = {label: _escape(str(label), caseless=False) for label in classes}
    sharing = Counter(map(_folded, plain.values()))
    names = {
        label: _escape(str(label), caseless=True) if sharing[_folded(name)] > 1 else name
        for label, name in plain.items()
    }
    if long := [label for label, name in names.items() if len(name.encode()) > 255]:
        raise InputError(f"The class {some(long)} is too long to name a folder. Use a table.")
    return names


def class_name(folder: str) -> str:
    """The inverse of `folder_names`. A name that it would not write, such as `100%`, stays."""
    label = unquote(folder.removesuffix("%"))
    written = (_escape(label, caseless=False), _escape(label, caseless=True))
    return label if label and folder in written else folder


def _escape(label: str, *, caseless: bool) -> str:
    if caseless and not re.fullmatch("[a-z0-9]*", label):
        return "".join(c if re.match("[a-z0-9]", c) else _percent(c) for c in label) + "%"
    name = _UNSAFE.sub(lambda match: _percent(match[0]), label)
    if re.match(_DEVICE + r" *\.", name):  # Windows reserves these with any suffix.
        name = name.replace(".", "%2E")
    return name + "%" if name.lower() in _RESERVED or re.fullmatch(_DEVICE, name) else name


def _percent(character: str) -> str:
    return "".join(f"%{byte:02X}" for byte in character.encode())


def _folded(name: str) -> str:
    return unicodedata.normalize("NFD", name.upper().casefold())
