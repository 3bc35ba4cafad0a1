"""Find, review and correct wrong labels in image datasets, and train through the noise."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from labelmend.api.audit import audit
    from labelmend.api.corrupt import corrupt
    from labelmend.api.review import review
    from labelmend.api.run import Run, load
    from labelmend.api.split import split
    from labelmend.api.train import train
    from labelmend.decisions import Decisions
    from labelmend.errors import InputError
    from labelmend.estimator import MendClassifier

__version__ = "0.1.0"
__all__ = [
    "Decisions",
    "InputError",
    "MendClassifier",
    "Run",
    "audit",
    "corrupt",
    "load",
    "review",
    "split",
    "train",
]

# Importing torch takes seconds, so each name is imported when it is first used.
_HOMES = {
    "Decisions": "decisions",
    "InputError": "errors",
    "MendClassifier": "estimator",
    "Run": "api.run",
    "audit": "api.audit",
    "corrupt": "api.corrupt",
    "load": "api.run",
    "review": "api.review",
    "split": "api.split",
    "train": "api.train",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'labelmend' has no attribute {name!r}")
    return getattr(import_module(f"labelmend.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
