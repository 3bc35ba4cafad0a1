"""The errors that a user can act on."""

from collections.abc import Iterable
from importlib import import_module
from itertools import islice
from types import ModuleType


class InputError(ValueError):
    """Bad input. The message is one line that gives the cause and the cure."""


class UnreadableImage(InputError):
    """One image that cannot be decoded. The message is the cause alone."""


class TrainingError(RuntimeError):
    """Training could not go on. The last checkpoint is intact."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        cure = f'pip install "labelmend[{extra}]"'
        raise InputError(f"This needs {module}. In labelmend's environment, run: {cure}") from error


def some(values: Iterable[object], most: int = 5) -> str:
    """Quote the first few values for a message."""
    first = [repr(str(value)[:120]) for value in islice(values, most + 1)]
    return ", ".join(first[:most]) + (", ..." if len(first) > most else "")
