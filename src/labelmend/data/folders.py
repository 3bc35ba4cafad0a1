"""Images in a folder for each class, with or without folders for the splits."""

import re
from collections import Counter

import numpy as np
import pandas as pd
import pyarrow as pa

from labelmend.data.columns import Columns, find_columns
from labelmend.data.images import FileImages
from labelmend.data.listing import Listing
from labelmend.data.names import class_name
from labelmend.data.source import Source
from labelmend.data.tables import TABLE_SUFFIXES
from labelmend.data.words import SPLIT_WORDS, UNLABELLED_WORDS, split_named_in
from labelmend.errors import InputError, some

_NO_CLASS = re.compile(r"(?i)(?<![a-z])(images|imgs|jpe?g|png|part[ _-]?[0-9]+)(?![a-z])")
_WRAPPER = re.compile(r"(?i)((train|val|valid|test)[ _-]?)?(images|imgs|data|jpe?g|png)")

Parts = list[str]
"""The names of the folders on the way to an image."""
Place = tuple[str, str | None]
"""The label, or '', and the split of the images in one folder."""


def read_class_folders(listing: Listing, asked: Columns, layout: str | None = None) -> Source:
    """An image's class is the first folder on its path, after its split if there are splits."""
    filled = {folder: names for folder, names in listing.images.items() if names}
    if not filled:
        raise InputError(f"{listing.root} holds no images. Give a folder of class folders.")
    paths = [folder.split("/")[:-1] for folder in filled]
    wrappers = _count_wrappers(paths)
    paths = [parts[wrappers:] for parts in paths]
    layout = layout or _recognise(paths)
    if layout == "split-folders":
        paths = _without_split_wrappers(paths)
    places = [_place(parts, layout) for parts in paths]
    rows = np.repeat(np.arange(len(filled)), [len(names) for names in filled.values()])
    table = pd.DataFrame(places, columns=["label", "split"], dtype="str").take(rows)
    table = table.reset_index(drop=True).dropna(axis=1, how="all")
    table.insert(0, "id", listing.image_paths())
    level = wrappers + 1 + (layout == "split-folders")
    notes = _folder_notes(listing, dict(zip(filled, places, strict=True)), level)
    images = FileImages(listing.root, pa.table({"file": table["id"]}))
    return Source(layout, table, find_columns(table, asked), images, typed=False, notes=notes)


def _folder_notes(listing: Listing, places: dict[str, Place], level: int) -> list[str]:
    """What may surprise in how the folders were read. Classes lie `level` folders deep."""
    notes = []
    known = {"", *(label for label, _ in places.values())}
    filled = {tuple(folder.split("/")[:level]) for folder in places}
    folders = (f.split("/")[:-1] for f in listing.images if f.count("/") == level)
    empty = {parts[-1] for parts in folders if tuple(parts) not in filled}
    if empty := {name for name in empty if _label_of(name) not in known}:
        notes.append(f"These folders hold no images and are not classes: {some(sorted(empty))}.")
    sharing = Counter(places.values())
    if deep := [folder for folder, place in places.items() if place[0] and sharing[place] > 1]:
        alike = [folder for folder in deep if places[folder] == places[deep[0]]]
        notes.append(f"Deeper folders belong to their class: {some(alike, 2)} are one class.")
    if named := [name for name, split in sharing if split is None and name.lower() in SPLIT_WORDS]:
        notes.append(f"The folder {some(named)} counts as a class, not as a split.")
    if tables := tables_at_top(listing):
        notes.append(f"The labels are the folders' names. To use {some(tables)}, give it as DATA.")
    return notes


def tables_at_top(listing: Listing) -> list[str]:
    """The tables beside the folders, but for the change log of an export."""
    tables = listing.with_suffix(*TABLE_SUFFIXES)
    return [path for path in tables if "/" not in path and path != "changes.csv"]


def names_classes(listing: Listing) -> bool:
    """Whether the folders say more than `images`, `part_2` or `train` do."""
    names = {name for path, images in listing.images.items() if images for name in path.split("/")}
    telling = [name for name in names - {""} if not _NO_CLASS.search(name)]
    return sum(name.lower() not in SPLIT_WORDS for name in telling) > 1


def _count_wrappers(paths: list[Parts]) -> int:
    """How many folders hold nothing but the next, as unpacking an archive leaves them."""
    count = 0
    while all(len(parts) > count + 1 and parts[count] == paths[0][count] for parts in paths):
        if paths[0][count].lower() in SPLIT_WORDS:
            break
        count += 1
    return count


def _recognise(paths: list[Parts]) -> str:
    """Tell splits from classes by what they hold, since `train` is also a class of CIFAR-100."""
    below: dict[str, set[str]] = {}
    for parts in paths:
        if parts and parts[0].lower() not in UNLABELLED_WORDS:
            below.setdefault(parts[0], set()).update(parts[1:2])
    splits = [top for top in below if split_named_in(top)]
    if len(splits) == len(below) > 0 and (any(below.values()) or _all_split_words(splits)):
        return "split-folders"
    nested = [names for names in below.values() if names]
    if len(nested) == len(below) > 1 and all(map(_all_split_words, nested)):
        return "class-split-folders"
    shared = set.intersection(*nested) if len(nested) > 1 else set()
    if len(shared) > 1 or any(below[top] for top in splits):
        raise InputError(
            f"The folders {some(below)} may be classes or may hold them. Name each train, val or "
            "test and move the others away; or, if they are classes, use --layout class-folders."
        )
    return "class-folders"


def _all_split_words(names: set[str] | list[str]) -> bool:
    return all(name.lower() in SPLIT_WORDS for name in names)


def _without_split_wrappers(paths: list[Parts]) -> list[Parts]:
    """Leave out a split's only folder if it names no class, as in `val/images` or `test/test`."""
    below: dict[str, set[str]] = {}
    for parts in filter(None, paths):
        below.setdefault(parts[0], set()).update(parts[1:2])
    classes = {name for names in below.values() if len(names) > 1 for name in names}
    wrapped = {
        top
        for top, names in below.items()
        for name in names - classes
        if name == top or _WRAPPER.fullmatch(name)
    }
    return [[parts[0], *parts[2:]] if wrapped & {*parts[:1]} else parts for parts in paths]


def _place(parts: Parts, layout: str) -> Place:
    first, second = [*parts, "", ""][:2]
    if layout == "class-folders":
        return _label_of(first), None
    if not _label_of(first):
        return "", "train"
    label, split = (second, first) if layout == "split-folders" else (first, second)
    return _label_of(label), split_named_in(split) or split


def _label_of(folder: str) -> str:
    return "" if folder.lower() in UNLABELLED_WORDS else class_name(folder)
