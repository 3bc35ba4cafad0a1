"""Zip files and the arrays in them, read within limits and without running pickled code."""

import struct
import zipfile
import zlib
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from labelmend.data.limits import MAX_UNPACKED_ARRAYS, MAX_ZIP_MEMBERS
from labelmend.data.pickles import load_plain
from labelmend.errors import InputError


def open_zip(path: Path, most_bytes: int) -> zipfile.ZipFile:
    """Open an archive whose compressed members unpack to `most_bytes` or fewer."""
    try:
        archive = zipfile.ZipFile(path)
    except zipfile.BadZipFile as error:
        raise _damaged(path) from error
    members = archive.infolist()
    unpacked = sum(member.file_size for member in members if member.compress_type)
    if len(members) > MAX_ZIP_MEMBERS or unpacked > most_bytes:
        archive.close()
        raise InputError(
            f"{path} has {len(members):,} members that unpack to {unpacked:,} bytes. The limits "
            f"are {MAX_ZIP_MEMBERS:,} and {most_bytes:,}. Save it in another format."
        )
    return archive


def load_arrays(path: Path) -> dict[str, NDArray[Any]]:
    """The arrays of an .npz file. Those that are not compressed are memory-mapped."""
    arrays = {}
    with open_zip(path, MAX_UNPACKED_ARRAYS) as archive:
        for member in archive.infolist():
            if member.filename.endswith(".npy"):
                start = None if member.compress_type else _start_of(path, member)
                with archive.open(member) as file:
                    arrays[member.filename[:-4]] = _load(path, file, member.file_size, start)
    return arrays


def load_array(path: Path) -> NDArray[Any]:
    """The array of an .npy file, memory-mapped."""
    with path.open("rb") as file:
        return _load(path, file, path.stat().st_size, 0)


def _load(path: Path, file: IO[bytes], size: int, start: int | None) -> NDArray[Any]:
    try:
        old = npy.read_magic(file) == (1, 0)
        shape, fortran, dtype = (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(
            file
        )
        if dtype.hasobject:
            return load_plain(file, path)
        length = dtype.itemsize * int(np.prod(shape, dtype=object))
        if length > size:
            raise _damaged(path)
        if start is None or length < 2**20:
            file.seek(0)
            return npy.read_array(file)
        mapped = np.memmap(path, dtype, "r", start + file.tell(), shape, "F" if fortran else "C")
        return np.asarray(mapped)
    except InputError:
        raise
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise _damaged(path) from error


def _start_of(path: Path, member: zipfile.ZipInfo) -> int:
    """Where a member's bytes begin: after a 30-byte header that ends in two field lengths."""
    with path.open("rb") as file:
        file.seek(member.header_offset + 26)
        return member.header_offset + 30 + sum(struct.unpack("<HH", file.read(4)))


def _damaged(path: Path) -> InputError:
    return InputError(f"{path} is damaged, or no {path.suffix} file. Save or download it again.")
