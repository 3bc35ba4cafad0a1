"""A labelled image dataset, as every command sees it, wherever it was read from."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL.Image import Image

Label = str | int
"""A class, in the user's own spelling."""
INTEGER_LABEL = re.compile("0|-?[1-9][0-9]{0,17}")
"""Text that reads back the same from an int64."""

Ints = NDArray[np.int64]
Floats = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]

NONE = -1
"""In an array of class or group numbers: this row has none."""

SPLITS = ("train", "val", "test")


class Images(ABC):
    """Random access to images, safe to call from several threads.

    Each method that takes a row raises `UnreadableImage` with the cause if it cannot read it.
    """

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def open(self, row: int, at_least: int | None = None) -> Image:
        """The upright RGB picture. A large one may be reduced, to sides of `at_least` or more."""

    @abstractmethod
    def digest(self, row: int) -> bytes:
        """A 16-byte hash of the content, the same for exact copies."""

    @abstractmethod
    def encoded(self, row: int) -> tuple[bytes, str]:
        """The content as an image file, untouched if it is stored as one, and its suffix."""

    def path(self, row: int) -> Path | None:
        """The image's own file, if it has one."""
        return None


@dataclass(frozen=True)
class Review:
    """What a person decided, a row for each row of the dataset."""

    labels: Ints
    """The class that the row truly has, or `NONE` without such a decision."""
    removed: Mask
    source_labels: NDArray[np.object_]
    """The labels as the data spells them, before any classes were merged."""


@dataclass(frozen=True)
class Dataset:
    """Rows in the order of the input. All arrays have one entry a row."""

    ids: NDArray[Any]
    """Paths as the user spells them, or row numbers."""
    labels: Ints
    """The given labels as indices into `classes`, or `NONE`."""
    classes: tuple[Label, ...]
    splits: NDArray[np.str_]
    trusted: Mask
    """The data says that a person verified the given label."""
    groups: NDArray[np.object_] | None = None
    """The patient or lesion, in the user's spelling; None for a row that stands alone."""
    images: Images | None = None
    review: Review | None = None
    source: dict[str, Any] = field(default_factory=dict)
    """For `summary.json`: the path, the layout that was recognised, the files ignored."""

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def decided(self) -> Ints:
        return np.full(len(self), NONE) if self.review is None else self.review.labels

    @property
    def removed(self) -> Mask:
        return np.zeros(len(self), bool) if self.review is None else self.review.removed

    @property
    def targets(self) -> Ints:
        """The given labels, with a person's decisions in their place."""
        return np.where(self.decided == NONE, self.labels, self.decided)

    @property
    def verified(self) -> Mask:
        """The rows whose target a person vouches for, in the data or in review."""
        return (self.trusted | (self.decided != NONE)) & (self.targets != NONE) & ~self.removed

    @property
    def learnable(self) -> Mask:
        return (self.splits == "train") & ~self.removed

    def readable(self, unreadable: Iterable[int]) -> Mask:
        return ~np.isin(np.arange(len(self)), list(unreadable))
