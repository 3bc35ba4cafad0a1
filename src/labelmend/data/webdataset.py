"""WebDataset's tar shards, read in place: nothing is unpacked."""

import json
import os
import tarfile
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from labelmend.data.columns import Columns, find_columns
from labelmend.data.decode import SUFFIXES
from labelmend.data.images import PackedImages
from labelmend.data.limits import MAX_MEMBERS
from labelmend.data.shards import join_shards
from labelmend.data.source import Source
from labelmend.data.words import is_junk
from labelmend.errors import InputError

_TEXT_FIELDS = ("cls", "label", "class", "txt", "json")
_LONGEST_FIELD = 2**20


def read_webdataset(root: Path, files: list[str], asked: Columns) -> Source:
    """A sample is an image and the members that share its name, such as `7.cls` or `7.json`."""
    tables, places, ignored = {}, [], []
    for file in files:
        try:
            images, fields, skipped = _scan(root / file)
        except tarfile.TarError as error:
            raise InputError(
                f"{root / file} is damaged or compressed ({error}). Give whole, plain .tar shards."
            ) from error
        records = [{**fields[key], "image": f"{file}/{m.name}"} for key, m in images.items()]
        tables[file] = pd.DataFrame(records, dtype=object)
        places += [{"file": file, "offset": m.offset_data, "size": m.size} for m in images.values()]
        ignored += [f"{file}/{name}" for name in skipped]
    if not places:
        raise InputError(f"{root / files[0]} holds no images. Give WebDataset shards.")
    table = join_shards(tables, asked)
    return Source(
        "webdataset",
        table,
        find_columns(table, replace(asked, image="image")),
        PackedImages(root, pa.Table.from_pylist(places)),
        typed=False,
        files=[root / file for file in files],
        ignored=ignored,
    )


def _scan(path: Path) -> tuple[dict[str, tarfile.TarInfo], dict[str, dict[str, Any]], list[str]]:
    """Each sample's image and its fields, and the names of all other members."""
    images: dict[str, tarfile.TarInfo] = {}
    fields: dict[str, dict[str, Any]] = defaultdict(dict)
    skipped, seen = [], set()
    _check_members(path)
    with tarfile.open(path, "r:", errors="replace") as shard:
        for member in shard:
            if member.name in seen and member.isfile():
                raise InputError(f"{path} holds {member.name!r} twice. Give each its own name.")
            seen.add(member.name)
            key, _, kind = member.name.rpartition(".")
            parts = member.name.removeprefix("./").split("/")
            if not member.isfile() or any(map(is_junk, parts)):
                skipped += [member.name] * (not member.isdir())
            elif f".{kind.lower()}" in SUFFIXES and key not in images:
                images[key] = member
            elif kind in _TEXT_FIELDS and member.size <= _LONGEST_FIELD:
                fields[key] |= _read_fields(path, shard, member, kind)
            else:
                skipped.append(member.name)
        # tarfile takes a cut between two members for the end, which a block of zeros should mark.
        if shard.offset + tarfile.BLOCKSIZE > path.stat().st_size:
            raise tarfile.ReadError("unexpected end of data")
    return images, fields, skipped + [key for key in fields if key not in images]


def _check_members(path: Path) -> None:
    """Hop from header to header, since tarfile takes seconds to parse as many as the limit."""
    if path.stat().st_size <= MAX_MEMBERS * tarfile.BLOCKSIZE:
        return
    count = 0
    # The end of the archive, like any damage, has no size to read.
    with path.open("rb", buffering=0) as file, suppress(ValueError):
        while count <= MAX_MEMBERS:
            header = file.read(tarfile.BLOCKSIZE)
            size = abs(int(header[124:136].strip(b"\0 "), 8))
            file.seek(size + -size % tarfile.BLOCKSIZE, os.SEEK_CUR)
            count += header[156:157] not in (tarfile.XHDTYPE, tarfile.GNUTYPE_LONGNAME)
    if count > MAX_MEMBERS:
        raise InputError(f"{path} has more than {MAX_MEMBERS:,} members. Shard it further.")


def _read_fields(
    path: Path, shard: tarfile.TarFile, member: tarfile.TarInfo, kind: str
) -> dict[str, Any]:
    shard.fileobj.seek(member.offset_data)
    try:
        text = shard.fileobj.read(member.size).decode("utf-8-sig").strip()
        content = json.loads(text) if kind == "json" else text
    except (ValueError, RecursionError) as error:
        raise InputError(f"{member.name!r} in {path} is not valid {kind}. Correct it.") from error
    return content if isinstance(content, dict) else {kind: content}
