"""Folders of images: a folder a class, or Hugging Face's with a metadata table."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from labelmend.data.cells import short_text
from labelmend.data.columns import Columns, find_columns, missing_column, usual_column
from labelmend.data.images import FileImages
from labelmend.data.listing import Listing
from labelmend.data.names import class_name
from labelmend.data.shards import join_shards
from labelmend.data.source import Source
from labelmend.data.tables import TABLE_SUFFIXES, load_table
from labelmend.data.words import SPLIT_WORDS, UNLABELLED_WORDS, split_named_in
from labelmend.errors import InputError, some

_NO_CLASS = re.compile(r"(?i)(?<![a-z])(images|imgs|jpe?g|png|part[ _-]?[0-9]+)(?![a-z])")

Parts = list[str]
"""The names of the folders on the way to an image."""


def read_class_folders(listing: Listing, asked: Columns, layout: str | None = None) -> Source:
    """An image's class is the first folder on its path, after its split if there are splits."""
    filled = {folder: names for folder, names in listing.images.items() if names}
    if not filled:
        raise InputError(f"{listing.root} holds no images. Give a folder of class folders.")
    paths = [folder.split("/")[:-1] for folder in filled]
    wrappers = _count_wrappers(paths)
    paths = [parts[wrappers:] for parts in paths]
    layout = layout or _recognise(paths)
    places = [_place(parts, layout) for parts in paths]
    rows = np.repeat(np.arange(len(filled)), [len(names) for names in filled.values()])
    table = pd.DataFrame(places, columns=["label", "split"], dtype="str").take(rows)
    table = table.reset_index(drop=True).dropna(axis=1, how="all")
    table.insert(0, "id", listing.image_paths())
    notes = []
    known = {label for label, _ in places}
    level = wrappers + 1 + (layout == "split-folders")
    folders = (f.split("/")[-2] for f in listing.images if f.count("/") == level)
    if empty := sorted({name for name in folders if _label_of(name) not in {*known, ""}}):
        notes.append(f"These folders hold no images and are not classes: {some(empty)}.")
    if tables := tables_at_top(listing):
        notes.append(f"The labels are the folders' names. To use {some(tables)}, give it as DATA.")
    images = FileImages(listing.root, pa.table({"file": table["id"]}))
    return Source(layout, table, find_columns(table, asked), images, typed=False, notes=notes)


def tables_at_top(listing: Listing) -> list[str]:
    """The tables beside the folders, but for the change log of an export."""
    tables = listing.with_suffix(*TABLE_SUFFIXES)
    return [path for path in tables if "/" not in path and path != "changes.csv"]


def names_classes(listing: Listing) -> bool:
    """Whether the folders say more than `images`, `part_2` or `train` do."""
    names = {name for path, images in listing.images.items() if images for name in path.split("/")}
    telling = [name for name in names - {""} if not _NO_CLASS.search(name)]
    return sum(name.lower() not in SPLIT_WORDS for name in telling) > 1


def metadata_files(listing: Listing) -> list[str]:
    names = ("metadata.csv", "metadata.jsonl", "metadata.parquet")
    return [path for path in listing.others if path.rpartition("/")[2].lower() in names]


def read_image_folder(listing: Listing, asked: Columns) -> Source:
    """Each metadata table names the images beside and below it. Its paths are not looked up yet."""
    files = metadata_files(listing)
    if not files:
        raise InputError(f"{listing.root} holds no metadata.csv or .jsonl. Choose another layout.")
    tables = {}
    for file in files:
        table = load_table(listing.root / file, asked)
        column = find_columns(table, replace(asked, label="")).image
        if column is None:
            raise missing_column(table, "image")
        folder = file[: file.rfind("/") + 1]
        tables[file] = table.assign(**{column: folder + short_text(table[column]).str.strip()})
    table = join_shards(tables, asked)
    columns = find_columns(table, asked)
    if asked.split is None and not usual_column(table, "split"):
        tops = table[columns.image].str.extract("^([^/]+)/.", expand=False).str.lower()
        if tops.isin(SPLIT_WORDS).all():
            table, columns = table.assign(split=tops), replace(columns, split="split")
    unlisted = sum(map(len, listing.images.values())) - len(table)
    return Source(
        "imagefolder",
        table,
        columns,
        typed=not files[0].lower().endswith(".csv"),
        files=[listing.root / file for file in files],
        notes=[f"{unlisted:,} images are in no metadata table, and are left out."] * (unlisted > 0),
    )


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


def _place(parts: Parts, layout: str) -> tuple[str, str | None]:
    """The label, or '', and the split of the images in one folder."""
    first, second, third = [*parts, "", "", ""][:3]
    if layout == "class-folders":
        return _label_of(first), None
    if not _label_of(first):
        return "", "train"
    label, split = (second, first) if layout == "split-folders" else (first, second)
    if label == split and third and layout == "split-folders":  # Such as train/train/cat.
        label = third
    return _label_of(label), split_named_in(split) or split


def _label_of(folder: str) -> str:
    return "" if folder.lower() in UNLABELLED_WORDS else class_name(folder)
