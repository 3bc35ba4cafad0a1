"""Any dataset, on disk or in memory, as a `Dataset`."""

import os
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from labelmend.data.assemble import assemble, ids_of
from labelmend.data.cells import name_rows
from labelmend.data.columns import HOME_COLUMN, Columns, missing_column
from labelmend.data.decode import SUFFIXES
from labelmend.data.images import DiskImages, FileImages
from labelmend.data.layouts import container_in, read_path
from labelmend.data.listing import list_files
from labelmend.data.locate import clean_paths, locate_files
from labelmend.data.numbered import numbered, with_labels
from labelmend.data.objects import read_object
from labelmend.data.source import Source
from labelmend.dataset import Dataset, Images
from labelmend.errors import InputError, some
from labelmend.progress import log

_NO_ROLES = Columns(label="", group="", trusted="", split="")


def read_dataset(
    data: Any,
    labels: Any = None,
    *,
    images: str | Path | None = None,
    image_column: str | None = None,
    label_column: str | None = None,
    group_column: str | None = None,
    trusted_column: str | None = None,
    split_column: str | None = None,
    layout: str | None = None,
    need_images: bool = True,
    min_classes: int = 2,
) -> Dataset:
    """Read a path, a DataFrame, images with `labels`, or a torch or Hugging Face dataset.

    Args:
        images: The folder where a table's paths start, or the dataset whose ids it lists.
        image_column: Like the other columns: None finds it by its usual names, '' takes none.
        layout: One of `layouts.LAYOUTS`, in place of the one that is recognised.
        need_images: If False, images that cannot be found are no error, and `data` may be None.
        min_classes: Fewer classes are an error.
    """
    asked = Columns(image_column, label_column, group_column, trusted_column, split_column)
    source = read_source(data, asked, labels, images=images, layout=layout, need_images=need_images)
    return assemble(source, as_path(data), min_classes)


def read_with_source(data: Any, labels: Any = None, **options: Any) -> tuple[Dataset, Source]:
    """`read_dataset`, and the table with all the user's columns that the dataset came from."""
    asked = Columns(*(options.pop(f"{role.name}_column", None) for role in fields(Columns)))
    source = read_source(data, asked, labels, **options)
    return assemble(source, as_path(data)), source


def read_images(
    data: Any,
    *,
    images: str | Path | None = None,
    image_column: str | None = None,
    layout: str | None = None,
) -> tuple[NDArray[Any], Images]:
    """The ids and images of one file, of any folder, or of all that `read_dataset` takes."""
    path = as_path(data)
    if path and layout is None:
        if path.suffix.lower() in SUFFIXES and path.is_file():
            return _files(path.parent, [path.name])
        if path.is_dir() and not container_in(listing := list_files(path)):
            return _files(path, listing.image_paths())
    asked = replace(_NO_ROLES, image=image_column)
    source = read_source(data, asked, images=images, layout=layout)
    assert source.images is not None
    return ids_of(source), source.images


def read_source(
    data: Any,
    asked: Columns,
    labels: Any = None,
    *,
    images: str | Path | None = None,
    layout: str | None = None,
    need_images: bool = True,
) -> Source:
    """The data's own table with all its columns, and its images."""
    if path := as_path(data):
        source = read_path(path, asked, layout)
    elif data is None and labels is not None and not need_images:
        source = numbered("labels", len(labels))
    else:
        source = read_object(data, asked, labelled=labels is None and asked.label != "")
    if source.table.empty:
        raise InputError(f"{path or 'The data'} has no rows. Give a row for each image.")
    if labels is not None:
        source = with_labels(source, labels)
    if source.images is not None or source.home is None:
        return source
    source = replace(source, home=as_path(images) or _stated_home(source))
    try:
        return _with_images(source)
    except InputError:
        if need_images or images is not None:
            raise
        if source.columns.image and source.layout != "dataframe":
            log.info(f"The images were not found in {source.home}, and are not needed here.")
        return source


def as_path(data: Any) -> Path | None:
    return Path(data).expanduser().absolute() if isinstance(data, str | os.PathLike) else None


def _files(root: Path, paths: list[str]) -> tuple[NDArray[Any], Images]:
    if not paths:
        raise InputError(f"{root} holds no images. Give images, or a table of their paths.")
    return np.array(paths, object), FileImages(root, pa.table({"file": paths}))


def _stated_home(source: Source) -> Path | None:
    if HOME_COLUMN not in source.table or source.home is None:
        return source.home
    homes = [home for home in clean_paths(source.table[HOME_COLUMN]).unique() if home]
    if len(homes) > 1:
        raise InputError(
            f"The column {HOME_COLUMN} names several places: {some(homes)}. "
            "Keep one, and write the paths from there."
        )
    return source.home.joinpath(*homes)


def _with_images(source: Source) -> Source:
    """Look up a table's cells, as files or else as the ids of a dataset with packed images."""
    if source.columns.image is None:
        raise missing_column(source.table, "image")
    cells, home = source.table[source.columns.image], source.home
    assert home is not None
    if not home.exists():
        raise InputError(f"The images' place {home} does not exist. Give it with --images.")
    if home.is_dir():
        try:
            return replace(source, images=locate_files(cells, home))
        except InputError:
            if not container_in(list_files(home, depth=2, strict=False)):
                raise
    container = read_path(home, _NO_ROLES)
    if not isinstance(container.images, DiskImages):
        raise InputError(f"{home} holds no images. Give --images a folder, an .npz file or shards.")
    ids = clean_paths(container.table[container.columns.image])
    positions = pd.Series(range(len(ids)), ids.array)
    rows = positions[~positions.index.duplicated()].reindex(clean_paths(cells))
    if (unknown := rows.isna().to_numpy()).any():
        raise InputError(
            f"{home} has no image {some(cells[unknown], 1)}, named in {name_rows(cells, unknown)}. "
            f"Use its ids, such as {some(ids, 2)}, or give other --images."
        )
    table = source.table.assign(**{cells.name: ids_of(container)[rows.to_numpy()]})
    images = container.images.take(rows.to_numpy())
    return replace(source, table=table, images=images, files=source.files + container.files)
