"""Hugging Face's folders of images, which a metadata table describes."""

from dataclasses import replace

from labelmend.data.cells import short_text
from labelmend.data.columns import Columns, find_columns, missing_column, usual_column
from labelmend.data.listing import Listing
from labelmend.data.shards import join_shards
from labelmend.data.source import Source
from labelmend.data.tables import load_table
from labelmend.data.words import SPLIT_WORDS
from labelmend.errors import InputError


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
    lines = [file + ":" + table.index.astype("str") for file, table in tables.items()]
    table = join_shards(tables, asked).set_axis(lines[0].append(lines[1:]))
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
